package guard

import (
	"context"
	"slices"

	"github.com/fluxguard/fluxguard/pkg/owners"
)

// prune makes sure that a move loses nothing. Flux moves an object by letting
// the new manager relabel it before the old one prunes it. A denial stops the
// relabelling, so it has to stop the pruning too.
func (g *Guard) prune(ctx context.Context, req *Request) (Verdict, error) {
	if req.Old == nil || req.New != nil || req.Old.GetAnnotations()["helm.sh/hook"] != "" {
		return Verdict{}, nil
	}
	from := Freshness(holdsData(req.ID))
	pruner, others, err := g.sortClaims(ctx, req, from)
	if err != nil || pruner == nil || pruner.manager == nil {
		return Verdict{}, err
	}
	if verdict, err := g.keep(ctx, req, pruner, from); err != nil || verdict.Denied() {
		return verdict, err
	}
	// After a move to another tool the old marks stay, and the prune still matches.
	for _, other := range others {
		if other.manager != nil && other.manager.Inventory.Lists(req.ID) {
			return deny("%s cannot be pruned by %s: %s manages it too. To settle that: %s",
				req.ID, pruner.Owner, other.Owner, transferCommand(req.ID, other.Owner.String())), nil
		}
	}
	return Verdict{}, nil
}

// holdsData finds the kinds whose deletion no reconcile can undo.
func holdsData(id owners.ID) bool {
	return id.IsNamespace() || id.Group == "" && id.Kind == "PersistentVolumeClaim"
}

// keep refuses a prune while the object may be on its way to another manager.
func (g *Guard) keep(ctx context.Context, req *Request, pruner *holder, from Freshness) (Verdict, error) {
	if verdict, err := g.keepTransferred(ctx, req, pruner, from); err != nil || verdict.Denied() || pruner.manager == nil {
		return verdict, err
	}
	if g.AwaitPeers != nil && holdsData(req.ID) && !pruner.manager.Deleting {
		g.AwaitPeers(ctx, pruner.manager)
	}
	managers, err := g.Cluster.Managers(ctx, from)
	if err != nil {
		return Verdict{}, err
	}
	contests := g.openContests(req, managers)

	// Flux reports only its first error, so the pruner may be about to lose
	// more than the contested object: it keeps everything.
	against := slices.DeleteFunc(slices.Clone(contests), func(c Contest) bool { return c.Owner != pruner.Owner })
	if i := slices.IndexFunc(against, func(c Contest) bool { return c.Object == req.ID.Ref() }); i >= 0 {
		contest := against[i]
		verdict := deny("%s%s%s, which may now claim it. This clears once that is Ready: kubectl fluxguard owners %s",
			req.ID, keptFor, contest.Claimant, req.ID.Target())
		contest.LetGo = true
		verdict.LetGo = &contest
		return verdict, nil
	}
	if len(against) > 0 {
		return deny("%s cannot be pruned while %s is stalled on %s of %s: it may be moving too. To see the contest: kubectl fluxguard conflicts -A",
			req.ID, against[0].Claimant, against[0].Object, pruner.Owner), nil
	}

	if peer := stalledPeer(req.ID, pruner.manager, managers, contests); peer != nil {
		return deny("%s cannot be pruned while %s, on the same source, is stalled: it may be moving there. To see why: kubectl describe %s",
			req.ID, peer.Ref(), peer.ID.Target()), nil
	}
	return Verdict{}, nil
}

// openContests returns the contests whose claimants are still waiting.
func (g *Guard) openContests(req *Request, managers []*owners.Manager) []Contest {
	recorded := g.Cluster.Contests()
	if contest, found := RecordedContest(req.Old); found {
		recorded = append(recorded, contest)
	}
	var open []Contest
	for _, m := range managers {
		if m.Deleting || m.Ready {
			continue
		}
		open = append(open, ContestsOf(m)...)
		for _, contest := range recorded {
			if contest.Claimant == m.Ref() {
				open = append(open, contest)
			}
		}
	}
	return open
}

// stalledPeer covers the stalls that name another owner, or none. It keeps what
// holds data, and the contents of a Namespace that the peer may want: the one
// it is stalled on, or, as only its first error shows, any of the pruner's.
func stalledPeer(id owners.ID, pruner *owners.Manager, managers []*owners.Manager, contests []Contest) *owners.Manager {
	home := owners.NamespaceID(id.Namespace)
	ownsHome := pruner.Inventory.Lists(home)
	for _, m := range managers {
		if m.ID == pruner.ID || m.Deleting || m.Source != pruner.Source || m.Source == (owners.Ref{}) {
			continue
		}
		wanted := func(c Contest) bool {
			return c.Claimant == m.Ref() && (holdsData(id) || c.Object == home.Ref() || ownsHome && c.Object.Kind == home.Kind)
		}
		// A retry overwrites the message that would say why the last try failed.
		if slices.ContainsFunc(contests, wanted) || holdsData(id) && (IsStalled(m) || m.Retrying) || ownsHome && stalledOnNamespace(m) {
			return m
		}
	}
	return nil
}
