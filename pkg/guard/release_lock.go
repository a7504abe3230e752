package guard

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// judgeReleaseLocks refuses a release that would:
//   - change or drop a locked object (Locked);
//   - break a freeze: see release_freeze.go.
func (g *Guard) judgeReleaseLocks(ctx context.Context, release *Release) ([]Verdict, error) {
	manifest := make(map[objmeta.ID]*unstructured.Unstructured, len(release.Objects))
	for _, obj := range release.Objects {
		manifest[release.idOf(obj)] = obj
	}
	denials, err := g.judgeReleaseFreezes(ctx, release, manifest)
	if err != nil {
		return denials, err
	}
	for _, lock := range g.Cluster.Locks() {
		if !lock.appliesTo(release.User, g.Now()) {
			continue
		}
		id := lock.Object
		if id.Namespace == "" && !id.IsNamespace() {
			id.Namespace = release.Namespace // as idOf has it
		}

		wanted := manifest[id]
		if wanted == nil && !release.wouldDrop(lock.release) {
			continue
		}
		current, err := g.Cluster.Object(ctx, lock.Object, Cached)
		if err != nil {
			return denials, err
		}
		if current == nil || changesOwnLock(&lock, current, wanted) {
			continue
		}
		if change := forbiddenByManifest(current, wanted, lock.Scope); change != "" {
			denials = append(denials, deny(CodeLocked, "%s is %s, so the release cannot %s. %s", lock.Object, &lock, change, lock.remedy()))
		}
	}
	slices.SortFunc(denials, func(a, b Verdict) int { return strings.Compare(a.Denial, b.Denial) })
	return denials, nil
}

// changesOwnLock reports whether a chart changes or lifts a lock that it has set itself.
// It may then change the object in the same write.
func changesOwnLock(lock *Lock, current, wanted *unstructured.Unstructured) bool {
	if wanted == nil || !slices.ContainsFunc(lock.setters, flux.IsHelm) {
		return false
	}
	changesLabel := current.GetLabels()[v1alpha1.LockedLabel] != wanted.GetLabels()[v1alpha1.LockedLabel]
	return changesLabel || slices.ContainsFunc(v1alpha1.LockAnnotations(), func(key string) bool {
		return current.GetAnnotations()[key] != wanted.GetAnnotations()[key]
	})
}

// forbiddenByManifest is [Guard.forbiddenChange] for an object of a manifest. wanted is nil when the release drops the object.
func forbiddenByManifest(current, wanted *unstructured.Unstructured, scope Scope) string {
	if wanted == nil {
		if flux.Spares(flux.Helm, flux.Prune, flux.Applied{Live: current}) {
			return ""
		}
		return "drop it"
	}
	changes := manifestChanges(current, wanted)
	if scope != ScopeImages {
		return describeChanges(changes)
	}
	changes = slices.DeleteFunc(changes, func(field string) bool {
		return !strings.HasSuffix(field, ".image") && !strings.HasSuffix(field, ".image.reference")
	})
	if len(changes) > 0 {
		return describeChanges(changes)
	}
	// A new container shows above only as a change of the whole list.
	running := Images(current)
	for _, image := range Images(wanted) {
		if !slices.Contains(running, image) {
			return "change the image of " + image.Where
		}
	}
	return ""
}
