// Package unlock lifts locks. It first shows what Flux will then apply, and afterwards follows the resume.
package unlock

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Options say how to unlock.
type Options struct {
	// Force lifts another user's lock, or one that is declared in Git.
	Force bool
	// Now resumes paused managers without waiting for their parents.
	Now bool
	// Timeout is how long to follow the resume. The webhook finishes what is left.
	Timeout time.Duration
	// Revisions, if any, are what the sources must still be at.
	Revisions []string
	// Confirm gets the preview before anything is unlocked, and a new one whenever a source has moved.
	// It reports whether it has waited for a person. An error leaves the object locked.
	Confirm func(*Preview) (hasAsked bool, err error)
}

// Unlocker lifts locks in the user's name.
type Unlocker struct {
	*verb.Cluster
	options Options
	holds   *hold.Reconciler
	user    string
}

// NewUnlocker asks the cluster who the user is.
func NewUnlocker(ctx context.Context, c *verb.Cluster, options Options) (*Unlocker, error) {
	user, err := c.User(ctx)
	holds := c.Holds("lifting holds")
	holds.ResumeNow = options.Now
	return &Unlocker{Cluster: c, options: options, holds: holds, user: user}, err
}

// Unlock lifts an object's lock and its holds. Without a lock, it finishes an unlock that was interrupted.
func (u *Unlocker) Unlock(ctx context.Context, obj *unstructured.Unstructured) (*verb.Result, error) {
	cause := hold.ForLock(objmeta.IDOf(obj))
	lock, edit := guard.ReadLock(obj, u.Tools), u.holds.UnlockEdit(u.user, u.options.Force)
	// A refusal comes first, before the steps that take time.
	if err := edit(obj.DeepCopy()); err != nil {
		return nil, err
	}
	if err := u.checkMayUnpin(ctx, obj); err != nil {
		return nil, err
	}
	// The holds are looked for now, since the webhook may lift them as soon as the lock is gone.
	// What is not found is missing from the report, and does not stop the unlock.
	untracked := kinds.Where(func(kind kinds.Kind) bool { return kind.UsedByPods && !kind.Tracked })
	looking := u.Client.Snapshot(ctx, cause.Object)
	held, _ := u.holds.Find(looking, cause, obj, kinds.GroupKinds(untracked)...)

	result := &verb.Result{Action: "was not locked"}
	if lock != nil {
		result.Action = "unlocked"
		shown, err := u.confirm(looking, obj, lock, held)
		if err != nil {
			return nil, err
		}
		edit = u.asShown(edit, lock, shown)
	}
	unlocked, err := u.Write(ctx, obj, edit)
	if err != nil {
		return nil, err
	}
	// The history has the revision by now. If this write fails, the next lock or unlock removes the note.
	if tidy, err := u.withoutRevision(ctx, unlocked); err == nil {
		unlocked = tidy
	}
	result.Object = unlocked
	if !u.Writes() {
		return result, nil
	}
	if err := u.unpin(ctx, unlocked, result); err != nil {
		return result, fmt.Errorf("it is unlocked, and still pinned: %w. Run the command again to finish", err)
	}

	outcome, err := u.holds.Follow(ctx, cause, held, hold.WaitOptions{Timeout: u.options.Timeout, While: whileResuming(u.Notify)})
	if err == nil && cause.Object.IsNamespace() {
		err = u.finishFreeze(ctx, obj, result)
	}
	if apierrors.IsForbidden(err) {
		result.Warnf("a hold is left for the webhook to lift: %s", verb.Describe(err))
		err = nil
	}
	unlocked = cmp.Or(outcome.Object, unlocked)
	result.Object = unlocked
	result.AddOtherHolds(unlocked, cause)
	for _, resumed := range outcome.Resumed {
		result.Detailf("%s is resumed", resumed)
	}
	for _, wait := range outcome.Waiting {
		result.Warnf("%s", wait)
	}
	result.AddOrphans(outcome.Orphans)
	if lock != nil && lock.Rollback != "" && lock.RollbackRevision == 0 && lock.Pin == "" { // Flux always upgrades a release that someone else has rolled back.
		explainLastingRollback(result, objmeta.IDOf(obj), u.Tools.Claims(obj), held)
	}
	return result, err
}

// finishFreeze says that an unlock does not end a Freeze. With Now, it resumes what waits for its parent after a window, or for an exemption.
func (u *Unlocker) finishFreeze(ctx context.Context, namespace *unstructured.Unstructured, result *verb.Result) error {
	if namespace.GetLabels()[v1alpha1.FreezeLabel] == v1alpha1.FreezeActive {
		result.Warnf("a Freeze still covers it. To see until when: kubectl fluxguard freeze check -n %s", namespace.GetName())
	}
	if !u.options.Now {
		return nil
	}
	outcome, err := u.holds.Sync(ctx, hold.ForFreeze(namespace.GetName()))
	for _, resumed := range outcome.Resumed {
		result.Detailf("%s is resumed", resumed)
	}
	return err
}

// asShown confines an unlock to the lock that was previewed, and has it tell the history of the preview's revisions.
func (u *Unlocker) asShown(unlock kube.Edit, lock *guard.Lock, shown *Preview) kube.Edit {
	return func(obj *unstructured.Unstructured) error {
		if current := guard.ReadLock(obj, u.Tools); current != nil && (current.String() != lock.String() || current.Rollback != lock.Rollback) {
			return fmt.Errorf("left locked, because its lock has changed since the preview: it is now %s. To see the new preview, run the command again", current)
		}
		if err := unlock(obj); err != nil {
			return err
		}
		var revisions []string
		for _, source := range shown.MainSources() {
			revisions = append(revisions, source.Revision)
		}
		objmeta.SetAnnotation(obj, v1alpha1.UnlockRevisionAnnotation, strings.Join(revisions, ","))
		return nil
	}
}

func (u *Unlocker) withoutRevision(ctx context.Context, unlocked *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if !u.Writes() {
		objmeta.SetAnnotation(unlocked, v1alpha1.UnlockRevisionAnnotation, "")
		return unlocked, nil
	}
	// The webhook is lifting the holds just now, so a write with a precondition would fail and be sent again.
	return u.Client.RemoveAnnotation(ctx, unlocked, v1alpha1.UnlockRevisionAnnotation)
}

// whileResuming returns a test that is true while a pause will end without anyone's help.
// It says once for each parent what is waited for.
func whileResuming(notify func(format string, args ...any)) func(*hold.Outcome) bool {
	named := map[objmeta.Ref]bool{}
	return func(outcome *hold.Outcome) bool {
		var endsByItself bool
		for _, wait := range outcome.Waiting {
			if wait.State != hold.InProgress && wait.State != hold.Blocked {
				continue
			}
			endsByItself = true
			if !named[wait.Parent] {
				named[wait.Parent] = true
				notify("waiting for %s to apply %s before that resumes", wait.Parent, objmeta.IDOf(wait.Object))
			}
		}
		return endsByItself
	}
}

// explainLastingRollback warns if the object belongs to a release that no hold had paused.
// Only the end of a pause makes a release upgrade, so the rollback then stays.
func explainLastingRollback(result *verb.Result, id objmeta.ID, claims []owners.Claim, held []*unstructured.Unstructured) {
	for _, claim := range claims {
		wasPaused := slices.ContainsFunc(held, func(obj *unstructured.Unstructured) bool { return objmeta.IDOf(obj).Ref() == claim.Owner })
		switch {
		case claim.IsCopied || wasPaused:
		case claim.Owner.Kind == flux.HelmRelease:
			result.Warnf("%s stays rolled back until %s upgrades. To have it do that now: flux reconcile helmrelease %s -n %s --force",
				id, claim.Owner, claim.Owner.Name, claim.Owner.Namespace)
		case claim.Owner.Kind == flux.Helm:
			result.Warnf("%s stays rolled back until the next helm upgrade of %s", id, claim.Owner)
		}
	}
}
