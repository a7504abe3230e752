package hold

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// freezeTargets is all that a freeze stops in one Namespace.
type freezeTargets struct {
	// toPause are the managers that [Layout.Pauses] names.
	toPause []*flux.Manager
	// toSkipOtherKinds are the Kustomizations that may change no object of any kind there.
	toSkipOtherKinds []*flux.Manager
	workloads        []frozenWorkload
}

// frozenWorkload is a workload that has no controller. Flux may neither change nor prune it, unless an exemption says so.
type frozenWorkload struct {
	*unstructured.Unstructured
	owners           []objmeta.Ref
	mayChange, mayGo bool
}

// findTargets knows nothing of exemptions. [Exempt.subtractFrom] applies those.
func (p *stopper) findTargets(ctx context.Context, namespace string, managers []*flux.Manager) (targets freezeTargets, err error) {
	if targets.toPause, err = p.findManagersToPause(ctx, namespace, managers); err != nil {
		return targets, err
	}
	for _, m := range managers {
		if p.scope != guard.ScopeImages && m.ID.Kind == flux.Kustomization && !m.Remote && m.Inventory.Fills(namespace) {
			targets.toSkipOtherKinds = append(targets.toSkipOtherKinds, m)
		}
	}
	parallel.InOrder(p.Client.InFlight(), kinds.Where(func(kind kinds.Kind) bool { return kind.Frozen }), func(kind kinds.Kind, awaitTurn func()) {
		listErr := p.Client.Each(ctx, kube.Query{Kind: kind.GroupKind(), Namespace: namespace}, func(workload *unstructured.Unstructured) {
			awaitTurn()
			if metav1.GetControllerOfNoCopy(workload) == nil {
				targets.workloads = append(targets.workloads, frozenWorkload{Unstructured: workload, owners: p.fluxOwners(workload)})
			}
		})
		// What the client may not list is left to the webhook.
		if awaitTurn(); err == nil && listErr != nil && !apierrors.IsForbidden(listErr) {
			err = fmt.Errorf("listing %s: %w", kind.Resource, listErr)
		}
	})
	return targets, err
}

// listManagers returns the managers that the client may see. It remembers those that it reads and that the freeze concerns.
func (p *stopper) listManagers(ctx context.Context, namespace string) (managers []*flux.Manager, err error) {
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
	var holdable []schema.GroupKind
	for _, name := range []string{flux.Kustomization, flux.HelmRelease, flux.ResourceSet} {
		kind, _ := flux.FindManagerKind(name)
		holdable = append(holdable, kind.GroupKind)
	}
	if err := p.eachVisible(ctx, holdable, "", namespace, visit); err != nil {
		return nil, err
	}
	return managers, nil
}

// findManagersToPause reads each candidate again, since the list may come from a cache.
func (p *stopper) findManagersToPause(ctx context.Context, namespace string, managers []*flux.Manager) (toPause []*flux.Manager, readErr error) {
	frozen := map[string]bool{namespace: true}
	layout := NewLayout(managers, func(name string) bool {
		if _, isKnown := frozen[name]; !isKnown && readErr == nil {
			frozen[name], readErr = p.holdsFluxIn(ctx, name)
		}
		return frozen[name]
	})
	isToPause := func(m *flux.Manager) bool {
		return m != nil && m.Inventory.Fills(namespace) && layout.Pauses(m, p.scope)
	}
	for _, listed := range managers {
		if !isToPause(listed) {
			continue
		}
		m, _, err := p.manager(ctx, owners.Claim{Owner: listed.Ref()})
		if err != nil {
			return nil, err
		}
		if isToPause(m) {
			toPause = append(toPause, m)
		}
	}
	return toPause, readErr
}

// holdsFluxIn reports whether a Freeze or a lock holds Flux in a Namespace. One that may not be read is left to the controller.
func (p *stopper) holdsFluxIn(ctx context.Context, name string) (bool, error) {
	namespace, err := p.Client.GetTogether(ctx, objmeta.NamespaceID(name))
	switch {
	case apierrors.IsForbidden(err) || err == nil && namespace == nil:
		return false, nil
	case err != nil:
		return false, fmt.Errorf("reading %s: %w", objmeta.NamespaceID(name), err)
	case p.isLocked(namespace):
		return true, nil
	case p.Cache != nil: // The Namespaces of one Freeze get their labels one after another.
		return len(p.Cache.Freezes().Holding(namespace, p.Now())) > 0, nil
	}
	return p.isInFreeze(namespace), nil
}
