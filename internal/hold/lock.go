package hold

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// PendingFor is how long the holds of an unfinished lock outlive its plugin.
const PendingFor = 15 * time.Second

// Order is a lock to take.
type Order struct {
	// Lock.By must be the client's user.
	Lock guard.Lock
	// Force replaces another user's lock.
	Force bool
	// Rollback, if set, changes the object in the write that locks it.
	Rollback kube.Edit
	// Wait is how long an owner may take to finish what it is applying.
	// Zero does not wait.
	Wait time.Duration
	// Waiting, if set, is told of each owner that has to be waited for.
	Waiting func(owners.Ref)
}

// Edit returns the write that takes the lock.
func (k *Keeper) Edit(order *Order) kube.Edit {
	return func(obj *unstructured.Unstructured) error {
		current, label := guard.ReadLock(obj, k.Tools), obj.GetLabels()[v1alpha1.LockedLabel]
		if current.Active(k.Now()) && current.Declared() {
			return fmt.Errorf("its lock is declared in the manifests of %s: change it there", current.DeclaredBy)
		}
		if err := k.mayReplace(obj, order.Lock.By, order.Force); err != nil {
			return err
		}
		setLock(obj, &order.Lock)
		if current != nil && current.Declared() && label == string(order.Lock.Scope) {
			// Git's lock has expired. Only a new spelling takes the label from Flux.
			kube.SetLabel(obj, v1alpha1.LockedLabel, strings.ToUpper(label))
		}
		if order.Rollback != nil {
			return order.Rollback(obj)
		}
		return nil
	}
}

// ExtendEdit returns the write that moves a lock's expiry later, and changes nothing else.
func (k *Keeper) ExtendEdit(by time.Duration, user string, force bool) kube.Edit {
	return func(obj *unstructured.Unstructured) error {
		switch current := guard.ReadLock(obj, k.Tools); {
		case current == nil:
			return errors.New("it is not locked")
		case !current.Active(k.Now()):
			return fmt.Errorf("its lock expired at %s: lock it again", current.Expires.UTC().Format(time.RFC3339))
		case current.Declared():
			return fmt.Errorf("its lock is declared in the manifests of %s: change it there", current.DeclaredBy)
		case current.Expires.IsZero():
			return fmt.Errorf("it is %s, and that does not expire", current)
		default:
			if err := k.mayReplace(obj, user, force); err != nil {
				return err
			}
			kube.SetAnnotation(obj, v1alpha1.LockExpiresAnnotation, current.Expires.Add(by).UTC().Format(time.RFC3339))
			return nil
		}
	}
}

// Dropped names each setting of a lock that replacing it with another would lose.
func Dropped(old, replacement *guard.Lock) []string {
	var dropped []string
	if old.Scope == guard.ScopeImages && replacement.Scope != guard.ScopeImages {
		dropped = append(dropped, "--images-only")
	}
	if lost := slices.DeleteFunc(slices.Clone(old.Allow), func(name string) bool { return slices.Contains(replacement.Allow, name) }); len(lost) > 0 {
		dropped = append(dropped, "--allow "+strings.Join(lost, ","))
	}
	if !old.Expires.IsZero() && replacement.Expires.IsZero() {
		dropped = append(dropped, "--until "+old.Expires.UTC().Format(time.RFC3339))
	}
	if old.Expires.IsZero() && !replacement.Expires.IsZero() {
		dropped = append(dropped, "--for forever")
	}
	if old.NoHold && !replacement.NoHold {
		dropped = append(dropped, "--no-hold")
	}
	return dropped
}

func (k *Keeper) mayReplace(obj *unstructured.Unstructured, user string, force bool) error {
	if current := guard.ReadLock(obj, k.Tools); current.Active(k.Now()) && current.By != "" && current.By != user && !force {
		return fmt.Errorf("it is %s: ask them, or override with --force", current)
	}
	return nil
}

// setLock writes every key of a lock. The zero Lock removes them all.
func setLock(obj *unstructured.Unstructured, lock *guard.Lock) {
	stamp := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return t.UTC().Format(time.RFC3339)
	}
	var hold string
	if lock.NoHold {
		hold = "false"
	}
	kube.SetLabel(obj, v1alpha1.LockedLabel, string(lock.Scope))
	for key, value := range map[string]string{
		v1alpha1.LockedByAnnotation:     lock.By,
		v1alpha1.LockReasonAnnotation:   lock.Reason,
		v1alpha1.LockedAtAnnotation:     stamp(lock.At),
		v1alpha1.LockExpiresAnnotation:  stamp(lock.Expires),
		v1alpha1.LockAllowAnnotation:    strings.Join(lock.Allow, ","),
		v1alpha1.LockHoldAnnotation:     hold,
		v1alpha1.LockRollbackAnnotation: lock.Rollback,
		v1alpha1.LockPendingAnnotation:  "",
	} {
		kube.SetAnnotation(obj, key, value)
	}
}

// Lock sets a plan's holds, waits for the owners to be idle, and locks the
// object. Suspending does not stop an upgrade that is running, and a lock
// would leave that one half applied. If it fails, it lifts what it has held.
func (k *Keeper) Lock(ctx context.Context, obj *unstructured.Unstructured, order *Order, plan *Plan) (*unstructured.Unstructured, error) {
	id, edit := order.Lock.Object, k.Edit(order)
	reason := ForLock(id)
	if order.Lock.NoHold || len(plan.Steps) == 0 {
		locked, err := k.Client.Mutate(ctx, obj, edit)
		if err == nil && len(plan.Steps) > 0 {
			_, err = k.Sync(ctx, reason) // lifts the holds of the lock that this one replaces
		}
		return locked, err
	}

	// What would refuse the lock must do so before anything is paused.
	if _, err := k.Client.DryRun(ctx, obj, edit); err != nil {
		return nil, err
	}
	written := &Outcome{objects: map[owners.ID]*unstructured.Unstructured{}}
	err := k.whilePending(ctx, id, func(ctx context.Context) error {
		if err := k.write(ctx, reason, plan.Steps, written); err != nil {
			return err
		}
		plan.Forbidden = append(plan.Forbidden, written.Forbidden...)
		return k.awaitIdle(ctx, plan, order)
	})
	if err == nil {
		if obj, err = k.Client.Mutate(ctx, obj, edit); err == nil {
			// A rollback changes what the Pods need, so some of the holds may go again.
			_, err = k.Sync(ctx, reason, slices.Collect(maps.Keys(plan.steps))...)
			return obj, err
		}
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), PendingFor)
	defer cancel()
	// A mark in the past says that the lock was never finished, so nothing waits for a parent.
	if k.setPending(ctx, id, k.Now().Add(-time.Second)) == nil {
		if outcome, err := k.Sync(ctx, reason); err == nil && outcome.Object != nil { // what it cannot lift, the controller will
			_, _ = k.Tidy(ctx, outcome.Object)
		}
	}
	return nil, err
}

func pendingUntil(obj *unstructured.Unstructured) time.Time {
	if obj == nil {
		return time.Time{}
	}
	until, _ := time.Parse(time.RFC3339, obj.GetAnnotations()[v1alpha1.LockPendingAnnotation])
	return until
}

// whilePending marks the object for as long as work runs, so that the
// controller does not take the holds for leftovers.
func (k *Keeper) whilePending(ctx context.Context, id owners.ID, work func(context.Context) error) error {
	renew := func(ctx context.Context) error { return k.setPending(ctx, id, k.Now().Add(PendingFor)) }
	if err := renew(ctx); err != nil {
		return err
	}
	result := make(chan error, 1)
	go func() { result <- work(ctx) }()
	ticker := time.NewTicker(PendingFor / 3)
	defer ticker.Stop()
	for {
		select {
		case err := <-result:
			return err
		case <-ticker.C:
			_ = renew(ctx) // if it lapses, the Sync after the lock sets the holds again
		}
	}
}

func (k *Keeper) setPending(ctx context.Context, id owners.ID, until time.Time) error {
	obj, err := k.Client.Get(ctx, id)
	if err != nil {
		return err
	}
	if obj == nil {
		return errors.New("it has been deleted")
	}
	_, err = k.Client.Mutate(ctx, obj, func(obj *unstructured.Unstructured) error {
		kube.SetAnnotation(obj, v1alpha1.LockPendingAnnotation, until.UTC().Format(time.RFC3339))
		return nil
	})
	return err
}

func (k *Keeper) awaitIdle(ctx context.Context, plan *Plan, order *Order) error {
	if order.Wait == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, order.Wait)
	defer cancel()
	for _, id := range plan.managers() {
		var busy bool
		err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
			obj, err := k.Client.Get(ctx, id)
			if obj == nil || err != nil || !owners.ReadManager(obj).Applying {
				return true, err
			}
			if !busy && order.Waiting != nil {
				order.Waiting(id.Ref())
			}
			busy = true
			return false, nil
		})
		switch {
		case busy && errors.Is(ctx.Err(), context.DeadlineExceeded):
			return fmt.Errorf("%s is still applying after %s: raise --timeout, or risk a half-applied change with --timeout=0", id, order.Wait)
		case err != nil && !apierrors.IsForbidden(err):
			return fmt.Errorf("waiting for %s: %w", id, err)
		}
	}
	return nil
}
