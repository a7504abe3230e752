package hold

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// RecordDrop stores a refused delete on its object, and sets the opt-out by which the manager's next attempt passes over it.
func (r *Reconciler) RecordDrop(ctx context.Context, drop flux.Drop) error {
	obj, err := r.Client.Get(ctx, drop.Object)
	if obj == nil {
		return err
	}
	if isManaged, err := r.isManagedByDropper(ctx, obj, drop); !isManaged {
		return err
	}
	obj, err = r.Client.MutateAs(ctx, obj, v1alpha1.LeftBehindFieldManager, func(obj *unstructured.Unstructured) error {
		wanted := drop
		if stored := flux.DropOf(obj); stored != nil && stored.IsOfData() {
			// Two checks judge one delete. Data is kept whatever becomes of the heir, so its record wins.
			if !drop.IsOfData() {
				return nil
			}
			if stored.By == drop.By {
				wanted.At = stored.At
			}
		}
		setDrop(obj, &wanted)
		return nil
	})
	if err == nil {
		_, err = r.syncFrom(ctx, ForDrop(drop.Object), obj, nil)
	}
	return err
}

// isManagedByDropper checks a review against the cluster. Anyone can send one, and it must not get another object labelled as left behind.
func (r *Reconciler) isManagedByDropper(ctx context.Context, obj *unstructured.Unstructured, drop flux.Drop) (bool, error) {
	if drop.With != (objmeta.ID{}) && drop.ByVersion == "" {
		return true, nil // The owner cannot be read, and the cache has shown that it owns this claim.
	}
	if owners.Claimed(r.Tools.Claims(obj), drop.By) {
		return true, nil
	}
	m, _, err := r.newPlanner(newPlan()).manager(ctx, owners.Claim{Owner: drop.By})
	return m != nil && m.Inventory.Lists(drop.Dropped()), err
}

// EndDrop removes the record from data that a manager in another cluster declares again. The holds follow.
func (r *Reconciler) EndDrop(ctx context.Context, id objmeta.ID) error {
	obj, err := r.Client.Get(ctx, id)
	if obj == nil {
		return err
	}
	return r.updateDrop(ctx, obj, &Plan{drop: flux.DropOf(obj)})
}

func setDrop(obj *unstructured.Unstructured, drop *flux.Drop) {
	for key, value := range drop.Annotations() {
		objmeta.SetAnnotation(obj, key, value)
	}
}

func (*Reconciler) isDropped(obj *unstructured.Unstructured) bool {
	return flux.DropOf(obj) != nil && obj.GetDeletionTimestamp() == nil
}

// planDrop keeps the opt-outs on an object until its manager is done with it, and for data, until a manager has adopted it.
// Then they must go, or the new owner would never prune the object.
func (p *planner) planDrop(ctx context.Context, obj *unstructured.Unstructured) error {
	if !p.plan.inForce {
		return nil
	}
	drop := flux.DropOf(obj)
	p.plan.drop = drop
	managers, err := p.managersAround(ctx, obj, drop)
	if err != nil {
		return err
	}
	var isListed, dropperLists, dropperIsAtWork, isAdopted, isTakenBack bool
	for _, m := range managers {
		// A manager that is being deleted may empty its inventory before it has finished.
		lists := m.Inventory.Lists(drop.Dropped()) || m.Ref() == drop.By && m.Deleting
		isListed, isAdopted = isListed || lists, isAdopted || drop.IsAdoptedBy(m)
		if m.Ref() == drop.By {
			dropperLists, dropperIsAtWork, isTakenBack = lists, m.Applying, drop.IsAdoptedBy(m)
		}
	}
	isAdopted = isAdopted || p.hasNewOwnerElsewhere(obj, drop, managers)
	drop.IsLeftBehind = !isListed && (drop.IsLeftBehind || !dropperIsAtWork)

	switch {
	case isTakenBack:
		p.plan.inForce = false
	case !drop.IsOfData():
		p.plan.inForce = dropperLists
	case dropperLists:
		p.plan.inForce = !guard.IsUnprotected(obj)
	default:
		p.plan.inForce = !isAdopted
	}
	p.plan.hold(obj, flux.OptOutOf(drop.By.Kind), 0)
	if drop.IsOfData() && drop.ByVersion == "" {
		p.optOutOfPrune(obj, flux.Keep) // Which of the managers in another cluster has sent the delete is a guess.
	}
	return nil
}

// managersAround returns the managers in this cluster that have dropped an object, or may have taken it.
// If one cannot be read, the plan lifts nothing.
func (p *planner) managersAround(ctx context.Context, obj *unstructured.Unstructured, drop *flux.Drop) ([]*flux.Manager, error) {
	claims := append([]owners.Claim{{Owner: drop.By}}, p.Tools.Claims(obj)...)
	if drop.With != (objmeta.ID{}) && p.Cache != nil { // The object that has the marks cannot be read.
		all, err := p.Cache.Managers(ctx, guard.Cached)
		if err != nil {
			return nil, err
		}
		for _, m := range all {
			if m.Inventory.Lists(drop.With) {
				claims = append(claims, owners.Claim{Owner: m.Ref()})
			}
		}
	}
	var managers []*flux.Manager
	for _, claim := range claims {
		if claim.IsCopied || claim.APIVersion != "" || !claim.Verifiable() || claim.Owner.Namespace == "" {
			continue
		}
		m, readable, err := p.manager(ctx, claim)
		if err != nil {
			return nil, err
		}
		p.plan.partial = p.plan.partial || !readable
		if m != nil && !m.Remote {
			managers = append(managers, m)
		}
	}
	return managers, nil
}

// hasNewOwnerElsewhere reports whether a tool without an inventory in this cluster, such as the Helm CLI, has applied an object since its drop.
func (r *Reconciler) hasNewOwnerElsewhere(obj *unstructured.Unstructured, drop *flux.Drop, managers []*flux.Manager) bool {
	return slices.ContainsFunc(r.Tools.Claims(obj), func(claim owners.Claim) bool {
		isElsewhere := !claim.IsCopied && claim.APIVersion == "" && !slices.ContainsFunc(managers, claim.Is)
		return isElsewhere && claim.Owner != drop.By && claim.LastWrite(obj).After(drop.At)
	})
}

// updateDrop sets the label of data that is left behind, or removes the whole record of a drop that has ended.
func (r *Reconciler) updateDrop(ctx context.Context, obj *unstructured.Unstructured, plan *Plan) error {
	if plan.drop == nil {
		return r.removeStrayLabel(ctx, obj)
	}
	if plan.partial {
		return nil
	}
	_, err := r.Client.MutateAs(ctx, obj, v1alpha1.LeftBehindFieldManager, func(obj *unstructured.Unstructured) error {
		if stored := flux.DropOf(obj); stored == nil || stored.By != plan.drop.By || stored.ByVersion != plan.drop.ByVersion {
			return nil // The plan is of another drop.
		}
		objmeta.SetLabel(obj, v1alpha1.LeftBehindLabel, "")
		switch {
		case !plan.inForce:
			setDrop(obj, &flux.Drop{})
		case plan.drop.IsLeftBehind:
			objmeta.SetLabel(obj, v1alpha1.LeftBehindLabel, "true")
			objmeta.SetAnnotation(obj, v1alpha1.RecreateRefusedAnnotation, "")
		}
		return nil
	})
	return err
}

// removeStrayLabel removes the label of left-behind data from an object that has no record of a drop.
// A manager that adopts data erases both, but misses a label that is set while it applies the object.
func (r *Reconciler) removeStrayLabel(ctx context.Context, obj *unstructured.Unstructured) error {
	_, err := r.Client.MutateAs(ctx, obj, v1alpha1.LeftBehindFieldManager, func(obj *unstructured.Unstructured) error {
		if obj.GetAnnotations()[v1alpha1.LeftBehindByAnnotation] == "" {
			objmeta.SetLabel(obj, v1alpha1.LeftBehindLabel, "")
		}
		return nil
	})
	return err
}
