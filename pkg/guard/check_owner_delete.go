package guard

import (
	"context"
	"slices"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// checkOwnerDelete is the part of checkOwner for a delete. In this order, it refuses:
//   - Flux's prune of the Namespace that Flux runs in (FluxNamespace);
//   - the owner's prune of an object that has moved, or may be moving: see move.go;
//   - the owner's prune of an object that a tool without an inventory owns too (ManagedByAnother);
//   - a delete by anyone but the owner (DeleteByNonOwner);
//   - the deletion of a Namespace or a shared object that another manager uses (InUse).
//
// A delete cannot be undone, so the managers that claim the object are read live.
func (g *Guard) checkOwnerDelete(ctx context.Context, req *review) (Verdict, error) {
	deleter, err := g.whoDeletes(ctx, req, Live)
	if err != nil {
		return Verdict{}, err
	}
	pruner, others := deleter.pruner, deleter.otherOwners
	if pruner != nil {
		if verdict, err := g.refuseFluxNamespace(ctx, req, pruner); err != nil || verdict.Denied() {
			return verdict, err
		}
		if verdict, err := g.refuseIfMoving(ctx, req, deleter, Live); err != nil || verdict.Denied() || verdict.Note != nil {
			return verdict, err
		}
		// A manager that can be looked up, and is not the heir, has only left its marks behind.
		others = slices.DeleteFunc(slices.Clone(others), func(other *activeClaim) bool { return other.manager != nil })
	}
	switch {
	case len(others) > 0 && pruner != nil:
		return deny(CodeManagedByAnother, "%s belongs to %s too, so %s may not delete it. To settle that: %s",
			req.ID, others[0].Owner, pruner.Owner, transferCommand(req.ID, others[0].Owner.String())), nil
	case len(others) > 0:
		return deny(CodeDeleteByNonOwner, "%s belongs to %s, so %s may not delete it. Remove it through its owner. To see the evidence: kubectl fluxguard owners %s",
			req.ID, others[0].Owner, quoteIfNeeded(req.User.Username), req.ID.Target()), nil
	case req.ID.IsNamespace() || owners.IsShared(req.Old):
		return g.refuseIfInUse(ctx, req, pruner)
	}
	return Verdict{}, nil
}

// refuseFluxNamespace keeps Flux from deleting itself. A Kustomization's targetNamespace renames
// any Namespace object, so an inventory can list Flux's own without anyone having meant that.
func (g *Guard) refuseFluxNamespace(ctx context.Context, req *review, pruner *activeClaim) (Verdict, error) {
	if !req.ID.IsNamespace() || !pruner.Verifiable() {
		return Verdict{}, nil
	}
	runsThere, err := g.fluxRunsIn(ctx, req.ID.Name, req.User)
	if err != nil || !runsThere {
		return Verdict{}, err
	}
	return deny(CodeFluxNamespace, "%s cannot be pruned by %s: Flux's own controllers run in it. To have Flux leave it behind: kubectl fluxguard protect %s",
		req.ID, pruner.Owner, req.ID.Target()), nil
}

func (g *Guard) fluxRunsIn(ctx context.Context, namespace string, user User) (bool, error) {
	if g.isFluxController(user) && user.isServiceAccountOf(namespace) {
		return true, nil
	}
	// An impersonated account does not say where the controller runs.
	for _, name := range []string{"kustomize-controller", "helm-controller", "flux-operator"} {
		controller, err := g.Cluster.Object(ctx, objmeta.ID{Group: "apps", Kind: "Deployment", Namespace: namespace, Name: name}, Live)
		if err != nil || controller != nil {
			return controller != nil, err
		}
	}
	return false, nil
}

// refuseIfInUse refuses to delete an object that another manager lists, or a Namespace that one has objects in.
func (g *Guard) refuseIfInUse(ctx context.Context, req *review, pruner *activeClaim) (Verdict, error) {
	managers, err := g.Cluster.Managers(ctx, Live)
	if err != nil {
		return Verdict{}, err
	}
	// These do not count: the pruner, managers that are or will be deleted, and the managers that those apply.
	var ignored []*flux.Manager
	if pruner != nil && pruner.manager != nil {
		ignored = append(ignored, pruner.manager)
	}
	for _, m := range managers {
		livesInside := req.ID.IsNamespace() && m.ID.Namespace == req.ID.Name
		if m.Deleting || livesInside {
			ignored = append(ignored, m)
		}
	}
	ignored = flux.WithDescendants(ignored, managers)

	var users []string
	for _, m := range managers {
		if m.Remote || slices.ContainsFunc(ignored, func(other *flux.Manager) bool { return other.ID == m.ID }) {
			continue
		}
		hasObjectsInside := req.ID.IsNamespace() && m.Inventory.Fills(req.ID.Name)
		if m.Inventory.Lists(req.ID) || hasObjectsInside {
			users = append(users, m.Ref().String())
		}
	}
	if len(users) == 0 {
		return Verdict{}, nil
	}
	slices.Sort(users)
	return deny(CodeInUse, "%s cannot be deleted: it is in use by %s. Remove it or its contents there first, or hand it over: %s",
		req.ID, firstFew(users, ", "), transferCommand(req.ID, users[0])), nil
}
