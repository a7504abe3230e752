package verdict

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/source/generator"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// SourceGroup is the API group of Flux's sources.
const SourceGroup = "source.toolkit.fluxcd.io"

// BootstrapName is what flux bootstrap and Flux Operator call the namespace, the source and the Kustomization of a cluster's own repository.
const BootstrapName = "flux-system"

// SourceKey returns the source that a manager's reference names.
func SourceKey(manager Key, source objmeta.Ref) Key {
	return Key{manager.Cluster, objmeta.ID{Group: SourceGroup, Kind: source.Kind, Namespace: cmp.Or(source.Namespace, manager.Namespace), Name: source.Name}}
}

func compareKeys(a, b Key) int {
	return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.String(), b.String()))
}

// dependenciesOf leaves out a ResourceSet's, which may be objects of any kind.
func dependenciesOf(key Key, manager *flux.Manager) (keys []Key) {
	if manager == nil || key.Kind == flux.ResourceSet {
		return nil
	}
	for _, dependency := range manager.DependsOn {
		keys = append(keys, Key{key.Cluster, objmeta.ID{Group: key.Group, Kind: key.Kind, Namespace: dependency.Namespace, Name: dependency.Name}})
	}
	return keys
}

// referencesOf returns what a manager cannot reconcile without. It leaves out Secrets, which operators often make.
func referencesOf(key Key, manager *flux.Manager, object *unstructured.Unstructured) []Key {
	keys := dependenciesOf(key, manager)
	if manager.Source.Name != "" {
		keys = append(keys, SourceKey(key, manager.Source))
	}
	for _, id := range render.RequiredReferences(object) {
		if id.Kind == "ConfigMap" {
			keys = append(keys, Key{key.Cluster, id})
		}
	}
	if key.Kind == flux.ArtifactGenerator {
		spec, _ := render.Spec[generator.Spec](object) // Its render reports it.
		for _, source := range spec.Sources {
			keys = append(keys, SourceKey(key, source.Ref))
		}
	}
	return keys
}

// findDanglingReferences reports a reference whose target the change deletes, and a new one that has no target.
func (j *judge) findDanglingReferences() {
	// A target that was missing all along is taken to be in the cluster, or to have been broken before.
	referredTo := sets.New[Key]()
	for key, manager := range j.before.managers {
		referredTo.Insert(referencesOf(key, manager, j.Before.Managers[key])...)
	}
	for key, manager := range j.after.managers {
		for _, target := range referencesOf(key, manager, j.After.Managers[key]) {
			isMadeElsewhere := target.Kind == "ConfigMap" || target.Name == BootstrapName
			switch {
			case j.after.has(target):
			case j.deletionOfKey(target).certainty != stays:
				j.report(changeset.Broken, j.after.pathOf(key), "%s needs %s, which the change deletes. Keep that, or change the reference", key, target)
			case j.IsWhole && !isMadeElsewhere && !referredTo.Has(target) && !j.before.has(target) && j.InCluster(target) == nil:
				j.report(changeset.Broken, j.after.pathOf(key), "%s needs %s, which is nowhere to be found. Check its name and namespace", key, target)
			}
		}
	}
}

// findCycles reports each cycle of dependsOn that a new dependency closes.
func (j *judge) findCycles() {
	inCycles := sets.New[Key]()
	for _, key := range slices.SortedFunc(maps.Keys(j.after.managers), compareKeys) {
		for _, dependency := range dependenciesOf(key, j.after.managers[key]) {
			if inCycles.Has(key) || slices.Contains(dependenciesOf(key, j.before.managers[key]), dependency) {
				continue
			}
			if back := j.after.route(dependency, key, sets.New[Key]()); back != nil {
				inCycles.Insert(back...)
				j.report(changeset.Broken, j.after.pathOf(key), "%s will wait for itself: it depends on %s. Drop one of these from dependsOn",
					key, text.Join(back, ", which depends on "))
			}
		}
	}
}

// route returns a chain of dependencies with both its ends, or nil.
func (x index) route(from, to Key, visited sets.Set[Key]) []Key {
	if from == to {
		return []Key{to}
	}
	if visited.Has(from) {
		return nil
	}
	visited.Insert(from)
	for _, next := range dependenciesOf(from, x.managers[from]) {
		if rest := x.route(next, to, visited); rest != nil {
			return append([]Key{from}, rest...)
		}
	}
	return nil
}
