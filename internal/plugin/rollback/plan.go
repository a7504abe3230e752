package rollback

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/helmrelease"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Plan is what the rollback of a release does.
type Plan struct {
	Revision int
	// IsDone is true if the release has been rolled back to it already. It has no Steps then.
	IsDone bool
	// Steps say what changes, one line each.
	Steps []string
	// Abandoned are the images that it takes out, and Restored those that it brings in, by namespace.
	Abandoned []string
	Restored  map[string][]string
	// Kept are the images that run before and after, by namespace.
	Kept map[string][]string
	// LosesData are the objects that hold data, and that it deletes or scales down.
	LosesData []owners.ID

	// attempts are the revisions of earlier rollbacks to it that did not finish.
	attempts      []int
	wasServerSide bool
}

type manifest map[owners.ID]*unstructured.Unstructured

// Plan changes nothing. The revision 0 stands for the last good one.
func (r *Release) Plan(ctx context.Context, revision int) (plan *Plan, err error) {
	all, err := r.history()
	if err == nil && revision == 0 {
		revision, err = all.lastGood()
	}
	if err != nil {
		return nil, err
	}
	plan = &Plan{Revision: revision, IsDone: all.isAt(revision), Restored: map[string][]string{}, Kept: map[string][]string{}}
	if plan.IsDone {
		return plan, r.addDone(plan, all)
	}
	h := all.withoutAttemptsAt(revision)
	if err := h.checkTarget(revision); err != nil {
		return nil, err
	}
	from, to := h.latest(), h.find(revision)
	plan.attempts, plan.wasServerSide = all[len(h):].numbers(), to.ApplyMethod == string(release.ApplyMethodServerSideApply)
	before, beforeErr := r.objectsIn(from.Manifest)
	after, afterErr := r.objectsIn(to.Manifest)
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return nil, err
	}
	if chartOf(from) != chartOf(to) {
		plan.stepf("the chart goes from %s to %s", chartOf(from), chartOf(to))
	}
	plan.compareImages(before, after)
	r.addDeletions(ctx, plan, before, after)
	return plan, r.addHooks(plan, to)
}

func (p *Plan) stepf(format string, args ...any) {
	p.Steps = append(p.Steps, fmt.Sprintf(format, args...))
}

func chartOf(revision *release.Release) string {
	if revision.Chart == nil || revision.Chart.Metadata == nil {
		return "unknown"
	}
	return revision.Chart.Metadata.Name + " " + revision.Chart.Metadata.Version
}

// addDone tells of the rollback that the latest revision is.
func (r *Release) addDone(plan *Plan, h history) error {
	before, beforeErr := r.objectsIn(h[max(0, len(h)-2)].Manifest)
	after, afterErr := r.objectsIn(h.latest().Manifest)
	plan.compareImages(after, after)
	plan.Abandoned = before.imagesNotIn(after)
	return cmp.Or(beforeErr, afterErr)
}

func (r *Release) objectsIn(text string) (manifest, error) {
	objects := manifest{}
	return objects, helmrelease.EachObject(text, func(object *unstructured.Unstructured) {
		id := owners.IDOf(object)
		if mapping, err := r.cluster.Mapper.RESTMapping(id.GroupKind()); err != nil || mapping.Scope.Name() == meta.RESTScopeNameNamespace {
			id.Namespace = cmp.Or(id.Namespace, r.target.Namespace)
		}
		objects[id] = object
	})
}

func (m manifest) ids() []owners.ID {
	return slices.SortedFunc(maps.Keys(m), func(a, b owners.ID) int { return strings.Compare(a.String(), b.String()) })
}

// imagesOf is empty for an object that is absent, or no workload.
func (m manifest) imagesOf(id owners.ID) []guard.Image {
	if m[id] == nil || !kinds.Of(id.GroupKind()).IsWorkload() {
		return nil
	}
	return guard.Images(m[id])
}

func (m manifest) images() (references []string) {
	for id := range m {
		for _, image := range m.imagesOf(id) {
			references = append(references, image.Reference)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(references)))
}

func (m manifest) imagesNotIn(other manifest) []string {
	kept := other.images()
	return slices.DeleteFunc(m.images(), func(reference string) bool { return slices.Contains(kept, reference) })
}

func (p *Plan) compareImages(before, after manifest) {
	p.Abandoned = before.imagesNotIn(after)
	for _, id := range after.ids() {
		running := before.imagesOf(id)
		for _, image := range after.imagesOf(id) {
			i := slices.IndexFunc(running, func(other guard.Image) bool { return other.Where == image.Where })
			switch {
			case i < 0:
				p.stepf("%s gets %s with %s", id, image.Where, image.Reference)
			case running[i] != image:
				p.stepf("%s, %s, goes from %s to %s", id, image.Where, running[i].Reference, image.Reference)
			default:
				p.Kept[id.Namespace] = append(p.Kept[id.Namespace], image.Reference)
				continue
			}
			p.Restored[id.Namespace] = append(p.Restored[id.Namespace], image.Reference)
		}
	}
}

// addDeletions reads the resource policy from the cluster, as Helm does. An object that cannot be read is taken to have none.
func (r *Release) addDeletions(ctx context.Context, plan *Plan, before, after manifest) {
	for _, id := range before.ids() {
		if after[id] != nil {
			if deletesClaimsByScaling(before[id], after[id]) {
				plan.stepf("%s is scaled down, which deletes volume claims", id)
				plan.LosesData = append(plan.LosesData, id)
			}
			continue
		}
		switch live, err := r.cluster.Client.Get(ctx, id); {
		case live == nil && err == nil:
		case flux.Spares(owners.HelmRelease, flux.Prune, flux.Applied{Live: live}):
			plan.stepf("%s leaves the release, and is kept", id)
		default:
			plan.stepf("%s is deleted", id)
			if flux.LikelyDataIn(id, before[id]) != flux.NoData {
				plan.LosesData = append(plan.LosesData, id)
			}
		}
	}
}

func deletesClaimsByScaling(before, after *unstructured.Unstructured) bool {
	replicas := func(set *unstructured.Unstructured) int64 {
		count, found, _ := unstructured.NestedInt64(set.Object, "spec", "replicas")
		if !found {
			return 1
		}
		return count
	}
	policy, _, _ := unstructured.NestedString(after.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
	claims, _, _ := unstructured.NestedSlice(after.Object, "spec", "volumeClaimTemplates")
	return policy == "Delete" && len(claims) > 0 && replicas(after) < replicas(before)
}

func (r *Release) addHooks(plan *Plan, to *release.Release) error {
	for _, event := range []release.HookEvent{release.HookPreRollback, release.HookPostRollback} {
		for _, hook := range to.Hooks {
			if r.spec.Rollback.DisableHooks || !slices.Contains(hook.Events, event) {
				continue
			}
			objects, err := r.objectsIn(hook.Manifest)
			if err != nil {
				return err
			}
			for id := range objects {
				plan.stepf("the %s hook %s runs", event, id)
				plan.Restored[id.Namespace] = append(plan.Restored[id.Namespace], objects.images()...)
			}
		}
	}
	return nil
}
