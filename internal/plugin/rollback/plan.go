package rollback

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/helmrelease"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Plan is what the rollback of a release does.
type Plan struct {
	Revision int
	// IsDone is true if the release has been rolled back to it already. Its Steps then only name the images.
	IsDone bool
	// Steps say what changes, one line each.
	Steps []string
	// Abandoned are the images that it takes out, and Restored those that it brings in, by namespace.
	Abandoned []string
	Restored  map[string][]string
	// Kept are the images that run before and after, by namespace.
	Kept map[string][]string
	// LosesData are the objects that hold data, and that it deletes or scales down.
	LosesData []objmeta.ID

	// Fault is set if the user has named a revision that would have been passed over.
	Fault string

	// attempts are the revisions of earlier rollbacks to it that did not finish.
	attempts []int
	to       *release.Release
	// before and after are the objects of the latest revision, and of to.
	before, after manifest
}

type manifest map[objmeta.ID]*unstructured.Unstructured

// ReleaseWish says where a release is to go.
type ReleaseWish struct {
	// Revision is 0 for the last good one.
	Revision int
	// AtMost, unless 0, is the latest revision that counts as good.
	AtMost int
	// FindBanned returns a banned one of some images, which are listed by namespace, or "".
	FindBanned func(images map[string][]string) string
}

// Plan changes nothing.
func (r *Release) Plan(ctx context.Context, wish ReleaseWish) (plan *Plan, err error) {
	ctx = r.cluster.Client.Snapshot(ctx, r.workloads...)
	all, err := r.history()
	if err != nil {
		return nil, err
	}
	good := criteria{ignoresTests: ignoresTests(r.resource), atMost: wish.AtMost, faultOf: func(revision *release.Release) string { return r.faultOf(ctx, revision, wish) }}
	revision, normal := wish.Revision, all.normalized()
	var passed []passedOver
	if revision == 0 {
		if revision, passed, err = normal.lastGood(good); err != nil {
			return nil, err
		}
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
	plan.attempts, plan.to, plan.Fault = all[len(h):].numbers(), to, normal[:len(h)].faultOf(normal.find(revision), good)
	var beforeErr, afterErr error
	plan.before, beforeErr = r.objectsIn(from.Manifest)
	plan.after, afterErr = r.objectsIn(to.Manifest)
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return nil, err
	}
	if chartOf(from) != chartOf(to) {
		plan.stepf("the chart goes from %s to %s", chartOf(from), chartOf(to))
	}
	plan.compareImages(plan.before, plan.after)
	r.addDeletions(ctx, plan, plan.before, plan.after)
	err = r.addHooks(plan, to)
	plan.Steps = append(plan.Steps, stepsOver(passed)...)
	return plan, err
}

// faultOf says what the cluster has against a revision, or returns "". A manifest that cannot be read fails the plan later.
func (r *Release) faultOf(ctx context.Context, revision *release.Release, wish ReleaseWish) string {
	objects, _ := r.objectsIn(revision.Manifest)
	images := &Plan{Restored: map[string][]string{}}
	images.compareImages(nil, objects)
	_ = r.addHooks(images, revision)
	if image := wish.FindBanned(images.Restored); image != "" {
		return faultBanned + image
	}
	// Helm calls a revision deployed without a look at its Pods, if it is told not to wait.
	var neverRan atomic.Bool
	parallel.AtMost(r.cluster.Client.InFlight(), objects.ids(), func(id objmeta.ID) {
		neverRan.CompareAndSwap(false, r.neverRan(ctx, id, objects.imagesOf(id)))
	})
	if neverRan.Load() {
		return faultUnavailable
	}
	return ""
}

// neverRan reports whether a workload has had some images, and never became available with them. What cannot be read shows nothing.
func (r *Release) neverRan(ctx context.Context, id objmeta.ID, images []guard.Image) bool {
	if !hasRevisions(id) {
		return false
	}
	live, _ := r.cluster.Client.Get(ctx, id)
	if live == nil {
		return false
	}
	all, _ := readRevisions(ctx, r.cluster.Clientset, live)
	tries := slices.DeleteFunc(slices.Clone(all), func(try *revision) bool {
		then := live.DeepCopy()
		return setTemplate(then, try.template) != nil || !slices.Equal(guard.Images(then), images)
	})
	return len(tries) > 0 && !slices.ContainsFunc(tries, func(try *revision) bool { return !all.neverBecameAvailable(try) })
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
	plan.to, plan.before, plan.after = h.latest(), before, after
	plan.Abandoned = before.imagesNotIn(after)
	return cmp.Or(beforeErr, afterErr)
}

func (r *Release) objectsIn(text string) (manifest, error) {
	objects := manifest{}
	return objects, helmrelease.EachObject(text, func(object *unstructured.Unstructured) {
		id := objmeta.IDOf(object)
		if mapping, err := r.cluster.Mapper.RESTMapping(id.GroupKind()); err != nil || mapping.Scope.Name() == meta.RESTScopeNameNamespace {
			id.Namespace = cmp.Or(id.Namespace, r.target.Namespace)
		}
		objects[id] = object
	})
}

func (m manifest) ids() []objmeta.ID {
	return slices.SortedFunc(maps.Keys(m), func(a, b objmeta.ID) int { return strings.Compare(a.String(), b.String()) })
}

// imagesOf is empty for an object that is absent, or no workload.
func (m manifest) imagesOf(id objmeta.ID) []guard.Image {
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
			p.stepf("%s, %s, %s", id, image.Where, describeChange(running, image))
			if slices.Contains(running, image) {
				p.Kept[id.Namespace] = append(p.Kept[id.Namespace], image.Reference)
			} else {
				p.Restored[id.Namespace] = append(p.Restored[id.Namespace], image.Reference)
			}
		}
	}
}

// addDeletions adds a step for each object that the rollback deletes or keeps. It reads the resource policy
// from the cluster, as Helm does. An object that cannot be read is taken to have no policy.
func (r *Release) addDeletions(ctx context.Context, plan *Plan, before, after manifest) {
	r.cluster.Client.ReadAhead(ctx, slices.DeleteFunc(before.ids(), func(id objmeta.ID) bool { return after[id] != nil })...)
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
		case flux.Spares(flux.HelmRelease, flux.Prune, flux.Applied{Live: live}):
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
			if r.resource.GetRollback().DisableHooks || !slices.Contains(hook.Events, event) {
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
