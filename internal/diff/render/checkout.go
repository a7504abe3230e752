package render

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/internal/diff/source/mirror"
)

// Checkout says where a Kustomization's files are.
type Checkout struct {
	// Root bounds what the build may read, and Dir is the directory to build.
	// Both are absolute and free of symbolic links.
	Root, Dir string
	// Local marks a directory of the user's, whose paths errors give in full.
	Local bool
	// Hidden are the files and directories that source-controller would leave out of the artifact.
	Hidden []string
	// WithoutBases are the remote bases to leave out, and Mirrors says where to find the others.
	WithoutBases []string
	Mirrors      mirror.Map
	// Digest, if set, stands for all the files that the build reads.
	Digest string
	// Complete, if set, writes the files that Root still lacks. A build that has failed is then tried again.
	Complete func() error `cbor:"-"`
}

// LocalCheckout describes a path in a working copy. Builds may read all of its
// Git repository; outside of one they may read anything, as kustomize does.
func LocalCheckout(path string) (Checkout, error) {
	dir, err := filepath.Abs(path)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return Checkout{}, fmt.Errorf("%s does not exist", path)
	} else if err != nil {
		return Checkout{}, err
	}
	for root := dir; ; root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, ".git")); err == nil || root == filepath.Dir(root) {
			return Checkout{Root: root, Dir: dir, Local: true}, nil
		}
	}
}

func (c Checkout) hides(path string) bool {
	return slices.ContainsFunc(c.Hidden, func(hidden string) bool { return fileset.Within(hidden, filepath.Clean(path)) })
}

// hiddenFromScan returns the patterns that keep hidden files out of a generated kustomization.yaml.
// It is empty where none is generated: given any pattern, Flux's library takes a remote base for a missing file.
func (c Checkout) hiddenFromScan() string {
	if len(c.Hidden) == 0 || KustomizationFile(c.Dir) != "" {
		return ""
	}
	patterns := "!*\n" // This undoes the library's own patterns.
	special := regexp.MustCompile(`[*?[\\]`)
	for _, hidden := range c.Hidden {
		if relative, err := filepath.Rel(c.Dir, hidden); err == nil && filepath.IsLocal(relative) {
			patterns += "/" + special.ReplaceAllString(filepath.ToSlash(relative), `\$0`) + "\n"
		}
	}
	return patterns
}

// relative drops the root from paths: an artifact's is a temporary directory.
func (c Checkout) relative(text string) string {
	if c.Local {
		return text
	}
	return strings.ReplaceAll(text, c.Root+string(filepath.Separator), "")
}

// IsDir reports whether a path is a directory, or a link to one.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// ChartDir returns the directory of the one chart that an artifact has unpacked into dir, or else dir itself.
func ChartDir(dir string) string {
	if manifests, _ := fs.Glob(os.DirFS(dir), "*/Chart.yaml"); len(manifests) == 1 {
		return filepath.Join(dir, filepath.Dir(manifests[0]))
	}
	return dir
}

// KustomizationFile returns the path of dir's kustomization.yaml, or "".
func KustomizationFile(dir string) string { return new(fileset.Disk).KustomizationFile(dir) }

// IsKustomizationFile reports whether a path has one of the names of a kustomization.yaml.
func IsKustomizationFile(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}
