package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// LockOptions describe a lock to take.
type LockOptions struct {
	// Lock.By must be the client's user.
	Lock guard.Lock
	// Force replaces another user's lock.
	Force bool
	// Rollback, if set, changes the object in the write that locks it. It may still change Lock.
	Rollback kube.Edit
	// Wait is how long an owner may take to finish what it is applying.
	// Zero does not wait.
	Wait time.Duration
	// Waiting, if set, is told of each owner that has to be waited for.
	Waiting func(objmeta.Ref)
	// EndsWait, if set, is asked about an owner that is applying. If it is true, no owner is waited for any longer.
	EndsWait func(ctx context.Context, owner *unstructured.Unstructured) bool
}

// Edit returns the write that takes the lock.
func (r *Reconciler) Edit(options *LockOptions) kube.Edit {
	return func(obj *unstructured.Unstructured) error {
		current, label := guard.ReadLock(obj, r.Tools), obj.GetLabels()[v1alpha1.LockedLabel]
		if current.Active(r.Now()) && current.Declared() {
			return fmt.Errorf("its lock is declared in the manifests of %s: change it there", current.DeclaredBy)
		}
		if err := r.mayReplace(obj, options.Lock.By, options.Force); err != nil {
			return err
		}
		if options.Rollback != nil {
			if err := options.Rollback(obj); err != nil {
				return err
			}
		}
		setLock(obj, &options.Lock)
		if current != nil && current.Declared() && label == string(options.Lock.Scope) {
			// Git's lock has expired. Only a new spelling takes the label from Flux.
			objmeta.SetLabel(obj, v1alpha1.LockedLabel, strings.ToUpper(label))
		}
		return nil
	}
}

// ExtendEdit returns the write that moves a lock's expiry later, and changes nothing else.
func (r *Reconciler) ExtendEdit(by time.Duration, user string, force bool) kube.Edit {
	return func(obj *unstructured.Unstructured) error {
		current, err := r.changeableLock(obj)
		if err != nil {
			return err
		}
		if current.Expires.IsZero() {
			return fmt.Errorf("it is %s, and that does not expire", current)
		}
		if err := r.mayReplace(obj, user, force); err != nil {
			return err
		}
		objmeta.SetAnnotation(obj, v1alpha1.LockExpiresAnnotation, current.Expires.Add(by).UTC().Format(time.RFC3339))
		return nil
	}
}

// MovePinEdit returns the write that has a lock name another revision of its pin, with the approver's reason.
func (r *Reconciler) MovePinEdit(revision, reason string) kube.Edit {
	return func(obj *unstructured.Unstructured) error {
		if lock, err := r.changeableLock(obj); err != nil || lock.Pin == revision {
			return err
		}
		objmeta.SetAnnotation(obj, v1alpha1.LockPinAnnotation, revision)
		objmeta.SetAnnotation(obj, v1alpha1.ApprovedAtAnnotation, stamp(r.Now()))
		objmeta.SetAnnotation(obj, v1alpha1.ApprovalReasonAnnotation, reason)
		return nil
	}
}

// TakeOverEdit returns the write that makes a lock a user's, and changes nothing else.
func (r *Reconciler) TakeOverEdit(user string) kube.Edit {
	return func(obj *unstructured.Unstructured) error {
		if _, err := r.changeableLock(obj); err != nil {
			return err
		}
		objmeta.SetAnnotation(obj, v1alpha1.LockedByAnnotation, user)
		return nil
	}
}

// changeableLock returns an object's lock, if that is in force and not Git's.
func (r *Reconciler) changeableLock(obj *unstructured.Unstructured) (*guard.Lock, error) {
	current := guard.ReadLock(obj, r.Tools)
	switch {
	case current == nil:
		return nil, errors.New("it is not locked")
	case !current.Active(r.Now()):
		return nil, fmt.Errorf("its lock expired at %s: lock it again", current.Expires.UTC().Format(time.RFC3339))
	case current.Declared():
		return nil, fmt.Errorf("its lock is declared in the manifests of %s: change it there", current.DeclaredBy)
	}
	return current, nil
}

func (r *Reconciler) mayReplace(obj *unstructured.Unstructured, user string, force bool) error {
	current := guard.ReadLock(obj, r.Tools)
	isAnothers := current.Active(r.Now()) && current.By != "" && current.By != user
	if isAnothers && !force {
		return fmt.Errorf("it is %s. Ask them, or make the lock yours as it is: kubectl fluxguard lock %s --take-over. "+
			"To change or lift their lock at once, override with --force", current, current.Object.Target())
	}
	return nil
}

// setLock writes every key of a lock. The zero Lock removes them all.
func setLock(obj *unstructured.Unstructured, lock *guard.Lock) {
	if obj.GetAnnotations()[v1alpha1.LockPinAnnotation] != lock.Pin { // An approval was for the pin's last revision.
		objmeta.SetAnnotation(obj, v1alpha1.ApprovedAtAnnotation, "")
		objmeta.SetAnnotation(obj, v1alpha1.ApprovalReasonAnnotation, "")
	}
	var hold, revision string
	if lock.RollbackRevision != 0 {
		revision = strconv.Itoa(lock.RollbackRevision)
	}
	if lock.NoHold {
		hold = "false"
	}
	objmeta.SetLabel(obj, v1alpha1.LockedLabel, string(lock.Scope))
	for key, value := range map[string]string{
		v1alpha1.LockedByAnnotation:             lock.By,
		v1alpha1.LockReasonAnnotation:           lock.Reason,
		v1alpha1.LockedAtAnnotation:             stamp(lock.At),
		v1alpha1.LockExpiresAnnotation:          stamp(lock.Expires),
		v1alpha1.LockAllowAnnotation:            strings.Join(lock.Allow, ","),
		v1alpha1.LockHoldAnnotation:             hold,
		v1alpha1.LockRollbackAnnotation:         lock.Rollback,
		v1alpha1.LockRollbackRevisionAnnotation: revision,
		v1alpha1.LockPinAnnotation:              lock.Pin,
		v1alpha1.LockPinFromAnnotation:          strings.Join(lock.PinnedFrom, ","),
		v1alpha1.LockPendingAnnotation:          "",
		v1alpha1.UnlockRevisionAnnotation:       "",
	} {
		objmeta.SetAnnotation(obj, key, value)
	}
}

// Lock sets a plan's holds, waits for the owners to be idle, and locks the
// object. Suspending does not stop an upgrade that is running, and a lock
// would leave that one half applied. If it fails, it lifts what it has held.
func (r *Reconciler) Lock(ctx context.Context, obj *unstructured.Unstructured, options *LockOptions, plan *Plan) (*unstructured.Unstructured, error) {
	id, edit := options.Lock.Object, r.Edit(options)
	cause := ForLock(id)
	if options.Lock.NoHold || len(plan.Steps) == 0 {
		locked, err := r.Client.Mutate(ctx, obj, edit)
		if err == nil && len(plan.Steps) > 0 {
			_, err = r.Sync(ctx, cause) // lifts the holds of the lock that this one replaces
		}
		return locked, err
	}

	// What would refuse the lock must do so before anything is paused.
	if slices.ContainsFunc(plan.Steps, (*Step).stopsFluxAnew) {
		if _, err := r.Client.DryRun(ctx, obj, edit); err != nil {
			return nil, err
		}
	}
	written := &Outcome{objects: map[objmeta.ID]*unstructured.Unstructured{}}
	marked, err := r.whilePending(ctx, cause, obj, func(marked *unstructured.Unstructured) error {
		steps := slices.Clone(plan.Steps)
		if i := slices.Index(steps, plan.steps[id]); i >= 0 {
			own := *steps[i]
			own.Object, steps[i] = marked, &own
		}
		afterHolds := r.Client.Snapshot(ctx)
		if err := r.write(afterHolds, cause, steps, written, plan.managers()...); err != nil {
			return err
		}
		plan.Forbidden = append(plan.Forbidden, written.Forbidden...)
		return r.awaitIdle(afterHolds, plan, options)
	})
	var locked *unstructured.Unstructured
	if err == nil {
		locked, err = r.Client.Mutate(ctx, cmp.Or(written.objects[id], marked), edit)
	}
	if err != nil {
		return nil, r.abandonLock(ctx, id, err)
	}
	// A rollback changes what the Pods need, so some of the holds may go again.
	_, err = r.syncFrom(r.snapshotFor(ctx, cause, plan.managers()), cause, locked, slices.Collect(maps.Keys(plan.steps)))
	return locked, err
}

// abandonLock lifts the holds of a lock that could not be taken, even if ctx has ended. It returns the cause, with what has come of that.
func (r *Reconciler) abandonLock(ctx context.Context, id objmeta.ID, cause error) error {
	if ctx.Err() != nil {
		cause = errors.New("interrupted")
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), PendingFor)
	defer cancel()
	// A mark in the past says that the lock was never finished, so nothing waits for a parent.
	err := r.setPending(ctx, ForLock(id), r.Now().Add(-time.Second))
	var outcome *Outcome
	if err == nil {
		outcome, err = r.Sync(ctx, ForLock(id))
	}
	if err != nil {
		return fmt.Errorf("%w. The webhook lifts the holds that were set for it", cause)
	}
	if outcome.Object == nil {
		return cause
	}
	_, _ = r.ClearExpired(ctx, outcome.Object) // A mark that has lapsed means nothing.
	if guard.ReadLock(outcome.Object, r.Tools).Active(r.Now()) {
		return fmt.Errorf("%w. It is still locked: see kubectl fluxguard locks", cause)
	}
	return fmt.Errorf("%w. It was undone: nothing is locked, and the holds are lifted", cause)
}

func (r *Reconciler) awaitIdle(ctx context.Context, plan *Plan, options *LockOptions) error {
	if options.Wait == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, options.Wait)
	defer cancel()
	for _, id := range plan.managers() {
		var busy, isOver bool
		err := r.Client.Await(ctx, id, func(obj *unstructured.Unstructured) (bool, error) {
			if obj == nil || !r.Client.ReadManager(obj).Applying {
				return true, nil
			}
			if isOver = options.EndsWait != nil && options.EndsWait(kube.WithoutSnapshot(ctx), obj); isOver {
				return true, nil
			}
			if !busy && options.Waiting != nil {
				options.Waiting(id.Ref())
			}
			busy = true
			return false, nil
		})
		switch {
		case isOver:
			return nil
		case busy && errors.Is(ctx.Err(), context.DeadlineExceeded):
			return fmt.Errorf("%s is still applying after %s: raise --timeout, or risk a half-applied change with --timeout=0", id, options.Wait)
		case err != nil && !apierrors.IsForbidden(err):
			return fmt.Errorf("waiting for %s: %w", id, err)
		}
	}
	return nil
}
