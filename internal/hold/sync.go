package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

const (
	// parallelWrites keeps a freeze ahead of the controller manager, which answers each hold with writes of its own.
	parallelWrites = 32
	parallelLists  = 16
)

// Outcome is what a Sync found and did.
type Outcome struct {
	// Object is nil when the locked object is gone.
	Object *unstructured.Unstructured
	// Lock is nil when there is none. It may have expired.
	Lock *guard.Lock
	// PendingUntil is set while someone is taking the lock; nothing was done.
	PendingUntil time.Time
	Unheld       []Unheld
	// Resumed are the managers that were told to carry on.
	Resumed []owners.Ref
	Orphans []Orphan
}

// Orphan is an object that Git dropped while it was held. Its Kustomization
// has forgotten it, and will never prune it.
type Orphan struct {
	Object *unstructured.Unstructured
	Owner  owners.Ref
}

func (o Orphan) String() string {
	id := owners.IDOf(o.Object)
	// It may have moved to another manager meanwhile, so deleting it is no advice to give.
	return fmt.Sprintf("%s dropped %s while it was held, and will not prune it. To see if anything manages it now: kubectl fluxguard owners %s",
		o.Owner, id, id.Target())
}

// Sync sets the holds that an object's lock needs now, and lifts all others.
// It looks for those along the object's owners, and on alsoHeld.
func (k *Keeper) Sync(ctx context.Context, id owners.ID, alsoHeld ...owners.ID) (*Outcome, error) {
	outcome := &Outcome{}
	var synced *bool
	// Someone may lock or unlock meanwhile, so it ends on a read that agrees.
	for {
		obj, err := k.Client.Get(ctx, id)
		if err != nil {
			return outcome, err
		}
		outcome.Object, outcome.Lock = obj, nil
		if obj != nil {
			outcome.Lock = guard.ReadLock(obj, k.Tools)
			if until := pendingUntil(obj); until.After(k.Now()) {
				outcome.PendingUntil = until
				return outcome, nil
			}
		}
		wanted := k.wantsHolds(obj, outcome.Lock)
		if synced != nil && *synced == wanted {
			return outcome, nil
		}
		synced = &wanted
		if err := k.converge(ctx, id, wanted, alsoHeld, outcome); err != nil {
			return outcome, err
		}
	}
}

// wantsHolds is false for a lock that the owner declares: Git could never lift it.
func (k *Keeper) wantsHolds(obj *unstructured.Unstructured, lock *guard.Lock) bool {
	return lock.Active(k.Now()) && !lock.NoHold && !lock.Declared() && obj.GetDeletionTimestamp() == nil
}

func pendingUntil(obj *unstructured.Unstructured) time.Time {
	until, _ := time.Parse(time.RFC3339, obj.GetAnnotations()[v1alpha1.LockPendingAnnotation])
	return until
}

func (k *Keeper) converge(ctx context.Context, id owners.ID, wanted bool, alsoHeld []owners.ID, outcome *Outcome) error {
	plan := &Plan{seen: map[owners.ID]*unstructured.Unstructured{}}
	if outcome.Object != nil {
		walker := *k
		if !wanted { // the walk only finds where holds may be
			walker.MayPause = func(context.Context, *guard.Lock, owners.ID) (bool, error) { return true, nil }
		}
		var err error
		if plan, err = walker.Plan(ctx, outcome.Object, cmp.Or(outcome.Lock, &guard.Lock{Object: id})); err != nil {
			return err
		}
	}
	for _, held := range alsoHeld {
		if plan.seen[held] == nil {
			obj, err := k.Client.Get(ctx, held)
			if err != nil {
				return err
			}
			plan.seen[held] = obj
		}
	}

	var set, lift []*Step
	planned := map[owners.ID]*Step{}
	for _, step := range plan.Steps {
		planned[owners.IDOf(step.Object)] = step
	}
	if outcome.Unheld = nil; wanted {
		set, outcome.Unheld = plan.Steps, plan.Unheld
	}
	for heldID, obj := range plan.seen {
		if obj == nil || wanted && planned[heldID] != nil {
			continue
		}
		if skip, pause := HeldFor(obj, id); skip || pause {
			// Children are let go before the parents that lead to them.
			lift = append(lift, &Step{Object: obj, depth: -cmp.Or(planned[heldID], &Step{}).depth})
		}
	}
	return errors.Join(k.write(ctx, id, set, outcome), k.write(ctx, id, lift, outcome))
}

// write carries out steps, deepest first, and wakes the Kustomizations that
// they concern. One failure does not stop the rest.
func (k *Keeper) write(ctx context.Context, lock owners.ID, steps []*Step, outcome *Outcome) error {
	var mu sync.Mutex
	var errs []error
	var done int
	unskipped := map[owners.Ref][]*unstructured.Unstructured{}
	skipped := map[owners.Ref]bool{}

	byDepth := map[int][]*Step{}
	for _, step := range steps {
		byDepth[step.depth] = append(byDepth[step.depth], step)
	}
	for _, depth := range slices.Backward(slices.Sorted(maps.Keys(byDepth))) {
		var group errgroup.Group
		group.SetLimit(parallelWrites)
		for _, step := range byDepth[depth] {
			group.Go(func() error {
				before, _ := v1alpha1.HoldOf(step.Object)
				obj, err := k.Client.Mutate(ctx, step.Object, func(obj *unstructured.Unstructured) error {
					return setHold(obj, lock, step.skips(), step.Pause)
				})
				mu.Lock()
				defer mu.Unlock()
				if done++; k.Progress != nil {
					k.Progress(done, len(steps))
				}
				if err != nil {
					if !apierrors.IsNotFound(err) {
						errs = append(errs, fmt.Errorf("hold on %s: %w", owners.IDOf(step.Object), err))
					}
					return nil
				}
				after, _ := v1alpha1.HoldOf(obj)
				if before.Pause != nil && after.Pause == nil && !owners.ReadManager(obj).Suspended {
					outcome.Resumed = append(outcome.Resumed, owners.IDOf(obj).Ref())
				}
				if owner, found := k.kustomizationOf(obj); found && before.Skip != nil && after.Skip == nil {
					unskipped[owner] = append(unskipped[owner], obj)
				} else if found && before.Skip == nil && after.Skip != nil {
					skipped[owner] = true
				}
				return nil
			})
		}
		_ = group.Wait() // the errors are in errs
	}
	return errors.Join(append(errs, k.wake(ctx, skipped, unskipped, outcome))...)
}

func (k *Keeper) kustomizationOf(obj *unstructured.Unstructured) (owners.Ref, bool) {
	for _, claim := range k.Tools.Claims(obj) {
		if claim.Owner.Kind == owners.Kustomization {
			return claim.Owner, claim.Owner.Namespace != ""
		}
	}
	return owners.Ref{}, false
}

// wake asks for the reconcile that changing a label does not trigger: where an
// object is no longer skipped, and where skipping it ends a stall. Without the
// right to ask, Flux's own interval does the same.
func (k *Keeper) wake(ctx context.Context, skipped map[owners.Ref]bool, unskipped map[owners.Ref][]*unstructured.Unstructured, outcome *Outcome) error {
	for owner := range unskipped {
		skipped[owner] = false
	}
	kind, _ := owners.FindManagerKind(owners.Kustomization)
	var errs []error
	for owner, onlyIfStalled := range skipped {
		obj, err := k.Client.Get(ctx, kind.ID(owner))
		if err == nil {
			var m *owners.Manager
			if obj != nil {
				m = owners.ReadManager(obj)
			}
			for _, freed := range unskipped[owner] {
				// A missing owner may be at work from another cluster.
				if m != nil && !m.Remote && m.Inventory.Complete() && !m.Inventory.Lists(owners.IDOf(freed)) {
					outcome.Orphans = append(outcome.Orphans, Orphan{freed, owner})
				}
			}
			if m == nil || onlyIfStalled && !guard.IsStalled(m) {
				continue
			}
			if err = k.Client.RequestReconcile(ctx, owner); err == nil && !onlyIfStalled && !slices.Contains(outcome.Resumed, owner) {
				outcome.Resumed = append(outcome.Resumed, owner)
			}
		}
		if !apierrors.IsForbidden(err) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
