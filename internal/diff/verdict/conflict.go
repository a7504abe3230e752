package verdict

import (
	"slices"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// findConflicts reports the objects that two managers will apply, unless both did before.
func (j *judge) findConflicts() {
	for key, claims := range j.after.claims {
		if len(claims) < 2 || j.isShared(key) {
			continue
		}
		claims = slices.DeleteFunc(slices.Clone(claims), func(o *Object) bool { return !j.isPatched(o) || o.Manager == Key{} })
		newcomer := slices.IndexFunc(claims, func(o *Object) bool { return j.before.claimBy(o.Manager, key) == nil })
		if newcomer < 0 {
			continue
		}
		is := claims[newcomer]
		if other := slices.IndexFunc(claims, func(o *Object) bool { return o.Manager != is.Manager }); other >= 0 {
			j.report(changeset.Conflict, is.Path, "%s will be applied by both %s and %s, and either may undo or prune it. Leave it to one of them, or: kubectl fluxguard share %s",
				key, claims[other].Manager, is.Manager, key.Target())
		}
	}
}

func (j *judge) isShared(key Key) bool {
	if inCluster := j.InCluster(key); inCluster != nil && owners.IsShared(inCluster) {
		return true
	}
	return slices.ContainsFunc(j.after.claims[key], func(o *Object) bool { return owners.IsShared(o.Content) })
}

// findSharedReleases reports the HelmReleases that will name one release, unless they did before.
func (j *judge) findSharedReleases() {
	byName := map[string][]Key{}
	for key, manager := range j.after.managers {
		if manager.Target.Name != "" {
			byName[manager.Target.Name] = append(byName[manager.Target.Name], key)
		}
	}
	for _, keys := range byName {
		slices.SortFunc(keys, compareKeys)
		for i, first := range keys {
			for _, second := range keys[i+1:] {
				if j.after.shareRelease(first, second) && !j.before.shareRelease(first, second) {
					j.report(changeset.Conflict, j.after.pathOf(second), "%s and %s will both manage the release %s, and each will undo the other. Give one another releaseName",
						first, second, j.after.managers[first].Target.Ref())
				}
			}
		}
	}
}

func (x index) shareRelease(first, second Key) bool {
	a, b := x.managers[first], x.managers[second]
	return a != nil && b != nil && first.Cluster == second.Cluster && a.SharesRelease(b)
}
