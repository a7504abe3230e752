package layout

import (
	"bytes"
	"path"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// manifest is what one file says of Flux, wherever that file is.
type manifest struct {
	kustomizations []kustomization
	instances      []instance
	// repositories has the URL of each GitRepository, by name.
	repositories map[string]string
	// syncedByArgo are the paths of its Applications.
	syncedByArgo []string
	// These tell whether kustomize-controller fails on a variable without a value.
	hasOldController, turnsStrictOn, turnsStrictOff bool
}

// kustomization is a Flux Kustomization as it is written.
type kustomization struct {
	object *unstructured.Unstructured
	source objmeta.Ref
	path   string
	// file is where it is defined, dir what it builds, and base where its path starts. All are relative.
	file, dir, base string
}

// instance is the spec of a FluxInstance, or the same fields among the values of Flux Operator's chart.
type instance struct {
	Sync      struct{ Name, Kind, URL, Ref, Path string }
	Kustomize struct{ Patches []types.Patch }
	file      string
}

// application is the spec of Argo CD's Application.
type application struct {
	Source  struct{ Path string }
	Sources []struct{ Path string }
}

func newKustomization(object *unstructured.Unstructured) kustomization {
	dir, _, _ := unstructured.NestedString(object.Object, "spec", "path")
	return kustomization{object: object, source: flux.ReadManager(object).Source, path: dir}
}

// readManifest passes over a broken file, which the build reports.
func readManifest(content []byte, oldController *regexp.Regexp) *manifest {
	mentions := func(word string) bool { return bytes.Contains(content, []byte(word)) }
	m := &manifest{
		repositories:     map[string]string{},
		hasOldController: oldController.Match(content),
		turnsStrictOn:    mentions("StrictPostBuildSubstitutions=true"), turnsStrictOff: mentions("StrictPostBuildSubstitutions=false"),
	}
	if !slices.ContainsFunc([]string{"kustomize.toolkit.fluxcd.io/v", "sync:", `sync":`, "argoproj.io/v", "\nkind: GitRepository"}, mentions) {
		return m
	}
	objects, _ := render.Decode("", content)
	if len(objects) == 0 {
		var values struct{ Instance instance }
		_ = yaml.Unmarshal(content, &values) // It may be any other tool's file.
		m.addInstance(values.Instance)
	}
	for _, object := range objects {
		switch id := objmeta.IDOf(object); {
		case IsManager(id, flux.Kustomization):
			m.kustomizations = append(m.kustomizations, newKustomization(object))
		case id.Kind == "GitRepository":
			m.repositories[id.Name], _, _ = unstructured.NestedString(object.Object, "spec", "url")
		case IsManager(id, flux.FluxInstance):
			spec, _ := render.Spec[instance](object)
			m.addInstance(spec)
		case IsManager(id, flux.HelmRelease):
			spec, _ := render.Spec[struct{ Values struct{ Instance instance } }](object)
			m.addInstance(spec.Values.Instance)
		case IsManager(id, flux.Application):
			spec, _ := render.Spec[application](object)
			for _, source := range append(spec.Sources, spec.Source) {
				m.syncedByArgo = append(m.syncedByArgo, path.Clean(source.Path))
			}
		}
	}
	return m
}

func (m *manifest) addInstance(spec instance) {
	if spec.Sync.Path != "" || spec.Sync.URL != "" {
		m.instances = append(m.instances, spec)
	}
}
