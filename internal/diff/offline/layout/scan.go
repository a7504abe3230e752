package layout

import (
	"cmp"
	"iter"
	"maps"
	"runtime"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Scan is what the files of a directory say as they are written, before any build.
type Scan struct {
	*Directory
	// declared are all Flux Kustomizations, and kustomizations those that could be located.
	declared, kustomizations []kustomization
	instances                []instance
	// repositories has the URL of each GitRepository, by name.
	repositories map[string]string
	// syncedByArgo are the directories that Applications name, from the top of the repository.
	syncedByArgo sets.Set[string]
	// AllowsUndefined is true if the Flux that the files install leaves a variable without a value empty. Since 2.9 it fails the build.
	AllowsUndefined bool
}

// Scan puts together what the manifests say.
// root is the directory that the cluster's artifact is made of, from the top of the repository. If it is empty, the paths tell.
func (d *Directory) Scan(root string) *Scan {
	s := &Scan{Directory: d, repositories: map[string]string{}, syncedByArgo: sets.New[string]()}
	var isOld, isTurnedOn, isTurnedOff bool
	manifests := slices.DeleteFunc(slices.Clone(d.files), func(file string) bool { return d.entries[file].manifest == nil || d.ChartOf(file) != "" })
	parallel.AtMost(runtime.GOMAXPROCS(0), manifests, func(file string) { d.entries[file].manifest() })
	for _, file := range manifests {
		m := d.entries[file].manifest()
		isOld, isTurnedOn, isTurnedOff = isOld || m.hasOldController, isTurnedOn || m.turnsStrictOn, isTurnedOff || m.turnsStrictOff
		for _, k := range m.kustomizations {
			k.file = file
			s.declared = append(s.declared, k)
		}
		maps.Copy(s.repositories, m.repositories)
		s.syncedByArgo.Insert(m.syncedByArgo...)
		for _, spec := range m.instances {
			spec.file = file
			s.instances = append(s.instances, spec)
		}
	}
	s.AllowsUndefined = isTurnedOff || isOld && !isTurnedOn
	if root == "" {
		s.artifactRoot = s.inferRoot()
	} else {
		s.artifactRoot = Join(d.Top, root)
	}
	for _, k := range s.declared {
		if located, found := s.locate(k); found {
			s.kustomizations = append(s.kustomizations, located)
		}
	}
	return s
}

// Builds yields the directory that each Kustomization builds, after the one where its path starts. Both are absolute.
func (s *Scan) Builds() iter.Seq2[string, string] {
	return func(yield func(base, dir string) bool) {
		for _, k := range s.kustomizations {
			if !yield(s.Abs(k.base), s.Abs(k.dir)) {
				return
			}
		}
	}
}

// locate finds the directory that a Kustomization builds. It is false if that is outside the scanned directory.
func (s *Scan) locate(k kustomization) (kustomization, bool) {
	// Without either it is a patch of other fields.
	isLocatable := cmp.Or(k.path, k.source.Name) != ""
	base := s.BaseOf(k.path)
	if !isLocatable || base == "" || !fileset.Within(s.Dir, Join(base, k.path)) {
		return kustomization{}, false
	}
	k.dir, k.base = s.relative(Join(base, k.path)), s.relative(base)
	return k, true
}

// IsManager reports whether an object is a manager of one kind. Other projects have kinds of the same names.
func IsManager(id objmeta.ID, kind string) bool { return id.Kind == kind && flux.IsManager(id) }
