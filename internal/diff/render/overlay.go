package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
)

var errNotInArtifact = errors.New("Flux does not get it: it is ignored, or a symbolic link") //nolint:staticcheck // Flux is a name.

// overlay is the disk as Flux would have it: with the generated kustomization.yaml, and without
// the files that the artifact lacks. A user's checkout is never written to.
type overlay struct {
	filesys.FileSystem
	Checkout
	path    string
	content []byte
	// schemas, unless it is nil, gets the schemas of the CRDs that are read. standIns counts them.
	schemas  setAside
	standIns int
	// lastRead has the latest few files, among which is any that ended a build.
	lastRead []string
	// refusal is why a file was kept from kustomize.
	refusal error
}

func (o *overlay) Exists(path string) bool {
	return path == o.path || !o.hides(path) && o.FileSystem.Exists(path)
}

func (o *overlay) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if o.hides(path) {
		return "", "", &fs.PathError{Op: "open", Path: path, Err: errNotInArtifact}
	}
	return o.FileSystem.CleanedAbs(path)
}

func (o *overlay) ReadFile(path string) ([]byte, error) {
	switch {
	case path == o.path:
		return o.buildable(path, o.content), nil
	case o.hides(path):
		return nil, &fs.PathError{Op: "open", Path: path, Err: errNotInArtifact}
	}
	if info, err := os.Stat(path); err == nil && info.Size() > fileset.MaxFile {
		o.refusal = &fileset.TooLargeError{Path: path}
		return nil, o.refusal
	}
	data, err := o.FileSystem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	o.lastRead = append([]string{path}, o.lastRead[:min(len(o.lastRead), 3)]...)
	if o.schemas != nil && !IsKustomizationFile(path) {
		var taken int
		data, taken = o.schemas.takeSchemas(data)
		o.standIns += taken
	}
	if err := checkAliases(path, data); err != nil {
		o.refusal = err
		return nil, err
	}
	if IsKustomizationFile(path) {
		return o.buildable(path, data), nil
	}
	return data, nil
}

// buildable returns a kustomization.yaml with its remote bases at their mirrors. It takes out those that are to be left out,
// and the patches of which even the kind is encrypted. kustomize-controller decrypts those before it builds.
func (o *overlay) buildable(path string, content []byte) []byte {
	mayChangeBases := len(o.WithoutBases) > 0 || len(o.Mirrors) > 0 && bytes.Contains(content, []byte("://"))
	var k types.Kustomization
	if !mayChangeBases && !bytes.Contains(content, []byte("patches")) || k.Unmarshal(content) != nil {
		return content
	}
	listed := slices.Concat(k.Resources, k.Bases) //nolint:staticcheck // Repositories still use the old field.
	k.Resources, k.Bases = nil, nil               //nolint:staticcheck // The same.
	for _, entry := range listed {
		if mirrored, _ := o.Mirrors.Of(entry); !strings.HasPrefix(mirrored, "oci://") { // A registry mirrors only charts.
			entry = mirrored
		}
		if !slices.Contains(o.WithoutBases, entry) {
			k.Resources = append(k.Resources, entry)
		}
	}
	found := !slices.Equal(listed, k.Resources)
	if found {
		k.MetaData = &types.ObjectMeta{} // kustomize refuses a file that is left empty.
	}
	isEncrypted := func(name string) bool {
		patch, _ := o.FileSystem.ReadFile(filepath.Join(filepath.Dir(path), name)) // An inline patch is no file.
		isWhole := IsWhollyEncrypted(patch)
		found = found || isWhole
		return isWhole
	}
	k.Patches = slices.DeleteFunc(k.Patches, func(p types.Patch) bool { return p.Path != "" && isEncrypted(p.Path) })
	//nolint:staticcheck // Repositories still use the old field.
	k.PatchesStrategicMerge = slices.DeleteFunc(k.PatchesStrategicMerge, func(p types.PatchStrategicMerge) bool { return isEncrypted(string(p)) })
	if edited, err := json.Marshal(k); found && err == nil {
		return edited
	}
	return content
}

// IsWhollyEncrypted reports whether SOPS has encrypted a file's kind along with its values.
func IsWhollyEncrypted(content []byte) bool {
	return bytes.Contains(content, []byte("ENC[AES256_GCM,")) && regexp.MustCompile(`(?m)^\s*"?kind"?: "?ENC\[`).Match(content)
}
