package hold

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// lockPlanner plans the holds of a lock: Flux is to change nothing of the
// object, and to prune nothing whose deletion the lock would refuse.
type lockPlanner struct {
	*planner
	lock  *guard.Lock
	cause flux.HoldCause
	// exempt is empty except for a Namespace.
	exempt Exempt
	// deliverers are the managers that must run for Git to change a Freeze. They are empty except for a Freeze.
	deliverers []objmeta.Ref
	// stored is true for a lock that is in force, not one that is about to be taken.
	stored bool
	paused map[objmeta.ID]bool // false where pausing was refused
}

// PlanLock works out the holds of a lock that is about to be taken.
func (r *Reconciler) PlanLock(ctx context.Context, obj *unstructured.Unstructured, lock *guard.Lock) (*Plan, error) {
	return r.planLock(ctx, ForLock(lock.Object), obj, lock, false)
}

func (r *Reconciler) planStoredLock(ctx context.Context, obj *unstructured.Unstructured) (*Plan, error) {
	lock := guard.ReadLock(obj, r.Tools)
	inForce := r.wantsHolds(obj, lock)
	locator := *r
	if !inForce { // the plan only shows where holds may be left, so it needs no rights
		locator.MayPause = func(context.Context, *guard.Lock, objmeta.ID) (bool, error) { return true, nil }
	}
	plan, err := locator.planLock(ctx, ForLock(objmeta.IDOf(obj)), obj, cmp.Or(lock, &guard.Lock{Object: objmeta.IDOf(obj)}), inForce)
	// A lock that was never finished has kept nothing out.
	unfinished := lock == nil && !r.pendingUntil(obj).IsZero()
	plan.inForce, plan.inOrder = inForce, !unfinished
	return plan, err
}

// wantsHolds is false for a lock that the owner declares: Git could never lift it.
func (r *Reconciler) wantsHolds(obj *unstructured.Unstructured, lock *guard.Lock) bool {
	if !lock.Active(r.Now()) || obj.GetDeletionTimestamp() != nil {
		return false
	}
	return !lock.NoHold && !lock.Declared()
}

func (r *Reconciler) planLock(ctx context.Context, cause flux.HoldCause, obj *unstructured.Unstructured, lock *guard.Lock, stored bool) (*Plan, error) {
	p := &lockPlanner{planner: r.newPlanner(newPlan(obj)), lock: lock, cause: cause, stored: stored, paused: map[objmeta.ID]bool{}}
	if lock.Object.IsNamespace() {
		return p.plan, p.namespace(ctx, obj)
	}
	if kinds.Of(lock.Object.GroupKind()).IsPausable() {
		p.plan.hold(obj, Pause, 0)
		p.paused[lock.Object] = true
	}
	if err := p.holdAgainstOwners(ctx, obj, 0); err != nil {
		return p.plan, err
	}
	p.upgradeIfChanged(obj)
	if err := p.keepNeeds(ctx, obj, nil); err != nil || lock.Object.Namespace == "" {
		return p.plan, err
	}
	namespace, err := p.readOnce(ctx, p.plan, objmeta.NamespaceID(lock.Object.Namespace))
	if namespace != nil {
		p.optOutOfPrune(namespace, Keep)
	}
	return p.plan, err
}

// keepNeeds keeps what a workload's Pods need from a Kustomization's prune,
// unless one of some paused managers lists it.
func (p *lockPlanner) keepNeeds(ctx context.Context, workload *unstructured.Unstructured, paused []*flux.Manager) error {
	for _, id := range guard.Needs(workload) {
		if slices.ContainsFunc(paused, func(m *flux.Manager) bool { return m.Inventory.Lists(id) }) {
			continue
		}
		needed, err := p.readOnce(ctx, p.plan, id)
		if err != nil {
			return err
		}
		if needed != nil {
			p.optOutOfPrune(needed, keepKustomize)
		}
	}
	return nil
}

// holdAgainstOwners plans what stops each of an object's owners from changing it: a Kustomization skips it, and others are paused.
func (p *lockPlanner) holdAgainstOwners(ctx context.Context, obj *unstructured.Unstructured, depth int) error {
	id := objmeta.IDOf(obj)
	for _, claim := range p.Tools.Claims(obj) {
		if !claim.Verifiable() || claim.Owner.Name == "" {
			if !claim.IsCopied && claim.APIVersion == "" && claim.Owner.Kind != flux.Helm && !id.IsNamespace() {
				p.plan.cannotHold(Unheld{Manager: claim.Owner, Why: "fluxguard can pause only Flux"})
			}
			continue
		}
		m, readable, err := p.manager(ctx, claim)
		if err != nil {
			return err
		}
		switch standing := claim.Standing(id, m, readable); {
		case standing == owners.Copied:
		case claim.Owner.Kind == flux.Kustomization && p.exempt.Frees(obj, claim.Owner):
		case claim.Owner.Kind == flux.Kustomization:
			// Also where Git has dropped the object: it may come back.
			p.plan.hold(obj, Skip, depth).SkippedBy = claim.Owner
		case id.IsNamespace():
			// A lock leaves a Namespace's metadata free, so nothing is paused for its sake.
			p.plan.hold(obj, optOutOf(claim.Owner.Kind), depth)
		case standing == owners.Unverified:
			p.forbidden(claim.Owner, "you may not read it")
		case standing == owners.Gone:
			p.plan.cannotHold(Unheld{Manager: claim.Owner, Why: "it is gone, or in another cluster", MayBeGone: true})
		case standing == owners.Active:
			// Only a Kustomization can pass over one object.
			if _, err := p.pause(ctx, m, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// pause stops a manager and holds it against its own owners, if it may.
func (p *lockPlanner) pause(ctx context.Context, m *flux.Manager, depth int) (bool, error) {
	if paused, decided := p.paused[m.ID]; decided || slices.Contains(p.deliverers, m.Ref()) {
		return paused, nil
	}
	obj := p.plan.seen[m.ID]
	// Whoever recorded the lock there was allowed to.
	allowed := HeldFor(obj, p.cause).Has(Pause | RunsForExemption)
	if !allowed && !m.Deleting { // paused while it is deleted, it would orphan its objects
		var err error
		if allowed, err = p.MayPause(ctx, p.lock, m.ID); err != nil {
			return false, fmt.Errorf("checking access to %s: %w", m.ID, err)
		}
		if !allowed {
			p.forbidden(m.Ref(), "the lock's author may not patch it")
		}
	}
	p.paused[m.ID] = allowed
	if !allowed {
		return false, nil
	}
	if p.exempt.Runs.Has(m.Ref()) {
		// It resumes last, when the workloads that it must pass over have their holds.
		step := p.plan.hold(obj, RunsForExemption, 0)
		parent, _ := p.parentOf(obj)
		step.depth, step.inOrder, p.paused[m.ID] = -1, parent.Kind != flux.HelmRelease, false
		return false, nil
	}
	p.plan.hold(obj, Pause, depth)
	return true, p.holdAgainstOwners(ctx, obj, depth)
}

func (p *lockPlanner) forbidden(manager objmeta.Ref, why string) {
	p.plan.cannotHold(Unheld{Manager: manager, Why: why, LeftToWebhook: manager.Namespace == p.lock.Object.Home() && !p.lock.NoHold})
}

// upgradeIfChanged has an object's HelmRelease upgrade after the lock, if a
// rollback or an allowed user has changed the object under it.
func (p *lockPlanner) upgradeIfChanged(obj *unstructured.Unstructured) {
	edited := len(p.lock.Allow) > 0 && slices.ContainsFunc(obj.GetManagedFields(), p.isEdit)
	changed := p.lock.Rollback != "" || edited
	if !p.stored || !changed {
		return
	}
	for _, owner := range p.fluxOwners(obj) {
		id, _ := flux.ManagerID(owner)
		if step := p.plan.steps[id]; step != nil && owner.Kind == flux.HelmRelease {
			step.upgrade = true
		}
	}
}

// isEdit reports whether an entry is a write since the lock, outside metadata and status, by neither Helm nor Kubernetes.
func (p *lockPlanner) isEdit(entry metav1.ManagedFieldsEntry) bool {
	if slices.Contains([]string{"helm-controller", "kube-controller-manager", v1alpha1.FieldManager}, entry.Manager) {
		return false
	}
	predatesLock := entry.Time != nil && entry.Time.Time.Before(p.lock.At)
	if entry.FieldsV1 == nil || predatesLock {
		return false
	}
	fields := entry.FieldsV1.GetRawString()
	return strings.Contains(fields, `"f:spec"`) || strings.Contains(fields, `"f:data"`)
}

// managers returns the managers that a plan pauses or makes skip an object.
func (p *Plan) managers() []objmeta.ID {
	var ids []objmeta.ID
	add := func(ref objmeta.Ref) {
		if id, isManager := flux.ManagerID(ref); isManager && id.Namespace != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	for _, step := range p.Steps {
		if step.Switches.Has(Pause) {
			add(objmeta.IDOf(step.Object).Ref())
		}
		add(step.SkippedBy)
	}
	return ids
}
