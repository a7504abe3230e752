package lock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/plugin/rollback"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// releaseRollback is the rollback of a HelmRelease. It is planned before the lock, and carried out under it:
// without the lock, Flux would upgrade again.
type releaseRollback struct {
	*Locker
	options Options
	request *hold.LockOptions
	release *rollback.Release
	plan    *rollback.Plan
	// named is the revision that the user has asked for, or that the lock has on record. It is 0 for the last good one.
	named int
	// isShown is true once the plan's steps have been printed.
	isShown bool
}

// planRelease puts the revision on record in the lock. Run again, "the last good one" would be another.
func (l *Locker) planRelease(ctx context.Context, helmRelease *unstructured.Unstructured, request *hold.LockOptions, options Options) (*releaseRollback, error) {
	if request.Lock.NoHold {
		return nil, errors.New("with --no-hold, Flux would undo the rollback")
	}
	release, err := rollback.OpenRelease(l.Cluster, helmRelease)
	if err != nil {
		return nil, err
	}
	r := &releaseRollback{Locker: l, options: options, request: request, release: release, named: cmp.Or(int(*options.RollBackTo), request.Lock.RollbackRevision)}
	// The lock does not cover the release's objects, so it cannot leave an upgrade half applied.
	request.EndsWait = func(_ context.Context, owner *unstructured.Unstructured) bool {
		return objmeta.IDOf(owner) == request.Lock.Object
	}
	if err := r.planFor(ctx, rollback.ReleaseWish{Revision: r.named}); err != nil {
		return nil, err
	}
	if request.Lock.RollbackRevision != r.plan.Revision {
		r.record()
	}
	return r, nil
}

func (r *releaseRollback) record() {
	lock := &r.request.Lock
	lock.Rollback, lock.RollbackRevision = recordOf(lock, r.plan.Abandoned, slices.Concat(slices.Collect(maps.Values(r.plan.Restored))...)), r.plan.Revision
}

func (r *releaseRollback) planFor(ctx context.Context, wish rollback.ReleaseWish) error {
	wish.FindBanned = func(images map[string][]string) string { return r.findBanned(ctx, images) }
	plan, err := r.release.Plan(ctx, wish)
	if err != nil {
		return err
	}
	if len(plan.LosesData) > 0 && !r.options.Force {
		return fmt.Errorf("the rollback to revision %d would delete data, with %s. Keep a claim with `kubectl fluxguard protect`, choose another revision, or pass --force",
			plan.Revision, text.FirstFew(plan.LosesData))
	}
	// An image that runs anyway must not stand in the way of a rollback for another fault, so naming the revision allows it.
	if image := r.findBanned(ctx, plan.Restored); image != "" {
		return fmt.Errorf("revision %d has the poison image %s: choose another with --rollback=REVISION", plan.Revision, image)
	}
	r.plan = plan
	return nil
}

// findBanned returns one of some images, by namespace, or "".
func (r *releaseRollback) findBanned(ctx context.Context, images map[string][]string) string {
	for namespace, references := range images {
		bans, _ := r.bansIn(ctx, namespace) // If the user may not read them, the webhook refuses the release.
		if i := slices.IndexFunc(references, func(image string) bool { return bans.Cover(image, time.Now()) }); i >= 0 {
			return references[i]
		}
	}
	return ""
}

func (r *releaseRollback) action() string {
	if r.plan.IsDone {
		return fmt.Sprintf("stays rolled back to revision %d, and is locked", r.plan.Revision)
	}
	return fmt.Sprintf("rolled back to revision %d and locked", r.plan.Revision)
}

// run takes the result of the lock, and corrects it if the rollback does not finish or goes elsewhere.
func (r *releaseRollback) run(ctx context.Context, result *verb.Result) (err error) {
	if r.Writes() {
		err = r.rollBack(ctx)
	} else if helmRelease, isObject := result.Object.(*unstructured.Unstructured); isObject && flux.ReadManager(helmRelease).Applying {
		r.warnOfUpgrade(r.request.Lock.Object)
	}
	if !r.isShown {
		result.Details = append(slices.Clone(r.plan.Steps), result.Details...)
	}
	if image := r.findBanned(ctx, r.plan.Kept); image != "" {
		result.Warnf("revision %d still runs the poison image %s", r.plan.Revision, image)
	} else if r.plan.Fault != "" {
		result.Warnf("revision %d %s", r.plan.Revision, r.plan.Fault)
	}
	if err != nil {
		result.Action = "locked"
		return fmt.Errorf("it is locked, and the rollback to revision %d has not finished: %w. Run the same command again to finish it", r.plan.Revision, err)
	}
	result.Action = r.action() + describeSettings(&r.request.Lock)
	return nil
}

func (r *releaseRollback) show(format string, args ...any) {
	r.Notify(format, args...)
	for _, step := range r.plan.Steps {
		r.Notify("  %s", step)
	}
	r.isShown = true
}

func (r *releaseRollback) rollBack(ctx context.Context) error {
	id := r.request.Lock.Object
	helmRelease, err := r.Client.Get(ctx, id)
	if err != nil {
		return err
	}
	if helmRelease == nil || !flux.IsPaused(helmRelease) {
		return errors.New("it is not suspended, so Flux would upgrade again")
	}
	if err := r.outwait(ctx, id); err != nil {
		return err
	}
	if err := r.replan(ctx, helmRelease); err != nil || r.plan.IsDone {
		return err
	}
	r.show("rolling %s back to revision %d, with a timeout of %s", id, r.plan.Revision, r.release.Timeout())
	return r.release.RollBack(ctx, r.plan)
}

// replan allows for what Flux has done since the first plan: an upgrade, or its remediation.
func (r *releaseRollback) replan(ctx context.Context, helmRelease *unstructured.Unstructured) error {
	first := r.plan
	wasUninstalled, err := r.release.Recover(first)
	if err != nil {
		return err
	}
	// What was running when the user asked for the rollback has not become good by being replaced.
	wish := rollback.ReleaseWish{Revision: r.named, AtMost: first.Revision}
	if wasUninstalled {
		r.Notify("the remediation of the upgrade has uninstalled the release, so the rollback installs revision %d again", first.Revision)
		wish.Revision = first.Revision
	}
	if first.IsDone {
		wish.Revision = first.Revision
	}
	if err := r.planFor(ctx, wish); err != nil {
		return err
	}
	isNews := func(image string) bool { return !slices.Contains(first.Abandoned, image) }
	if r.plan.Revision == first.Revision && !slices.ContainsFunc(r.plan.Abandoned, isNews) {
		return nil
	}
	r.Notify("Flux has changed the release since the rollback was planned, so this is a new plan")
	r.request.Lock.Rollback = "" // The upgrade has shown what Git has now.
	r.record()
	if err := r.checkExpiry(ctx, &r.request.Lock); err != nil {
		return err
	}
	_, err = r.Client.Mutate(ctx, helmRelease, r.holds.Edit(r.request))
	return err
}

// hintAtRelease is for the rollback of one workload of a release.
func hintAtRelease(result *verb.Result, claims []owners.Claim) {
	for _, claim := range claims {
		if id, isManager := flux.ManagerID(claim.Owner); isManager && id.Kind == flux.HelmRelease && !claim.IsCopied {
			result.Detailf("the rest of its release stays as it is. To roll all of it back: kubectl fluxguard lock %s --rollback", id.Target())
		}
	}
}
