package layout

import (
	"bytes"
	"cmp"
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Scan is what the files of a directory say as they are written, before any build.
type Scan struct {
	*Directory
	// declared are all Flux Kustomizations, and kustomizations those that could be located.
	declared, kustomizations []kustomization
	instances                []instance
	// AllowsUndefined is true if the Flux that the files install leaves a variable without a value empty. Since 2.9 it fails the build.
	AllowsUndefined bool
}

// kustomization is a Flux Kustomization whose path is in the directory.
type kustomization struct {
	object *unstructured.Unstructured
	source objmeta.Ref
	// file is where it is defined, dir what it builds, and base where its path starts. All are relative.
	file, dir, base string
}

// instance is the spec of a FluxInstance, or the same fields among the values of Flux Operator's chart.
type instance struct {
	Sync      struct{ Name, Kind, URL, Ref, Path string }
	Kustomize struct{ Patches []types.Patch }
	file      string
}

// Scan reads every manifest. It passes over a broken one, which the build reports.
// root is the directory that the cluster's artifact is made of, from the top of the repository. If it is empty, the paths tell.
func (d *Directory) Scan(root string) *Scan {
	s := &Scan{Directory: d}
	oldController, hasSync := regexp.MustCompile(`kustomize-controller:v(0|1\.[0-8])\.`), regexp.MustCompile(`sync"?:`)
	var isOld, isTurnedOn, isTurnedOff bool
	for _, file := range d.files {
		if !hasManifestSuffix(file) || d.ChartOf(file) != "" {
			continue
		}
		content, _ := fileset.ReadText(d.Abs(file))
		mentions := func(word string) bool { return bytes.Contains(content, []byte(word)) }
		isOld = isOld || oldController.Match(content)
		isTurnedOn = isTurnedOn || mentions("StrictPostBuildSubstitutions=true")
		isTurnedOff = isTurnedOff || mentions("StrictPostBuildSubstitutions=false")
		if mentions("kustomize.toolkit.fluxcd.io/v") || hasSync.Match(content) {
			s.read(file, content)
		}
	}
	s.AllowsUndefined = isTurnedOff || isOld && !isTurnedOn
	if s.artifactRoot = s.inferRoot(); root != "" {
		s.artifactRoot = Join(d.Top(), root)
	}
	for _, k := range s.declared {
		if located, found := s.locate(k.object, k.file); found {
			s.kustomizations = append(s.kustomizations, located)
		}
	}
	return s
}

func (s *Scan) read(file string, content []byte) {
	objects, _ := render.Decode(file, content)
	if len(objects) == 0 {
		var values struct{ Instance instance }
		_ = yaml.Unmarshal(content, &values) // It may be any other tool's file.
		s.addInstance(file, values.Instance)
	}
	for _, object := range objects {
		switch id := objmeta.IDOf(object); {
		case IsManager(id, flux.Kustomization):
			s.declared = append(s.declared, kustomization{object: object, file: file})
		case IsManager(id, flux.FluxInstance):
			spec, _ := render.Spec[instance](object)
			s.addInstance(file, spec)
		case IsManager(id, flux.HelmRelease):
			spec, _ := render.Spec[struct{ Values struct{ Instance instance } }](object)
			s.addInstance(file, spec.Values.Instance)
		}
	}
}

func (s *Scan) addInstance(file string, spec instance) {
	spec.file = file
	if spec.Sync.Path != "" || spec.Sync.URL != "" {
		s.instances = append(s.instances, spec)
	}
}

// locate finds the directory that a Kustomization builds. It is false if that is outside the scanned directory.
func (s *Scan) locate(object *unstructured.Unstructured, file string) (kustomization, bool) {
	path, _, _ := unstructured.NestedString(object.Object, "spec", "path")
	source := flux.ReadManager(object).Source
	// Without either it is a patch of other fields.
	isLocatable := cmp.Or(path, source.Name) != ""
	base := s.BaseOf(path)
	if !isLocatable || base == "" || !fileset.Within(s.Dir, Join(base, path)) {
		return kustomization{}, false
	}
	return kustomization{object, source, file, s.relative(Join(base, path)), s.relative(base)}, true
}

// IsManager reports whether an object is a manager of one kind. Other projects have kinds of the same names.
func IsManager(id objmeta.ID, kind string) bool { return id.Kind == kind && flux.IsManager(id) }
