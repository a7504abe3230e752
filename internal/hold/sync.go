package hold

import (
	"context"
	"errors"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Outcome is what a Sync found and did.
type Outcome struct {
	// Object is the reason's object, or nil when that is gone.
	Object *unstructured.Unstructured
	// PendingUntil is set while someone is taking the lock; nothing was done.
	PendingUntil time.Time
	// InForce is true while the reason has a use for holds.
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

// Held returns the objects that were looked at and are still held for a reason.
func (o *Outcome) Held(cause flux.HoldCause) []*unstructured.Unstructured {
	return heldIn(o.objects, cause)
}

// Sync sets the holds that a reason needs now, and lifts all its others. It
// looks for those wherever it would set them, and on alsoHeld.
func (r *Reconciler) Sync(ctx context.Context, cause flux.HoldCause, alsoHeld ...objmeta.ID) (*Outcome, error) {
	if !r.reaches(cause.Object.GroupKind()) {
		// The reason cannot be read, but a pause that is ending says so itself.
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

// syncFrom is Sync for a reason's object that has just been read or written.
func (r *Reconciler) syncFrom(ctx context.Context, cause flux.HoldCause, obj *unstructured.Unstructured, alsoHeld []objmeta.ID) (*Outcome, error) {
	outcome := &Outcome{}
	// Someone may lock or unlock meanwhile, so it repeats until the reason is as it was before the last writes.
	for synced := ""; ; {
		outcome.Object = obj
		if until := r.pendingUntil(obj); cause.Kind == flux.ForLock && until.After(r.Now()) {
			outcome.PendingUntil = until
			return outcome, nil
		}
		state := r.stateOf(cause, obj)
		if state == synced {
			return outcome, nil
		}
		synced = state
		plan, err := r.planFor(ctx, cause, obj)
		if err == nil {
			err = r.applyPlan(ctx, cause, plan, alsoHeld, outcome)
		}
		if err == nil {
			err = r.updateCauseObject(ctx, cause, plan)
		}
		if err != nil {
			return outcome, err
		}
		if isSettled := cause.Kind == flux.ForLock && !outcome.hasWritten; isSettled {
			return outcome, nil // It has undone nobody's work, and whoever changes the lock runs a Sync of their own.
		}
		if obj, err = r.Client.Get(ctx, cause.Object); err != nil {
			return outcome, err
		}
	}
}

// stateOf changes whenever a reason comes, goes or names another owner.
func (r *Reconciler) stateOf(cause flux.HoldCause, obj *unstructured.Unstructured) string {
	switch {
	case obj == nil:
		return "gone"
	case cause.Kind == flux.ForTransfer:
		return "to " + obj.GetAnnotations()[v1alpha1.OwnerAnnotation]
	case cause.Kind == flux.ForProtection:
		return strconv.FormatBool(wantsProtection(obj))
	case cause.Kind == flux.ForFreeze:
		return strconv.FormatBool(isInFreeze(obj))
	case cause.Kind == flux.ForDrop:
		return "by " + obj.GetAnnotations()[v1alpha1.LeftBehindByAnnotation]
	}
	return strconv.FormatBool(r.wantsHolds(obj, guard.ReadLock(obj, r.Tools)))
}

// planFor returns a reason's plan. For a reason that has gone, the plan only
// shows where its holds may be.
func (r *Reconciler) planFor(ctx context.Context, cause flux.HoldCause, obj *unstructured.Unstructured) (*Plan, error) {
	if obj == nil {
		plan := newPlan()
		plan.inOrder, plan.passesMarksOn = cause.StopsChanges(), cause.Kind == flux.ForProtection
		return plan, nil
	}
	switch cause.Kind {
	case flux.ForLock:
		return r.planStoredLock(ctx, obj)
	case flux.ForFreeze:
		return r.planFreeze(ctx, obj)
	case flux.ForProtection:
		return r.planProtection(ctx, obj, wantsProtection(obj))
	case flux.ForTransfer:
		return r.PlanTransfer(ctx, obj)
	case flux.ForDrop:
		return r.planDrop(ctx, obj)
	}
	plan := newPlan()
	plan.partial = true // a later release knows this kind of reason
	return plan, nil
}

// updateCauseObject makes the write to a reason's own object that its state calls for.
func (r *Reconciler) updateCauseObject(ctx context.Context, cause flux.HoldCause, plan *Plan) error {
	switch obj := plan.seen[cause.Object]; {
	case obj == nil:
		return nil
	case cause.Kind == flux.ForProtection && plan.inForce:
		return r.adoptProtection(ctx, obj)
	case cause.Kind == flux.ForTransfer && !plan.inForce && !plan.partial:
		return r.forgetOldOwners(ctx, obj)
	case cause.Kind == flux.ForDrop && !plan.partial:
		return r.updateDrop(ctx, obj, plan)
	}
	return nil
}

func (r *Reconciler) applyPlan(ctx context.Context, cause flux.HoldCause, plan *Plan, alsoHeld []objmeta.ID, outcome *Outcome) error {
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
		step := &Step{Object: obj, inOrder: plan.inOrder}
		if planned != nil {
			step.depth = -planned.depth // children are freed before the parents that lead to them
		}
		lift = append(lift, step)
	}
	liftAll := r.write
	if plan.passesMarksOn {
		liftAll = r.passMarksOn
	}
	err := errors.Join(r.write(ctx, cause, set, outcome), liftAll(ctx, cause, lift, outcome))
	return errors.Join(err, r.resume(ctx, cause, outcome), r.report(ctx, cause, before, outcome))
}
