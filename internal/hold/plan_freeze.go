package hold

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// isInFreeze goes by the label, which the webhook keeps in step with the clock.
func (*Reconciler) isInFreeze(namespace *unstructured.Unstructured) bool {
	return namespace.GetLabels()[v1alpha1.FreezeLabel] == v1alpha1.FreezeActive && namespace.GetDeletionTimestamp() == nil
}

// planFreeze plans the holds of the Freezes that cover a Namespace. They may pause any manager,
// since only someone with rights in the whole cluster can write a Freeze.
func (p *planner) planFreeze(ctx context.Context, namespace *unstructured.Unstructured) error {
	t := terms{cause: ForFreeze(namespace.GetName()), scope: guard.ScopeAll, webhookCatchesUp: true}
	if p.Cache != nil {
		managers, err := p.Cache.Managers(ctx, guard.Cached)
		if err != nil {
			return err
		}
		holding := p.Cache.Freezes().Holding(namespace, p.Now())
		t.scope, t.deliverers = ScopeOf(holding), sets.New(p.Cache.Freezes().NeedRunning(managers)...)
		for _, freeze := range holding {
			if len(freeze.Allow) > 0 && freeze.Contains(p.Now()) {
				t.allowsEdits, t.since = true, freeze.LastChange(p.Now())
			}
		}
	}
	return p.stopOn(t).holdFrozen(ctx, namespace)
}

// ScopeOf returns the widest scope of some Freezes. For none it is all.
func ScopeOf(freezes guard.Freezes) guard.Scope {
	if len(freezes) == 0 || slices.ContainsFunc(freezes, func(f *guard.Freeze) bool { return f.Scope == guard.ScopeAll }) {
		return guard.ScopeAll
	}
	return guard.ScopeImages
}

// holdFrozen plans the holds of a Namespace that a Freeze or a lock has frozen. It pauses the managers that deploy
// only to frozen Namespaces, and holds the objects of the other managers one by one.
func (p *stopper) holdFrozen(ctx context.Context, namespace *unstructured.Unstructured) error {
	name := namespace.GetName()
	managers, err := p.listManagers(ctx, name)
	if err != nil {
		return err
	}
	targets, err := p.findTargets(ctx, name, managers)
	if err != nil {
		return err
	}
	exemptions, err := p.Exemptions(ctx, name)
	if err != nil {
		return err
	}
	exempt := ExemptOf(exemptions, managers, p.Now())
	p.running = exempt.Runs
	if err := p.holdAgainstOwners(ctx, namespace, 0); err != nil {
		return err
	}
	return p.holdTargets(ctx, name, exempt.subtractFrom(targets))
}

func (p *stopper) holdTargets(ctx context.Context, namespace string, targets freezeTargets) error {
	var paused []*flux.Manager
	for _, m := range targets.toPause {
		if isPaused, err := p.pause(ctx, m, 1); err != nil {
			return err
		} else if isPaused {
			paused = append(paused, m)
		}
	}
	// A Kustomization that may not be paused still skips labelled workloads.
	p.plan.Unheld = slices.DeleteFunc(p.plan.Unheld, func(u Unheld) bool { return u.Manager.Kind == flux.Kustomization })
	if err := p.skipOtherKinds(ctx, namespace, targets.toSkipOtherKinds); err != nil {
		return err
	}
	needs := sets.New[objmeta.ID]()
	for _, workload := range targets.workloads {
		needs.Insert(needsBeyond(workload.Unstructured, paused)...)
	}
	p.readAhead(ctx, p.plan, needs.UnsortedList())
	for _, workload := range targets.workloads {
		if err := p.holdWorkload(ctx, workload, paused); err != nil {
			return err
		}
	}
	return nil
}

func (p *stopper) holdWorkload(ctx context.Context, w frozenWorkload, paused []*flux.Manager) error {
	id := objmeta.IDOf(w)
	p.plan.seen[id] = w.Unstructured
	if w.mayChange {
		if !w.mayGo {
			p.optOutOfPrune(w.Unstructured, flux.KeepFromKustomization)
		}
		return p.notePausesToCome(ctx, w)
	}
	if err := p.keepNeeds(ctx, w.Unstructured, paused); err != nil {
		return err
	}
	// After an exemption its manager is paused again, and may still be applying. So a workload keeps its own hold.
	isCovered := slices.ContainsFunc(paused, func(m *flux.Manager) bool { return m.Inventory.Lists(id) })
	if !isCovered || HeldFor(w, p.cause).Has(flux.Skip) {
		if err := p.holdAgainstOwners(ctx, w.Unstructured, 0); err != nil {
			return err
		}
	}
	p.upgradeIfChanged(w.Unstructured)
	return nil
}

// notePausesToCome marks the HelmRelease of an exempt workload, to be paused again after the exemption.
// That matters up to Flux 2.7, where a HelmRelease has no inventory, and only its workloads lead to it.
func (p *stopper) notePausesToCome(ctx context.Context, w frozenWorkload) error {
	for _, owner := range w.owners {
		if owner.Kind != flux.HelmRelease || !p.running.Has(owner) {
			continue
		}
		m, _, err := p.manager(ctx, owners.Claim{Owner: owner})
		if m != nil {
			_, err = p.pause(ctx, m, 1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// skipOtherKinds has each Kustomization that is not paused pass over what it has in a Namespace besides
// workloads, as far as the webhook could lift those holds. The Kustomization is refused a change to the rest.
func (p *stopper) skipOtherKinds(ctx context.Context, namespace string, kustomizations []*flux.Manager) error {
	wanted := map[schema.GroupKind]sets.Set[objmeta.ID]{}
	for _, m := range kustomizations {
		for id := range m.Inventory.All() {
			if p.paused[m.ID] || id.Namespace != namespace || p.deliverers.Has(id.Ref()) {
				continue
			}
			if kind := kinds.Of(id.GroupKind()); !kind.Frozen && (kind.Tracked || p.Reaches != nil && p.Reaches(id.GroupKind())) {
				if wanted[id.GroupKind()] == nil {
					wanted[id.GroupKind()] = sets.New[objmeta.ID]()
				}
				wanted[id.GroupKind()].Insert(id)
			}
		}
	}
	for kind, ids := range wanted {
		if err := p.skipAll(ctx, kube.Query{Kind: kind, Namespace: namespace}, ids); err != nil {
			return err
		}
	}
	return nil
}

// skipAll takes some objects of one kind. What the client may not list or patch is left to the controller.
func (p *stopper) skipAll(ctx context.Context, query kube.Query, ids sets.Set[objmeta.ID]) error {
	if allowed, err := p.isAllowedToPause(ctx, ids.UnsortedList()[0]); !allowed || err != nil {
		return err
	}
	var objects []*unstructured.Unstructured
	err := p.Client.Each(ctx, query, func(obj *unstructured.Unstructured) {
		if ids.Has(objmeta.IDOf(obj)) {
			objects = append(objects, obj)
		}
	})
	if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("listing %s: %w", query.Kind, err)
	}
	for _, obj := range objects {
		p.plan.seen[objmeta.IDOf(obj)] = obj
		for _, owner := range p.fluxOwners(obj) {
			if owner.Kind == flux.Kustomization {
				p.plan.hold(obj, flux.Skip, 0).SkippedBy = owner
			}
		}
	}
	return nil
}
