package hold

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

func wantsProtection(obj objmeta.Object) bool {
	return guard.IsProtected(obj) && obj.GetDeletionTimestamp() == nil
}

func (*Reconciler) isProtected(obj *unstructured.Unstructured) bool { return wantsProtection(obj) }

// PlanProtection works out the holds that protecting an object sets.
func (r *Reconciler) PlanProtection(ctx context.Context, obj *unstructured.Unstructured) (*Plan, error) {
	return r.planFor(ctx, ForProtection(objmeta.IDOf(obj)), obj)
}

// planProtection has Flux and Helm leave the object behind, and with it what it
// would be deleted with. Those also get a label, since the DELETE of a Namespace,
// CRD or HelmRelease shows nothing of what is inside.
func (p *planner) planProtection(ctx context.Context, obj *unstructured.Unstructured) error {
	p.optOutOfPrune(obj, flux.Keep)
	return p.markContainers(ctx, obj)
}

// markContainers adds a step for each container of a protected object.
func (p *planner) markContainers(ctx context.Context, obj *unstructured.Unstructured) error {
	containers, err := p.containersOf(obj)
	if err != nil {
		return err
	}
	for _, id := range containers {
		container, err := p.readOnce(ctx, p.plan, id)
		switch {
		case err != nil:
			return err
		case container == nil || container.GetDeletionTimestamp() != nil:
		case p.contains(container, obj):
			p.plan.hold(container, flux.ContainsProtected, 0).mark = &mark{}
			p.optOutOfPrune(container, flux.Keep)
		default:
			p.plan.awaited = append(p.plan.awaited, id.Ref()) // It may come to list the object.
		}
	}
	return nil
}

// contains confirms one of containersOf. Anyone can put a HelmRelease's labels on an object, so the HelmRelease has to agree.
func (r *Reconciler) contains(container *unstructured.Unstructured, obj objmeta.Object) bool {
	if !flux.IsManager(objmeta.IDOf(container)) {
		return true
	}
	m, id := r.Client.ReadManager(container), objmeta.IDOf(obj)
	// An inventory is written only after the install, and by Flux 2.7 not at all. Until then the release's own namespace has to do.
	mayComeToList := m.Applying || !m.Inventory.Complete()
	isInItsRelease := m.Target.Ref() == flux.ReleaseOf(obj) && (id.Namespace == "" || id.Namespace == m.Target.Namespace)
	return m.Inventory.Lists(id) || mayComeToList && isInItsRelease
}

// containersOf returns what an object may be deleted with: its Namespace, its
// CRD if there is one of that name, and its HelmRelease.
func (r *Reconciler) containersOf(obj objmeta.Object) ([]objmeta.ID, error) {
	id := objmeta.IDOf(obj)
	var containers []objmeta.ID
	if id.Namespace != "" {
		containers = append(containers, objmeta.NamespaceID(id.Namespace))
	}
	if strings.Contains(id.Group, ".") { // the group of a CRD must have a dot
		mapping, err := r.Client.Mapper.RESTMapping(id.GroupKind())
		if err != nil {
			return nil, err
		}
		crd := objmeta.CRDKind()
		containers = append(containers, objmeta.ID{Group: crd.Group, Kind: crd.Kind, Name: mapping.Resource.GroupResource().String()})
	}
	for _, owner := range r.fluxOwners(obj) {
		if release, _ := flux.ManagerID(owner); owner.Kind == flux.HelmRelease && flux.ReleaseOf(obj).Name != "" {
			containers = append(containers, release)
		}
	}
	return containers, nil
}

// MarkContainers sets the marks for an object that the client may not read, as an admission request shows it.
// That request may yet be refused, so it lifts no mark and replaces none.
func (r *Reconciler) MarkContainers(ctx context.Context, obj *unstructured.Unstructured) (*Outcome, error) {
	p, outcome := r.newPlanner(newPlan()), &Outcome{}
	p.plan.inForce, p.plan.partial = true, true
	if err := p.markContainers(ctx, obj); err != nil {
		return outcome, err
	}
	for _, step := range p.plan.Steps {
		step.mark.isUnconfirmed = true
	}
	return outcome, r.applyPlan(ctx, ForProtection(objmeta.IDOf(obj)), p.plan, nil, outcome)
}

// adoptProtection takes a share in a label that kubectl has set, which Flux
// would erase at its next reconcile.
func (r *Reconciler) adoptProtection(ctx context.Context, obj *unstructured.Unstructured, plan *Plan) error {
	if !plan.inForce || !FluxErasesProtection(obj, r.Tools) {
		return nil
	}
	return r.Client.ShareLabel(ctx, obj, v1alpha1.ProtectedLabel)
}

// FluxErasesProtection reports whether only kubectl holds an object's protection,
// and a manager that takes over kubectl's fields applies the object.
func FluxErasesProtection(obj objmeta.Object, tools owners.Tools) bool {
	isOther := func(fieldManager string) bool { return !strings.HasPrefix(fieldManager, "kubectl") }
	if slices.ContainsFunc(objmeta.Key{Label: v1alpha1.ProtectedLabel}.Setters(obj), isOther) {
		return false
	}
	return slices.ContainsFunc(tools.Claims(obj), func(claim owners.Claim) bool {
		return !claim.IsCopied && flux.OptOutOf(claim.Owner.Kind).Has(flux.KeepFromKustomization|flux.KeepFromOperator)
	})
}
