package verdict

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/validate"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// certainty says whether an object is deleted. A greater one is surer.
type certainty int

const (
	stays certainty = iota
	// mayGo depends on which of two managers reconciles first.
	mayGo
	goes
)

// deletion is what becomes of an object that a manager applied before the change.
type deletion struct {
	certainty
	cause string
	by    flux.Deletion
	// moved is the object, or the manager above it, whose transfer prevents the deletion. It is nil if nothing moves.
	moved *Object
	// isRecreated is true if force deletes the object.
	isRecreated bool
	// isHeldBack is true if the object stays only because of a protection.
	isHeldBack bool
}

// deletionOf returns what becomes of an object. It follows the object's managers upwards, since deleting a manager may delete all below it.
func (j *judge) deletionOf(was *Object) deletion {
	if known, found := j.deletions[was]; found {
		return known
	}
	j.deletions[was] = deletion{} // A Kustomization may apply itself.
	d := j.withOptOuts(was, j.attemptedDeletion(was))
	j.deletions[was] = d
	return d
}

func (j *judge) attemptedDeletion(was *Object) deletion {
	is := j.after.claimBy(was.Manager, was.Key)
	if is != nil && is.IsOutsideRelease && !was.IsOutsideRelease {
		is = nil // It has left the release's manifest, such as for crds/, and the upgrade deletes it.
	}
	before, after := j.before.managers[was.Manager], j.after.managers[was.Manager]
	switch {
	case is != nil && j.isForced(is) && j.changedImmutableField(was, is) != "":
		cause := fmt.Sprintf("%s cannot change, and force makes %s create it anew", j.changedImmutableField(was, is), was.Manager)
		return deletion{certainty: goes, cause: cause, isRecreated: true}
	case before == nil && is == nil:
		return j.unlessTaken(was, deletion{certainty: goes, cause: "it is no longer in the manifests"})
	case before == nil:
		return deletion{}
	case after != nil && j.replacesRelease(was.Manager):
		return deletion{certainty: goes, by: flux.Uninstall, cause: fmt.Sprintf("the release of %s gets another name, namespace or chart, so the old one is uninstalled", was.Manager)}
	case after != nil && is == nil && was.Manager.Kind == flux.HelmRelease && j.Guessed.Has(was.Manager):
		return j.unlessTaken(was, deletion{certainty: mayGo, cause: fmt.Sprintf("%s does not render it without the values that are out of reach", was.Manager)})
	case after != nil && is == nil && after.Prunes:
		return j.unlessTaken(was, deletion{certainty: goes, cause: fmt.Sprintf("%s no longer applies it, and prunes it", was.Manager)})
	case after != nil && is == nil && before.Prunes && !before.Paused:
		// A Kustomization and its parent get a new revision at the same time.
		return j.unlessTaken(was, deletion{certainty: mayGo, cause: fmt.Sprintf("%s may prune it before it gets prune: false, so merge that first", was.Manager)})
	}
	above := j.deletionOfKey(was.Manager)
	if above.certainty == stays || !before.Cascades {
		return deletion{}
	}
	d := deletion{certainty: above.certainty, by: flux.Uninstall, cause: fmt.Sprintf("it goes with %s (%s)", was.Manager, above.cause), moved: above.moved}
	if after != nil {
		return d
	}
	return j.unlessTaken(was, d)
}

// deletionOfKey returns the surest deletion by any of an object's managers.
func (j *judge) deletionOfKey(key Key) (surest deletion) {
	for _, was := range j.before.claims[key] {
		if d := j.deletionOf(was); d.certainty > surest.certainty {
			surest = d
		}
	}
	return surest
}

// unlessTaken weakens a deletion if another manager applies the object. If that manager comes first, the old one leaves the object.
func (j *judge) unlessTaken(was *Object, d deletion) deletion {
	claims := slices.DeleteFunc(slices.Clone(j.after.claims[was.Key]), func(is *Object) bool { return is.Manager == was.Manager })
	if len(claims) == 0 {
		return d
	}
	if slices.ContainsFunc(claims, func(is *Object) bool { return j.isTransferred(was, is.Manager) || j.waitsFor(was.Manager, is.Manager) }) {
		return deletion{}
	}
	// Helm deletes without looking at who has an object now.
	if was.Manager.Kind != flux.HelmRelease {
		d.cause += ", unless " + claims[0].Manager.String() + " applies it first"
	}
	d.certainty, d.moved = mayGo, claims[0]
	return d
}

// waitsFor reports whether one Kustomization applies a revision only after another has, which has then taken what moves.
// Flux promises that for a dependency on the same source, without a readyExpr. Both still have their old specs at that time.
func (j *judge) waitsFor(oldOwner, newOwner Key) bool {
	before, after := j.Before.Managers[newOwner], j.After.Managers[newOwner]
	keepsSpec := before != nil && after != nil && reflect.DeepEqual(before.Object["spec"], after.Object["spec"])
	if !keepsSpec || oldOwner.Kind != flux.Kustomization || newOwner.Kind != flux.Kustomization || j.after.managers[oldOwner] == nil {
		return false
	}
	isOrdered := func(x index, state State) bool {
		route := x.route(oldOwner, newOwner, sets.New[Key]())
		return route != nil && !slices.ContainsFunc(route, func(step Key) bool {
			if x.managers[step] == nil {
				return true
			}
			dependencies, _, _ := unstructured.NestedFieldNoCopy(state.Managers[step].Object, "spec", "dependsOn")
			return x.managers[step].Source != x.managers[oldOwner].Source || step != newOwner && strings.Contains(fmt.Sprint(dependencies), "readyExpr")
		})
	}
	return isOrdered(j.before, j.Before) && isOrdered(j.after, j.After)
}

func (j *judge) isTransferred(was *Object, to Key) bool {
	named, found := owners.TransferOf(cmp.Or(j.InCluster(was.Key), was.Content))
	return found && named.Names(to.Ref())
}

func (j *judge) withOptOuts(was *Object, d deletion) deletion {
	_, isProtected := j.protected[was.Key]
	switch {
	case d.certainty == stays || d.isRecreated:
		return d
	case j.isSpared(was, d.by):
		return deletion{}
	case isProtected && kinds.Of(was.GroupKind()).Tracked: // The webhook gives these a prune opt-out.
		return deletion{isHeldBack: true}
	}
	return d
}

// replacesRelease reports whether helm-controller answers the change by uninstalling a HelmRelease's release.
func (j *judge) replacesRelease(manager Key) bool {
	return manager.Kind == flux.HelmRelease && flux.Uninstalls(j.Before.release(manager), j.After.release(manager)) != flux.NoUninstall
}

// findProtected returns the protected objects, and the Namespace, CRD and HelmRelease of each.
func (j *judge) findProtected() map[Key]objmeta.ID {
	protected := map[Key]objmeta.ID{}
	for _, was := range j.Before.Objects {
		inCluster := j.InCluster(was.Key)
		if isProtected := guard.IsProtected(was.Content) || inCluster != nil && guard.IsProtected(inCluster); !isProtected {
			continue
		}
		containers := []Key{{was.Cluster, objmeta.NamespaceID(was.Namespace)}, j.definitionOf(was)}
		if was.Manager.Kind == flux.HelmRelease {
			containers = append(containers, was.Manager)
		}
		for _, container := range containers {
			protected[container] = cmp.Or(protected[container], was.ID)
		}
		protected[was.Key] = was.ID
	}
	delete(protected, Key{})
	return protected
}

// definitionOf returns the CRD of an object's kind, or a zero key.
func (j *judge) definitionOf(object *Object) Key {
	for _, crd := range j.Before.Objects {
		if crd.GroupKind() != objmeta.CRDKind() || crd.Cluster != object.Cluster {
			continue
		}
		if validate.DefinedKind(crd.Content) == object.GroupKind() {
			return crd.Key
		}
	}
	return Key{}
}
