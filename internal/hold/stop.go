package hold

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// stopper plans the holds that keep Flux from changing an object. A lock and a freeze both need those, each on its own terms.
type stopper struct {
	*planner
	terms
	// paused is false for a manager that was to be paused, and could not be.
	paused map[objmeta.ID]bool
}

// terms are what a lock or a freeze says about its holds.
type terms struct {
	cause flux.HoldCause
	scope guard.Scope
	// mayPause reports whether the cause may newly pause a manager. Where it is nil, the cause may pause any.
	mayPause func(context.Context, objmeta.ID) (bool, error)
	// webhookCatchesUp is true if the webhook sets the holds in the cause's namespace that the client may not.
	webhookCatchesUp bool
	// isPin is true for a lock whose Kustomization keeps running, on a copy of its source.
	isPin bool
	// isRollback is true if the cause has changed its object. allowsEdits is true if some users may do that, from the time since on.
	isRollback, allowsEdits bool
	since                   time.Time
	// deliverers must run for Git to change a Freeze, and running must run for an exemption.
	deliverers, running sets.Set[objmeta.Ref]
}

func (p *planner) stopOn(t terms) *stopper {
	return &stopper{planner: p, terms: t, paused: map[objmeta.ID]bool{}}
}

// isAllowedToPause asks the terms about a manager, or about any other object that is to be held.
func (p *stopper) isAllowedToPause(ctx context.Context, id objmeta.ID) (bool, error) {
	if p.mayPause == nil {
		return true, nil
	}
	return p.mayPause(ctx, id)
}

// needsBeyond returns what a workload's Pods need, and none of some paused managers lists.
func needsBeyond(workload *unstructured.Unstructured, paused []*flux.Manager) []objmeta.ID {
	return slices.DeleteFunc(guard.Needs(workload), func(id objmeta.ID) bool {
		return slices.ContainsFunc(paused, func(m *flux.Manager) bool { return m.Inventory.Lists(id) })
	})
}

// keepNeeds keeps those needs from a Kustomization's prune.
func (p *stopper) keepNeeds(ctx context.Context, workload *unstructured.Unstructured, paused []*flux.Manager) error {
	for _, id := range needsBeyond(workload, paused) {
		needed, err := p.readOnce(ctx, p.plan, id)
		if err != nil {
			return err
		}
		if needed != nil {
			p.optOutOfPrune(needed, flux.KeepFromKustomization)
		}
	}
	return nil
}

// holdAgainstOwners plans what stops each of an object's owners from changing it: a Kustomization skips it, and others are paused.
func (p *stopper) holdAgainstOwners(ctx context.Context, obj *unstructured.Unstructured, depth int) error {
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
		case claim.Owner.Kind == flux.Kustomization:
			// Also where Git has dropped the object: it may come back.
			p.plan.hold(obj, flux.Skip, depth).SkippedBy = claim.Owner
		case id.IsNamespace():
			// A lock leaves a Namespace's metadata free, so nothing is paused for its sake.
			p.plan.hold(obj, flux.OptOutOf(claim.Owner.Kind), depth)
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
func (p *stopper) pause(ctx context.Context, m *flux.Manager, depth int) (bool, error) {
	if paused, decided := p.paused[m.ID]; decided || p.deliverers.Has(m.Ref()) {
		return paused, nil
	}
	obj := p.plan.seen[m.ID]
	p.Client.ReadAhead(ctx, p.ManagersOf(obj)...)
	// Whoever recorded the cause there was allowed to.
	allowed := HeldFor(obj, p.cause).Has(flux.Pause | flux.RunsForExemption)
	if !allowed && !m.Deleting { // paused while it is deleted, it would orphan its objects
		var err error
		if allowed, err = p.isAllowedToPause(ctx, m.ID); err != nil {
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
	if p.running.Has(m.Ref()) {
		// It resumes last, when the workloads that it must pass over have their holds.
		step := p.plan.hold(obj, flux.RunsForExemption, 0)
		parent, _ := p.parentOf(obj)
		step.depth, step.inOrder, p.paused[m.ID] = -1, parent.Kind != flux.HelmRelease, false
		return false, nil
	}
	p.plan.hold(obj, flux.Pause, depth)
	return true, p.holdAgainstOwners(ctx, obj, depth)
}

func (p *stopper) forbidden(manager objmeta.Ref, why string) {
	p.plan.cannotHold(Unheld{Manager: manager, Why: why, LeftToWebhook: manager.Namespace == p.cause.Object.Home() && p.webhookCatchesUp})
}

// upgradeIfChanged has an object's HelmRelease upgrade when its pause ends, if a
// rollback or an allowed user has changed the object meanwhile.
func (p *stopper) upgradeIfChanged(obj *unstructured.Unstructured) {
	edited := p.allowsEdits && slices.ContainsFunc(obj.GetManagedFields(), p.isEdit)
	if !p.plan.inForce || !p.isRollback && !edited {
		return
	}
	for _, owner := range p.fluxOwners(obj) {
		id, _ := flux.ManagerID(owner)
		if step := p.plan.steps[id]; step != nil && owner.Kind == flux.HelmRelease {
			step.upgrade = true
		}
	}
}

// isEdit reports whether an entry is a write since the cause began, outside metadata and status, by neither Helm nor Kubernetes.
func (p *stopper) isEdit(entry metav1.ManagedFieldsEntry) bool {
	if slices.Contains([]string{"helm-controller", "kube-controller-manager", v1alpha1.FieldManager}, entry.Manager) {
		return false
	}
	predatesCause := entry.Time != nil && entry.Time.Time.Before(p.since)
	if entry.FieldsV1 == nil || predatesCause {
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
		if step.Switches.Has(flux.Pause) {
			add(objmeta.IDOf(step.Object).Ref())
		}
		add(step.SkippedBy)
	}
	return ids
}
