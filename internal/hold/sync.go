package hold

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Outcome is what a Sync found and did.
type Outcome struct {
	// Object is the cause's object, or nil when that is gone.
	Object *unstructured.Unstructured
	// PendingUntil is set while someone is taking the lock; nothing was done.
	PendingUntil time.Time
	// InForce is true while the cause has a use for holds.
	InForce bool
	Unheld  []Unheld
	// Forbidden are the objects whose opt-outs the client may not read or write.
	Forbidden []objmeta.ID
	// Resumed are the managers that were told to carry on.
	Resumed []objmeta.Ref
	// Waiting are the managers that stay paused until their parents have applied.
	Waiting []Wait
	Orphans []Orphan
	// Awaited are the managers whose next change may change the holds.
	Awaited []objmeta.Ref

	// objects has the latest known state of every object that was looked at.
	objects map[objmeta.ID]*unstructured.Unstructured
	// hasWritten is true once a hold has been set or lifted.
	hasWritten bool
}

// Held returns the objects that were looked at and are still held for a cause.
func (o *Outcome) Held(cause flux.HoldCause) []*unstructured.Unstructured {
	return heldIn(o.objects, cause)
}

// Sync sets the holds that a cause needs now, and lifts all its others. It
// looks for those wherever it would set them, and on alsoHeld.
func (r *Reconciler) Sync(ctx context.Context, cause flux.HoldCause, alsoHeld ...objmeta.ID) (*Outcome, error) {
	return r.sync(r.snapshotFor(ctx, cause, alsoHeld), cause, alsoHeld)
}

// sync takes a context from [Reconciler.snapshotFor].
func (r *Reconciler) sync(ctx context.Context, cause flux.HoldCause, alsoHeld []objmeta.ID) (*Outcome, error) {
	if isOwnKind := cause.Kind == flux.ForBan; !isOwnKind && !r.reaches(cause.Object.GroupKind()) {
		// The cause cannot be read, but a pause that is ending says so itself.
		plan, outcome := newPlan(), &Outcome{}
		plan.partial = true
		return outcome, r.applyPlan(ctx, cause, plan, alsoHeld, outcome)
	}
	obj, err := r.Client.Get(ctx, cause.Object)
	if err != nil {
		return &Outcome{}, err
	}
	return r.syncFrom(ctx, cause, obj, alsoHeld)
}

// syncFrom is Sync for a cause's object that has just been read or written.
func (r *Reconciler) syncFrom(ctx context.Context, cause flux.HoldCause, obj *unstructured.Unstructured, alsoHeld []objmeta.ID) (*Outcome, error) {
	outcome, afterSync := &Outcome{}, rowOf(cause).afterSync
	// Someone may lock or unlock meanwhile, so it repeats until the cause is as it was before the last writes.
	for synced := ""; ; {
		outcome.Object = obj
		if outcome.PendingUntil = r.pendingFor(cause, obj); !outcome.PendingUntil.IsZero() {
			return outcome, nil
		}
		state := r.stateOf(cause, obj)
		if state == synced {
			return outcome, nil
		}
		if synced != "" {
			kube.DropAnswers(ctx) // They were read for the cause as it was.
		}
		synced = state
		plan, err := r.planFor(ctx, cause, obj)
		if err == nil {
			err = r.applyPlan(ctx, cause, plan, alsoHeld, outcome)
		}
		if latest := plan.seen[cause.Object]; err == nil && afterSync != nil && latest != nil {
			err = afterSync(r, ctx, latest, plan)
		}
		if err != nil {
			return outcome, err
		}
		if afterSync == nil && !outcome.hasWritten {
			return outcome, nil // This run has undone nobody's work, and whoever changes the cause runs a Sync of their own.
		}
		if obj, err = r.Client.Get(ctx, cause.Object); err != nil {
			return outcome, err
		}
	}
}

func (r *Reconciler) applyPlan(ctx context.Context, cause flux.HoldCause, plan *Plan, alsoHeld []objmeta.ID, outcome *Outcome) error {
	r.readAhead(ctx, plan, alsoHeld)
	for _, id := range alsoHeld {
		if _, err := r.readOnce(ctx, plan, id); err != nil {
			return err
		}
	}
	outcome.InForce, outcome.objects = plan.inForce, plan.seen
	outcome.Unheld, outcome.Forbidden, outcome.Awaited = nil, plan.Forbidden, plan.awaited
	var set []*Step
	if plan.inForce {
		set, outcome.Unheld = plan.Steps, plan.Unheld
	}
	before := plan.heldFor(cause)
	var lift []*Step
	for _, obj := range before {
		planned := plan.steps[objmeta.IDOf(obj)]
		isNeeded := plan.inForce && planned != nil
		if plan.partial || isNeeded {
			continue
		}
		step := &Step{Object: obj, inOrder: plan.ending == inOrder}
		if planned != nil {
			step.depth = -planned.depth // children are freed before the parents that lead to them
		}
		lift = append(lift, step)
	}
	err := r.write(ctx, cause, set, outcome)
	if plan.ending == passingMarksOn {
		err = errors.Join(err, r.passMarksOn(ctx, cause, lift, outcome))
	} else if len(lift) > 0 {
		err = errors.Join(err, r.write(ctx, cause, lift, outcome, cause.Object))
	}
	known := len(outcome.Orphans)
	err = errors.Join(err, r.resume(ctx, cause, outcome))
	if outcome.hasWritten {
		r.Client.ReadAhead(ctx, append(r.ManagersOf(before...), cause.Object)...)
	}
	err = errors.Join(err, r.report(ctx, cause, before, outcome))
	if !cause.StopsChanges() {
		return err
	}
	return errors.Join(err, r.recordOrphanedData(ctx, outcome.Orphans[known:]))
}
