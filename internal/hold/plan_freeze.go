package hold

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
func isInFreeze(namespace *unstructured.Unstructured) bool {
	return namespace.GetLabels()[v1alpha1.FreezeLabel] == v1alpha1.FreezeActive && namespace.GetDeletionTimestamp() == nil
}

// planFreeze plans the holds of the Freezes of a Namespace, which are those of a lock on it.
func (r *Reconciler) planFreeze(ctx context.Context, namespace *unstructured.Unstructured) (*Plan, error) {
	// Only someone with rights in the whole cluster can write a Freeze.
	unconfined := *r
	unconfined.MayPause = func(context.Context, *guard.Lock, objmeta.ID) (bool, error) { return true, nil }
	lock := &guard.Lock{Object: objmeta.IDOf(namespace), Scope: guard.ScopeAll}
	if r.Cache != nil {
		holding := r.Cache.Freezes().Holding(namespace, r.Now())
		lock.Scope = ScopeOf(holding)
		for _, freeze := range holding { // What an allowed user edits in a release makes that upgrade afterwards.
			if len(freeze.Allow) > 0 && freeze.Contains(r.Now()) {
				lock.Allow, lock.At = freeze.Allow, freeze.LastChange(r.Now())
			}
		}
	}
	plan, err := unconfined.planLock(ctx, ForFreeze(namespace.GetName()), namespace, lock, isInFreeze(namespace))
	plan.inForce, plan.inOrder = isInFreeze(namespace), true
	return plan, err
}

// ScopeOf returns the widest scope of some Freezes. For none it is all.
func ScopeOf(freezes guard.Freezes) guard.Scope {
	if len(freezes) == 0 || slices.ContainsFunc(freezes, func(f *guard.Freeze) bool { return f.Scope == guard.ScopeAll }) {
		return guard.ScopeAll
	}
	return guard.ScopeImages
}

// namespace plans a freeze: it suspends the managers that deploy only to frozen
// Namespaces, and holds the objects of the others one by one.
func (p *lockPlanner) namespace(ctx context.Context, namespace *unstructured.Unstructured) error {
	name := namespace.GetName()
	managers, err := p.listManagers(ctx, name)
	if err != nil {
		return err
	}
	exemptions, err := p.Exemptions(ctx, name)
	if err != nil {
		return err
	}
	if err := p.holdAgainstOwners(ctx, namespace, 0); err != nil {
		return err
	}
	p.exempt = ExemptOf(exemptions, managers, p.Now())
	if p.Cache != nil && p.cause.Kind == flux.ForFreeze {
		p.deliverers = p.Cache.Freezes().NeedRunning(managers)
	}
	suspended, err := p.pauseLocalManagers(ctx, name, managers)
	if err != nil {
		return err
	}
	if p.lock.Scope != guard.ScopeImages {
		if err := p.skipOtherKinds(ctx, name, managers); err != nil {
			return err
		}
	}
	for _, kind := range kinds.Where(func(kind kinds.Kind) bool { return kind.Frozen }) {
		workloads, err := p.Client.List(ctx, kube.Query{Kind: kind.GroupKind(), Namespace: name})
		if apierrors.IsForbidden(err) {
			continue // left to the controller
		}
		if err != nil {
			return fmt.Errorf("listing %s: %w", kind.Resource, err)
		}
		for _, workload := range workloads {
			if metav1.GetControllerOfNoCopy(workload) != nil {
				continue
			}
			if err := p.workload(ctx, workload, suspended); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *lockPlanner) workload(ctx context.Context, workload *unstructured.Unstructured, suspended []*flux.Manager) error {
	id, ownerRefs := objmeta.IDOf(workload), p.fluxOwners(workload)
	p.plan.seen[id] = workload
	switch {
	case slices.ContainsFunc(ownerRefs, func(owner objmeta.Ref) bool { return p.exempt.freesAll(owner) }):
	case p.exempt.objects.Has(id):
		p.optOutOfPrune(workload, keepKustomize) // Its exemption does not cover its deletion.
	default:
		if err := p.keepNeeds(ctx, workload, suspended); err != nil {
			return err
		}
	}
	// After an exemption its manager is paused again, and may still be applying. So a workload keeps its own hold.
	isCovered := slices.ContainsFunc(suspended, func(m *flux.Manager) bool { return m.Inventory.Lists(id) })
	if !isCovered || HeldFor(workload, p.cause).Has(Skip) {
		if err := p.holdAgainstOwners(ctx, workload, 0); err != nil {
			return err
		}
	}
	p.upgradeIfChanged(workload)
	return nil
}

// listManagers returns the managers that the client may see. It remembers those that it reads and that the freeze concerns.
func (p *lockPlanner) listManagers(ctx context.Context, namespace string) (managers []*flux.Manager, err error) {
	if p.Cache != nil {
		return p.Cache.Managers(ctx, guard.Cached)
	}
	visit := func(obj *unstructured.Unstructured) {
		m := flux.ReadManager(obj)
		managers = append(managers, m)
		if m.Inventory.Fills(namespace) || HeldFor(obj, p.cause) != 0 {
			p.remember(obj)
		}
	}
	for _, name := range []string{flux.Kustomization, flux.HelmRelease, flux.ResourceSet} {
		kind, _ := flux.FindManagerKind(name)
		if err := p.eachVisible(ctx, kube.Query{Kind: kind.GroupKind}, namespace, visit); err != nil {
			return nil, err
		}
	}
	return managers, nil
}

// eachVisible lists in all namespaces, or failing that in one. What is forbidden there too is left to the controller.
func (r *Reconciler) eachVisible(ctx context.Context, query kube.Query, namespace string, visit func(*unstructured.Unstructured)) error {
	err := r.Client.Each(ctx, query, visit)
	if apierrors.IsForbidden(err) {
		query.Namespace = namespace
		err = r.Client.Each(ctx, query, visit)
	}
	if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("listing %s: %w", query.Kind, err)
	}
	return nil
}

func (p *lockPlanner) pauseLocalManagers(ctx context.Context, namespace string, managers []*flux.Manager) ([]*flux.Manager, error) {
	var readErr error
	frozen := map[string]bool{namespace: true}
	layout := NewLayout(managers, func(name string) bool {
		if _, isKnown := frozen[name]; !isKnown && readErr == nil {
			frozen[name], readErr = p.holdsFluxIn(ctx, name)
		}
		return frozen[name]
	})
	isPaused := func(m *flux.Manager) bool {
		if !m.Inventory.Fills(namespace) || m.ID.Kind == flux.HelmRelease && guard.AppliesAny(m, p.exempt.Runs.UnsortedList()) {
			return false
		}
		return layout.Pauses(m, p.lock.Scope)
	}
	var local []*flux.Manager
	for _, listed := range managers {
		if !isPaused(listed) {
			continue
		}
		m, _, err := p.manager(ctx, owners.Claim{Owner: listed.Ref()})
		if err != nil {
			return nil, err
		}
		if m != nil && isPaused(m) {
			local = append(local, m)
		}
	}
	if readErr != nil {
		return nil, readErr
	}

	var suspended []*flux.Manager
	for _, m := range local {
		paused, err := p.pause(ctx, m, 1)
		if err != nil {
			return nil, err
		}
		if paused {
			suspended = append(suspended, m)
		}
	}
	// A Kustomization that may not be suspended still skips labelled workloads.
	p.plan.Unheld = slices.DeleteFunc(p.plan.Unheld, func(u Unheld) bool { return u.Manager.Kind == flux.Kustomization })
	return suspended, nil
}

// holdsFluxIn reports whether a Freeze or a lock holds Flux in a Namespace. One that may not be read is left to the controller.
func (p *lockPlanner) holdsFluxIn(ctx context.Context, name string) (bool, error) {
	namespace, err := p.Client.GetTogether(ctx, objmeta.NamespaceID(name))
	switch {
	case apierrors.IsForbidden(err) || err == nil && namespace == nil:
		return false, nil
	case err != nil:
		return false, fmt.Errorf("reading %s: %w", objmeta.NamespaceID(name), err)
	case p.wantsHolds(namespace, guard.ReadLock(namespace, p.Tools)):
		return true, nil
	case p.Cache != nil: // The Namespaces of one Freeze get their labels one after another.
		return len(p.Cache.Freezes().Holding(namespace, p.Now())) > 0, nil
	}
	return isInFreeze(namespace), nil
}

// skipOtherKinds has each Kustomization that keeps running pass over what it has in a Namespace besides
// workloads, as far as the webhook could lift those holds. It is refused a change to the rest.
func (p *lockPlanner) skipOtherKinds(ctx context.Context, namespace string, managers []*flux.Manager) error {
	wanted := map[schema.GroupKind]sets.Set[objmeta.ID]{}
	for _, m := range managers {
		if m.ID.Kind != flux.Kustomization || m.Remote || !m.Inventory.Fills(namespace) || p.paused[m.ID] || p.exempt.Runs.Has(m.Ref()) {
			continue
		}
		for id := range m.Inventory.All() {
			if id.Namespace != namespace || slices.Contains(p.deliverers, id.Ref()) {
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

// skipAll takes some objects of one kind. What the lock's author may not list or patch is left to the controller.
func (p *lockPlanner) skipAll(ctx context.Context, query kube.Query, ids sets.Set[objmeta.ID]) error {
	if allowed, err := p.MayPause(ctx, p.lock, ids.UnsortedList()[0]); !allowed || err != nil {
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
				p.plan.hold(obj, Skip, 0).SkippedBy = owner
			}
		}
	}
	return nil
}
