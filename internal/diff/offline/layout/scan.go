package layout

import (
	"cmp"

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

// Scan puts together what the manifests say.
// root is the directory that the cluster's artifact is made of, from the top of the repository. If it is empty, the paths tell.
func (d *Directory) Scan(root string) *Scan {
	s := &Scan{Directory: d}
	var isOld, isTurnedOn, isTurnedOff bool
	for _, file := range d.files {
		if d.entries[file].manifest == nil || d.ChartOf(file) != "" {
			continue
		}
		m := d.entries[file].manifest()
		isOld, isTurnedOn, isTurnedOff = isOld || m.hasOldController, isTurnedOn || m.turnsStrictOn, isTurnedOff || m.turnsStrictOff
		for _, k := range m.kustomizations {
			k.file = file
			s.declared = append(s.declared, k)
		}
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
