package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	securefs "github.com/fluxcd/pkg/kustomize/filesys"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/fluxguard/fluxguard/internal/diff/render/worker"
)

// forKustomize returns the fields of a Kustomization's spec that Flux writes into the kustomization.yaml.
func forKustomize(kustomization *unstructured.Unstructured) map[string]any {
	spec, _ := kustomization.Object["spec"].(map[string]any)
	fields := map[string]any{}
	for _, name := range []string{
		"targetNamespace", "namePrefix", "nameSuffix", "patches", "patchesStrategicMerge", "patchesJson6902",
		"components", "ignoreMissingComponents", "images", "buildMetadata",
	} {
		if spec[name] != nil {
			fields[name] = spec[name]
		}
	}
	return fields
}

// buildJob is a run of kustomize, with what a Flux Kustomization's spec adds to it.
type buildJob struct {
	Checkout Checkout
	Spec     map[string]any
	// SetsSchemasAside allows stand-ins for the schemas of CRDs: see crdschemas.go.
	SetsSchemasAside bool
}

func (j buildJob) run() (done built, err error) {
	if j.SetsSchemasAside {
		done.Schemas = setAside{}
	}
	objects, err := j.build(done.Schemas)
	if errors.Is(err, errSchemaNeeded) {
		return built{NeedsSchemas: true}, nil
	} else if err != nil {
		return built{}, err
	}
	for _, object := range objects {
		done.Kinds = append(done.Kinds, object.GetKind())
	}
	done.Objects, err = worker.Pack(objects)
	return done, err
}

var errSchemaNeeded = errors.New("the build needs the schemas of its CRDs")

// build sets no schemas aside if that is nil.
func (j buildJob) build(schemas setAside) ([]*unstructured.Unstructured, error) {
	checkout, kustomization := j.Checkout, &unstructured.Unstructured{Object: map[string]any{"spec": j.Spec}}
	if err := checkout.checkScannedAliases(); err != nil {
		return nil, err
	}
	generator := fluxkustomize.NewGenerator(checkout.Root, *kustomization)
	if patterns := checkout.hiddenFromScan(); patterns != "" {
		generator = fluxkustomize.NewGeneratorWithIgnore(checkout.Root, patterns, *kustomization)
	}
	generated, path, _, err := generator.GenerateManifest(checkout.Dir)
	if err != nil {
		return nil, checkout.explain(err, checkout.scanned(err))
	}
	disk, err := securefs.MakeFsOnDiskSecureBuild(checkout.Root)
	if err != nil {
		return nil, err
	}
	files := &overlay{FileSystem: disk, Checkout: checkout, path: path, content: generated, schemas: schemas}

	objects, err := checkout.buildFrom(files)
	if schemas != nil && files.standIns != len(standInsOf(objects)) {
		return nil, errSchemaNeeded
	}
	return objects, err
}

func (c Checkout) buildFrom(files *overlay) ([]*unstructured.Unstructured, error) {
	if resources, done := buildLinear(files, files.path); done {
		return toObjects(resources)
	}
	files.standIns = 0 // kustomize reads the files again.
	built, err := kustomize(files, c.Dir)
	if files.refusal != nil {
		return nil, errors.New(c.relative(files.refusal.Error()))
	} else if err != nil {
		return nil, c.explain(err, files.lastRead)
	}
	return toObjects(built.Resources())
}

// kustomize builds as Flux's library does. That parses Kubernetes' OpenAPI schema anew for each build, which
// takes 34 ms, lest one build's own schema reach the next. So only a build that has its own is left to it.
func kustomize(files filesys.FileSystem, dir string) (resmap.ResMap, error) {
	plain := &withoutOwnSchema{FileSystem: files}
	options := &krusty.Options{LoadRestrictions: types.LoadRestrictionsNone, PluginConfig: types.DisabledPluginConfig()}
	built, err := krusty.MakeKustomizer(options).Run(plain, dir)
	if plain.found {
		return fluxkustomize.Build(files, dir)
	}
	return built, err
}

// withoutOwnSchema fails to read a kustomization.yaml that may have the field openapi.
type withoutOwnSchema struct {
	filesys.FileSystem
	found bool
}

func (w *withoutOwnSchema) ReadFile(path string) ([]byte, error) {
	data, err := w.FileSystem.ReadFile(path)
	if IsKustomizationFile(path) && bytes.Contains(bytes.ToLower(data), []byte("openapi")) {
		w.found = true
		return nil, errors.New("it has a schema of its own")
	}
	return data, err
}

func toObjects(resources []*resource.Resource) ([]*unstructured.Unstructured, error) {
	objects := make([]*unstructured.Unstructured, 0, len(resources))
	for _, res := range resources {
		object, err := toObject(res)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %s", res.GetKind(), res.GetName(), withoutQuotedInput(err.Error()))
		}
		if object.GroupVersionKind().Group != "kustomize.config.k8s.io" {
			objects = append(objects, object)
		}
	}
	return objects, nil
}

func toObject(res *resource.Resource) (*unstructured.Unstructured, error) {
	if res.GetApiVersion() == "" {
		return nil, errors.New("no apiVersion")
	}
	encoded, err := toJSON(&res.RNode)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	return object, object.UnmarshalJSON(encoded)
}

// toJSON gives the values that Flux gets. Flux prints a node and parses it again, which is slow.
// That changes only a folded text, to whose indented lines the printer adds line breaks.
func toJSON(node *yaml.RNode) ([]byte, error) {
	if hasFoldedText(node.YNode()) {
		return node.MarshalJSON()
	}
	fields, err := node.Map()
	if err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

func hasFoldedText(node *yaml.Node) bool {
	return node.Style&yaml.FoldedStyle != 0 || slices.ContainsFunc(node.Content, hasFoldedText)
}

// scanned returns the files that a failure to generate a kustomization may be about.
func (c Checkout) scanned(failure error) []string {
	if file := KustomizationFile(c.Dir); file != "" {
		return []string{file}
	}
	var files []string
	_ = filepath.WalkDir(c.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(failure.Error(), path) {
			files = append(files, path)
		}
		return nil
	})
	return files
}

const cannotFetch = "cannot fetch the remote base"

// UnfetchedBase returns the remote base that has failed a build, or "". An error's type does not leave its worker.
func UnfetchedBase(failure error) string {
	rest, isOfBase := strings.CutPrefix(fmt.Sprint(failure), cannotFetch+" ")
	if base, _, _ := strings.Cut(rest, ": "); isOfBase {
		return base
	}
	return ""
}

// explain replaces kustomize's account of a malformed file, which nests a line
// for each directory, with the file and what is wrong in it.
func (c Checkout) explain(failure error, suspects []string) error {
	if incomplete := regexp.MustCompile(`missing (kind|metadata\.name) in object`).FindStringSubmatch(failure.Error()); incomplete != nil && len(suspects) > 0 {
		return fmt.Errorf("%s: an object has no %s", c.relative(suspects[0]), incomplete[1])
	}
	if absent := regexp.MustCompile(`lstat ([^:']+): no such file or directory'*$`).FindStringSubmatch(failure.Error()); absent != nil {
		return fmt.Errorf("%s does not exist, and a kustomization.yaml names it", c.relative(absent[1]))
	}
	for _, path := range suspects {
		if !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) || !strings.Contains(failure.Error(), "yaml: ") {
			continue
		}
		data, err := os.ReadFile(path)
		if err := cmp.Or(err, syntaxError(c.relative(path), data)); err != nil {
			return err
		}
	}
	if remote := regexp.MustCompile(`accumulating resources from '((?:https?://|ssh://|git@|github\.com/)[^']+)': (?:Get "[^"]*": )?([^']*)`).FindStringSubmatch(failure.Error()); remote != nil {
		return fmt.Errorf("%s %s: %s", cannotFetch, remote[1], remote[2])
	}
	return errors.New(c.relative(innermost(withoutQuotedInput(failure.Error()))))
}

// innermost leaves out the directories through which kustomize has reached the one that fails. It also leaves
// out kustomize's second try at a file that has failed, which takes that file for a directory.
func innermost(failure string) string {
	failure = regexp.MustCompile(`(?s)^accumulating .*(?:recursed accumulation of|recursed merging from|couldn't make target for) path '([^']*)': `).ReplaceAllString(failure, "$1: ")
	failure = regexp.MustCompile(`(?s)accumulating resources: accumulation err='\w+ resources from '([^']*)': (.*)': must build at directory: .*`).ReplaceAllString(failure, "$1: $2")
	return regexp.MustCompile(`\\+""*`).ReplaceAllString(failure, `"`) // Each component on the way quotes the error again.
}

// IsUnfetchedFile reports whether a build has failed to download a file, such as one of a generator's.
func IsUnfetchedFile(failure error) bool {
	return regexp.MustCompile(`Get "https?://`).MatchString(failure.Error())
}

// withoutQuotedInput cuts the quotes of a generator's literals, of a map that is used as a key, and of a whole object. Each may be a Secret.
func withoutQuotedInput(failure string) string {
	failure = regexp.MustCompile(`(?s)(invalid|unsupported) map key.*`).ReplaceAllString(failure, "a map or a list is used as a key: put quotes around a value that starts with { or [")
	failure = regexp.MustCompile(`(?s)literal sources .*`).ReplaceAllString(failure, "a generator has a literal that is not key=value")
	return regexp.MustCompile(`(?s)\s*for the following resource:.*`).ReplaceAllString(failure, "")
}
