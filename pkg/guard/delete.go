package guard

import (
	"context"
	"slices"

	"github.com/fluxguard/fluxguard/pkg/owners"
)

// ownerDelete lets only the owner delete an object of a guarded kind. A delete
// cannot be undone, so every manager is read live.
func (g *Guard) ownerDelete(ctx context.Context, req *Request) (Verdict, error) {
	pruner, others, err := g.sortClaims(ctx, req, Live)
	if err != nil {
		return Verdict{}, err
	}
	if pruner != nil {
		if verdict, err := g.keep(ctx, req, pruner, Live); err != nil || verdict.Denied() {
			return verdict, err
		}
	}
	if len(others) > 0 && pruner != nil {
		return deny("%s%s%s too, so %s may not delete it. To settle that: %s",
			req.ID, belongsTo, others[0].Owner, pruner.Owner, transferCommand(req.ID, others[0].Owner.String())), nil
	}
	if len(others) > 0 {
		return deny("%s%s%s, so %s may not delete it. Remove it through its owner. To see the evidence: kubectl fluxguard owners %s",
			req.ID, belongsTo, others[0].Owner, name(req.User.Username), req.ID.Target()), nil
	}
	if !req.ID.IsNamespace() && !owners.IsShared(req.Old) {
		return Verdict{}, nil
	}
	return g.keepInUse(ctx, req, pruner)
}

// sortClaims splits an object's claims into the one that the deleting user
// acts for, if any, and those of other owners that have not let go.
func (g *Guard) sortClaims(ctx context.Context, req *Request, from Freshness) (pruner *holder, others []*holder, err error) {
	for _, claim := range g.Tools.Claims(req.Old) {
		m, err := g.Cluster.Manager(ctx, claim, from)
		if err != nil {
			return nil, nil, err
		}
		h := holderOf(req.ID, claim, m)
		switch {
		case pruner == nil && (h != nil || m != nil && !claim.Foreign) && g.actsFor(req.User, claim, m):
			pruner = &holder{claim, m}
			if m != nil {
				pruner.Owner = m.Ref()
			}
		case h != nil && !h.letGo(req.Old):
			others = append(others, h)
		}
	}
	if named, found := owners.TransferOf(req.Old); found && pruner != nil && pruner.Owner.Names(named) {
		others = nil
	}
	return pruner, others, nil
}

// actsFor reports whether a delete may come from a claim's owner. The user is
// all that a delete reveals, and where it settles nothing the answer is yes.
func (g *Guard) actsFor(user User, claim owners.Claim, m *owners.Manager) bool {
	tool, known := g.Tools.Find(claim.Owner.Kind)
	if claim.Verifiable() {
		account := func(name string) bool { return user.Username == serviceAccountPrefix+m.ID.Namespace+":"+name }
		if m != nil && m.ServiceAccount != "" {
			// source-watcher checks access as that account, and may write as itself.
			return account(m.ServiceAccount) || tool.Kind == owners.ArtifactGenerator && user.matches(tool.Users)
		}
		return user.matches(tool.Users) || m != nil && account(g.DefaultServiceAccount)
	}

	for _, kind := range owners.ManagerKinds() {
		if flux, _ := g.Tools.Find(kind.Kind); kind.Kind != owners.Application && user.matches(flux.Users) {
			return false
		}
	}
	if !known || claim.APIVersion != "" {
		return user.isServiceAccount()
	}
	return len(tool.Users) == 0 || user.matches(tool.Users)
}

// keepInUse refuses to delete a shared object that another manager lists, or
// a Namespace that one lists or has objects in.
func (g *Guard) keepInUse(ctx context.Context, req *Request, pruner *holder) (Verdict, error) {
	managers, err := g.Cluster.Managers(ctx, Live)
	if err != nil {
		return Verdict{}, err
	}
	var going []*owners.Manager
	if pruner != nil && pruner.manager != nil {
		going = append(going, pruner.manager)
	}
	isNamespace := req.ID.IsNamespace()
	for _, m := range managers {
		if m.Deleting || isNamespace && m.ID.Namespace == req.ID.Name {
			going = append(going, m)
		}
	}
	going = withDescendants(going, managers)

	var users []string
	for _, m := range managers {
		uses := m.Inventory.Lists(req.ID) || isNamespace && m.Inventory.Fills(req.ID.Name)
		if uses && !m.Remote && !slices.ContainsFunc(going, func(other *owners.Manager) bool { return other.ID == m.ID }) {
			users = append(users, m.Ref().String())
		}
	}
	if len(users) == 0 {
		return Verdict{}, nil
	}
	slices.Sort(users)
	return deny("%s cannot be deleted: it is in use by %s. Remove it or its contents there first, or hand it over: %s",
		req.ID, some(users, ", "), transferCommand(req.ID, users[0])), nil
}

// withDescendants adds the managers that the given ones apply, at any depth.
func withDescendants(parents, managers []*owners.Manager) []*owners.Manager {
	for i := 0; i < len(parents); i++ {
		for _, m := range managers {
			if parents[i].Inventory.Lists(m.ID) && !slices.Contains(parents, m) {
				parents = append(parents, m)
			}
		}
	}
	return parents
}
