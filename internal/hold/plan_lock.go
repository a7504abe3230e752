package hold

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// isLocked is false for a lock that the owner declares: with a hold, Git could never lift that lock.
func (r *Reconciler) isLocked(obj *unstructured.Unstructured) bool {
	lock := guard.ReadLock(obj, r.Tools)
	return lock.Active(r.Now()) && !lock.NoHold && !lock.Declared() && obj.GetDeletionTimestamp() == nil
}

// PlanLock works out the holds of a lock that is about to be taken. ctx may be from [Reconciler.LookAhead].
func (r *Reconciler) PlanLock(ctx context.Context, obj *unstructured.Unstructured, lock *guard.Lock) (*Plan, error) {
	p := r.newPlanner(newPlan(obj))
	return p.plan, p.stopOn(r.termsOf(lock)).holdLocked(ctx, obj)
}

// planLock plans the holds of the lock that an object has, or has had.
func (p *planner) planLock(ctx context.Context, obj *unstructured.Unstructured) error {
	lock := guard.ReadLock(obj, p.Tools)
	if p.plan.inForce {
		t := p.termsOf(lock)
		t.isPin = p.isPinned(obj)
		return p.stopOn(t).holdLocked(ctx, obj)
	}
	if lock == nil && !p.pendingUntil(ForLock(objmeta.IDOf(obj)), obj).IsZero() {
		p.plan.ending = atOnce // A lock that was never finished has kept nothing out.
	}
	return p.stopOn(terms{cause: ForLock(objmeta.IDOf(obj))}).holdLocked(ctx, obj)
}

func (r *Reconciler) termsOf(lock *guard.Lock) terms {
	return terms{
		cause: ForLock(lock.Object), scope: lock.Scope, webhookCatchesUp: !lock.NoHold,
		isPin: lock.Pin != "", isRollback: lock.Rollback != "" && lock.Pin == "", allowsEdits: len(lock.Allow) > 0, since: lock.At,
		mayPause: func(ctx context.Context, manager objmeta.ID) (bool, error) { return r.MayPause(ctx, lock, manager) },
	}
}

// holdLocked has Flux change nothing of a locked object, and prune nothing whose deletion the lock would refuse.
func (p *stopper) holdLocked(ctx context.Context, obj *unstructured.Unstructured) error {
	id := objmeta.IDOf(obj)
	if id.IsNamespace() {
		return p.holdFrozen(ctx, obj)
	}
	p.Client.ReadAhead(ctx, p.surroundingsOf(obj)...)
	if kinds.Of(id.GroupKind()).IsPausable() && !p.isPin {
		p.plan.hold(obj, flux.Pause, 0)
		p.paused[id] = true
	}
	if err := p.holdAgainstOwners(ctx, obj, 0); err != nil {
		return err
	}
	p.upgradeIfChanged(obj)
	if err := p.keepNeeds(ctx, obj, nil); err != nil || id.Namespace == "" {
		return err
	}
	namespace, err := p.readOnce(ctx, p.plan, objmeta.NamespaceID(id.Namespace))
	if namespace != nil {
		p.optOutOfPrune(namespace, flux.Keep)
	}
	return err
}
