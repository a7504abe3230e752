package hold

import (
	"context"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// causeRow says how the holds of one kind of cause come and go. Each function takes the cause's object, such as the locked Deployment.
type causeRow struct {
	kind flux.CauseKind
	// isInForce reports whether the object asks for holds.
	isInForce func(*Reconciler, *unstructured.Unstructured) bool
	// plan adds a step for each hold. It also runs for a cause that is not in force, and then shows where holds may be left.
	plan func(*planner, context.Context, *unstructured.Unstructured) error
	// ending says how a hold that is no longer needed is lifted.
	ending ending

	// The other columns are optional.

	// endsByItself is true if the plan may find that the managers have no more need of a cause that is in force.
	endsByItself bool
	// namedBy is an annotation whose change makes a new cause of an old one.
	namedBy string
	// pendingKey is the annotation that says until when a plugin is setting the cause up. Nobody else then touches its holds.
	pendingKey string
	// afterSync writes to the object what has come of a plan.
	afterSync func(*Reconciler, context.Context, *unstructured.Unstructured, *Plan) error
}

// ending is a way to lift a hold.
type ending int

const (
	// atOnce restores each switch in one write.
	atOnce ending = iota
	// inOrder resumes a paused manager only after its parent has applied it: see resume.go.
	inOrder
	// passingMarksOn hands the mark of a container to another protected object in it: see marks.go.
	passingMarksOn
)

// causeTable has a row for each kind of cause. A row's functions are in the file plan_KIND.go.
func causeTable() []causeRow {
	return []causeRow{
		{kind: flux.ForLock, isInForce: (*Reconciler).isLocked, plan: (*planner).planLock, ending: inOrder, pendingKey: v1alpha1.LockPendingAnnotation},
		{kind: flux.ForFreeze, isInForce: (*Reconciler).isInFreeze, plan: (*planner).planFreeze, ending: inOrder},
		{
			kind: flux.ForTransfer, isInForce: (*Reconciler).isTransferred, plan: (*planner).planTransfer, ending: atOnce,
			endsByItself: true, namedBy: v1alpha1.OwnerAnnotation, afterSync: (*Reconciler).forgetOldOwners,
		},
		{
			kind: flux.ForProtection, isInForce: (*Reconciler).isProtected, plan: (*planner).planProtection, ending: passingMarksOn,
			afterSync: (*Reconciler).adoptProtection,
		},
		{
			kind: flux.ForDrop, isInForce: (*Reconciler).isDropped, plan: (*planner).planDrop, ending: atOnce,
			endsByItself: true, namedBy: v1alpha1.LeftBehindByAnnotation, afterSync: (*Reconciler).updateDrop,
		},
		{kind: flux.ForPin, isInForce: (*Reconciler).isPinned, plan: (*planner).planPin, ending: inOrder, pendingKey: v1alpha1.PinPendingAnnotation},
		{kind: flux.ForBan, isInForce: (*Reconciler).isExcluding, plan: (*planner).planBan, ending: atOnce, pendingKey: v1alpha1.ExclusionPendingAnnotation},
	}
}

// rowOf returns the row of a cause. A kind that only a later release knows gets a row that sets and lifts nothing.
func rowOf(cause flux.HoldCause) causeRow {
	for _, row := range causeTable() {
		if row.kind == cause.Kind {
			return row
		}
	}
	return causeRow{
		kind: cause.Kind, isInForce: func(*Reconciler, *unstructured.Unstructured) bool { return true },
		plan: func(p *planner, _ context.Context, _ *unstructured.Unstructured) error {
			p.plan.inForce, p.plan.partial = false, true
			return nil
		},
	}
}

// planFor returns the plan of a cause. obj is the cause's object, or nil if that is gone.
func (r *Reconciler) planFor(ctx context.Context, cause flux.HoldCause, obj *unstructured.Unstructured) (*Plan, error) {
	row, plan := rowOf(cause), newPlan()
	plan.ending = row.ending
	if obj == nil {
		return plan, nil
	}
	plan.seen[cause.Object], plan.inForce = obj, row.isInForce(r, obj)
	return plan, row.plan(r.newPlanner(plan), ctx, obj)
}

// pendingFor returns until when a cause is being set up. It is zero if nobody is doing that.
func (r *Reconciler) pendingFor(cause flux.HoldCause, obj *unstructured.Unstructured) time.Time {
	if until := r.pendingUntil(cause, obj); until.After(r.Now()) {
		return until
	}
	return time.Time{}
}

// stateOf returns a text that changes whenever a cause comes, goes or is replaced.
func (r *Reconciler) stateOf(cause flux.HoldCause, obj *unstructured.Unstructured) string {
	if obj == nil {
		return "gone"
	}
	row := rowOf(cause)
	return strconv.FormatBool(row.isInForce(r, obj)) + obj.GetAnnotations()[row.namedBy]
}

// ForLock returns the cause that stands for the lock on an object.
func ForLock(id objmeta.ID) flux.HoldCause { return flux.HoldCause{Kind: flux.ForLock, Object: id} }

// ForFreeze returns the cause that stands for the Freezes of a Namespace.
func ForFreeze(namespace string) flux.HoldCause {
	return flux.HoldCause{Kind: flux.ForFreeze, Object: objmeta.NamespaceID(namespace)}
}

// ForTransfer returns the cause that stands for the transfer of an object.
func ForTransfer(id objmeta.ID) flux.HoldCause {
	return flux.HoldCause{Kind: flux.ForTransfer, Object: id}
}

// ForProtection returns the cause that stands for the protection of an object.
func ForProtection(id objmeta.ID) flux.HoldCause {
	return flux.HoldCause{Kind: flux.ForProtection, Object: id}
}

// ForDrop returns the cause that stands for the record of a refused delete on an object.
func ForDrop(id objmeta.ID) flux.HoldCause { return flux.HoldCause{Kind: flux.ForDrop, Object: id} }

// ForPin returns the cause that stands for the pin of a Kustomization.
func ForPin(id objmeta.ID) flux.HoldCause { return flux.HoldCause{Kind: flux.ForPin, Object: id} }

// ForBan returns the cause that stands for the exclusion that a PoisonImage asks for.
func ForBan(name string) flux.HoldCause {
	return flux.HoldCause{Kind: flux.ForBan, Object: objmeta.ID{Group: v1alpha1.Group, Kind: "PoisonImage", Name: name}}
}
