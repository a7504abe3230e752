package lock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/plugin/poison"
	"github.com/fluxguard/fluxguard/internal/plugin/rollback"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// plannedRollback is a rollback that comes with a lock.
type plannedRollback interface {
	// action completes the line that names the object.
	action() string
	// run does what is left to do once the object is locked, and adds to the lock's result.
	run(context.Context, *verb.Result) error
}

// planRollback returns nil if no rollback is asked for.
func (l *Locker) planRollback(ctx context.Context, obj *unstructured.Unstructured, request *hold.LockOptions, options Options) (plannedRollback, error) {
	if namespace := obj.GetNamespace(); options.RollBackTo != nil && namespace != "" {
		go func() { _, _ = l.bansIn(ctx, namespace) }() // Every plan asks for these, and then gets this answer.
	}
	switch {
	case options.RollBackTo == nil:
		return nil, nil
	case *options.RollBackTo < 0:
		return nil, fmt.Errorf("--rollback %q is not a revision: see kubectl rollout history", options.Revision)
	case request.Lock.Object.Kind == flux.HelmRelease && !options.RollsBackImages:
		return l.planRelease(ctx, obj, request, options)
	case *options.RollBackTo == 0 && request.Lock.Rollback != "":
		// Running it again must change nothing: by now, the previous revision is the bad one.
		return earlierRollback(guard.Images(obj)), nil
	}
	return l.planWorkload(ctx, obj, request, options)
}

// earlierRollback has the images of a workload that is rolled back already.
type earlierRollback []guard.Image

func (earlierRollback) action() string { return "stays rolled back, and is locked" }

func (images earlierRollback) run(_ context.Context, result *verb.Result) error {
	for i, image := range images {
		result.Details = slices.Insert(result.Details, i, image.Where+" stays at "+image.Reference)
	}
	return nil
}

// workloadRollback is the rollback of a workload, which the write that locks carries out.
type workloadRollback struct {
	*Locker
	options Options
	lock    *guard.Lock
	plan    *rollback.WorkloadPlan
}

func (l *Locker) planWorkload(ctx context.Context, obj *unstructured.Unstructured, request *hold.LockOptions, options Options) (*workloadRollback, error) {
	plan, err := rollback.PlanWorkload(ctx, l.Clientset, obj, rollback.Wish{
		Revision: *options.RollBackTo, ImagesOnly: options.RollsBackImages,
		FindBanned: func(rolledBack *unstructured.Unstructured) string { return l.findBannedIn(ctx, obj, rolledBack) },
	})
	if err != nil {
		return nil, err
	}
	w := &workloadRollback{Locker: l, options: options, lock: &request.Lock}
	request.Rollback = func(obj *unstructured.Unstructured) error { return w.apply(ctx, obj) }
	request.EndsWait = w.endsWait
	return w, w.adopt(ctx, obj, plan)
}

// adopt checks a plan, and puts it on record in the lock.
func (w *workloadRollback) adopt(ctx context.Context, obj *unstructured.Unstructured, plan *rollback.WorkloadPlan) error {
	rolledBack := obj.DeepCopy()
	if err := plan.Apply(rolledBack); err != nil {
		return err
	}
	if !w.options.Force {
		if err := w.checkNeeds(ctx, obj, rolledBack, plan.Revision); err != nil {
			return err
		}
	}
	var restored []string
	for _, image := range guard.Images(rolledBack) {
		restored = append(restored, image.Reference)
	}
	w.plan, w.lock.Rollback = plan, recordOf(w.lock, plan.Abandoned, restored)
	return nil
}

// apply first renews a plan that an upgrade has outdated, as one can while the lock waits for it.
func (w *workloadRollback) apply(ctx context.Context, obj *unstructured.Unstructured) error {
	if !w.plan.IsFor(obj) {
		w.Notify("%s has changed since the rollback was planned, so this is a new plan", w.lock.Object)
		plan, err := w.plan.Renew(obj)
		if err != nil {
			return err
		}
		w.lock.Rollback = "" // The upgrade has shown what Git has now.
		if err := w.adopt(ctx, obj, plan); err != nil {
			return err
		}
		if err := w.checkExpiry(ctx, w.lock); err != nil {
			return err
		}
	}
	return w.plan.Apply(obj)
}

// endsWait is true once the owner has written the workload: the lock can then no longer leave that apply half done.
func (w *workloadRollback) endsWait(ctx context.Context, owner *unstructured.Unstructured) bool {
	workload, _ := w.Client.Get(ctx, w.lock.Object) // What cannot be read is waited for.
	if workload == nil || !hasWritten(owner, workload) {
		return false
	}
	if id := objmeta.IDOf(owner); id.Kind == flux.HelmRelease {
		w.warnOfUpgrade(id)
	}
	return true
}

func (w *workloadRollback) action() string {
	if w.options.RollsBackImages {
		return fmt.Sprintf("rolled back to the images of revision %d and locked", w.plan.Revision)
	}
	return fmt.Sprintf("rolled back to revision %d and locked", w.plan.Revision)
}

func (w *workloadRollback) run(_ context.Context, result *verb.Result) error {
	result.Details = append(slices.Clone(w.plan.Steps), result.Details...)
	if w.plan.Fault != "" {
		result.Warnf("revision %d %s", w.plan.Revision, w.plan.Fault)
	}
	if locked, isObject := result.Object.(*unstructured.Unstructured); isObject {
		hintAtRelease(result, w.Tools.Claims(locked))
	}
	return nil
}

// recordOf returns a lock's record of a rollback. After a second rollback, Git still has the images that the first one abandoned.
func recordOf(lock *guard.Lock, abandoned, restored []string) string {
	inGit := slices.DeleteFunc(rollback.Images(lock.Rollback), func(image string) bool { return slices.Contains(restored, image) })
	if len(inGit) > 0 {
		return rollback.Record(inGit)
	}
	return rollback.Record(abandoned)
}

// bansIn reads the bans of a namespace, once for a command.
func (l *Locker) bansIn(ctx context.Context, namespace string) (poison.Bans, error) {
	return l.bans.GetOrRetry(namespace, func() (poison.Bans, error) { return poison.BansIn(ctx, l.Cluster, namespace) })
}

// findBannedIn returns a banned image of a workload as it would be after a rollback, or "".
func (l *Locker) findBannedIn(ctx context.Context, obj, rolledBack *unstructured.Unstructured) string {
	bans, err := l.bansIn(ctx, obj.GetNamespace())
	isBanned := func(image string) bool { return bans.Cover(image, time.Now()) }
	// A tenant may not read the bans, but may ask the webhook.
	if err != nil && l.DryRun != verb.DryRunClient {
		_, err := l.Client.DryRun(ctx, obj, func(obj *unstructured.Unstructured) error {
			obj.Object["spec"] = rolledBack.Object["spec"]
			return nil
		})
		denial, _ := guard.DenialOf(err)
		isBanned = func(image string) bool {
			return denial.Code == guard.CodeImageBanned && slices.Contains(strings.Fields(strings.ReplaceAll(denial.Denial, ",", " ")), image)
		}
	}
	for _, image := range guard.Images(rolledBack) {
		if isBanned(image.Reference) {
			return image.Reference
		}
	}
	return ""
}

// checkNeeds refuses a revision whose Pods could not start. Flux prunes a
// generated ConfigMap as soon as Git has moved past it.
func (l *Locker) checkNeeds(ctx context.Context, obj, earlier *unstructured.Unstructured, revision int64) error {
	for _, id := range guard.Needs(earlier) {
		if slices.Contains(guard.Needs(obj), id) {
			continue
		}
		// What may not be read is taken to be there.
		if found, err := l.Client.Get(ctx, id); found == nil && err == nil {
			return fmt.Errorf("the Pods of revision %d need %s, which is gone: restore it, choose another revision, or pass --force. To take back only the images: --rollback-images", revision, id)
		}
	}
	return nil
}

func (l *Locker) checkExpiry(ctx context.Context, lock *guard.Lock) error {
	return checkExpiry(lock, func() (poison.Bans, error) { return l.bansIn(ctx, lock.Object.Namespace) })
}

// checkExpiry refuses a rollback that would undo itself. When its lock
// expires, Flux applies the bad version again, unless that is banned by then.
func checkExpiry(lock *guard.Lock, readBans func() (poison.Bans, error)) error {
	const refusal = "a rollback that expires would redeploy what it abandons"
	if lock.Rollback == "" || lock.Expires.IsZero() {
		return nil
	}
	abandoned := rollback.Images(lock.Rollback)
	if len(abandoned) == 0 {
		return errors.New(refusal + ": leave out --for and --until")
	}
	bans, err := readBans()
	if err != nil {
		return fmt.Errorf("%s, unless that is poison: %w", refusal, err)
	}
	if !slices.ContainsFunc(abandoned, func(image string) bool { return bans.Cover(image, lock.Expires) }) {
		return fmt.Errorf("%s, since no ban on that lasts until %s. Lock without an expiry, or first run: kubectl fluxguard poison add %s",
			refusal, lock.Expires.UTC().Format(time.RFC3339), abandoned[0])
	}
	return nil
}
