package guard

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/owners"
)

// keepForStalledPeer refuses a prune while fluxguard has stalled another manager
// on the same source. Without the stall, that one might have taken the object by
// now. Workloads stay along with the data: a Namespace that is kept but emptied
// is an outage that no reconcile ends.
func (g *Guard) keepForStalledPeer(ctx context.Context, id owners.ID, pruner *owners.Manager, managers []*owners.Manager, contests []Contest) (Verdict, error) {
	for _, peer := range managers {
		if !IsPeer(pruner, peer) || standsInTheWay(id, peer, managers, contests) {
			continue
		}
		keep := wantsNamespace(id, pruner, peer, contests)
		if !keep && mayWant(id, pruner, peer, contests) {
			garbage, err := g.isGarbage(ctx, id)
			if err != nil {
				return Verdict{}, err
			}
			keep = !garbage
		}
		if keep {
			moved, heir := movedWith(id, pruner), cmp.Or(soleDependant(pruner, managers), peer)
			return deny("%s cannot be pruned while %s, on the same source, is stalled: it may be moving. "+
				"If it is to be deleted, mend or suspend that first. If %s moves to %s: %s",
				id, peer.Ref(), moved, heir.Ref(), transferCommand(moved, heir.Ref().String())), nil
		}
	}
	return Verdict{}, nil
}

// IsPeer reports whether the commit that a manager applies also starts another.
func IsPeer(m, other *owners.Manager) bool {
	sameSource := m.Source != owners.Ref{} && m.Source == other.Source
	return sameSource && m.ID != other.ID && !other.Deleting && !other.Suspended
}

func peerOnNewRevision(m *owners.Manager, managers []*owners.Manager) *owners.Manager {
	for _, peer := range managers {
		isNew := peer.AppliedRevision == "" || peer.AppliedRevision != peer.AttemptedRevision
		if IsPeer(m, peer) && peer.ID.Kind == owners.Kustomization && peer.Applying && !peer.Paused && isNew {
			return peer
		}
	}
	return nil
}

// standsInTheWay reports whether an object is the manager that a peer is stalled on, or
// applies that manager. Its deletion ends the stall, and its own prunes are judged in turn.
func standsInTheWay(id owners.ID, peer *owners.Manager, managers []*owners.Manager, contests []Contest) bool {
	i := slices.IndexFunc(managers, func(m *owners.Manager) bool { return m.ID == id })
	if i < 0 {
		return false
	}
	for _, m := range withDescendants([]*owners.Manager{managers[i]}, managers) {
		if slices.ContainsFunc(contests, func(c Contest) bool { return c.Claimant == peer.Ref() && c.Owner == m.Ref() }) {
			return true
		}
	}
	return false
}

// wantsNamespace reports whether a peer is stalled on the object's Namespace or,
// as only its first error shows, on any while the object is in the pruner's own.
func wantsNamespace(id owners.ID, pruner, peer *owners.Manager, contests []Contest) bool {
	home := owners.NamespaceID(id.Namespace)
	ownsHome := pruner.Inventory.Lists(home)
	for _, contest := range contests {
		if contest.Claimant != peer.Ref() || contest.Object.Kind != home.Kind {
			continue
		}
		if ownsHome || contest.Object == home.Ref() {
			return true
		}
	}
	return ownsHome && stalledOnNamespace(peer)
}

// mayWant reports whether a peer is stalled in a way that hides what it wants,
// and could be where the object is going.
func mayWant(id owners.ID, pruner, peer *owners.Manager, contests []Contest) bool {
	claims := slices.ContainsFunc(contests, func(c Contest) bool { return c.Claimant == peer.Ref() })
	// Two releases that were refused a deletion would wait for each other.
	refused := IsStalled(peer) && !WasRefusedDeletion(peer)
	// A retry overwrites the message that would say why the last try failed.
	if !claims && !refused && !peer.Retrying {
		return false
	}
	if HoldsData(id) {
		return true
	}
	if pruner.ID.Kind == owners.HelmRelease {
		return false // the refusal would fail an upgrade that is already applied
	}
	ownsHome := pruner.Inventory.Lists(owners.NamespaceID(id.Namespace))
	return ownsHome || peer.Inventory.Fills(id.Namespace) || !peer.Inventory.Complete()
}

// isGarbage finds a generated ConfigMap or Secret that no workload uses any more.
func (g *Guard) isGarbage(ctx context.Context, id owners.ID) (bool, error) {
	if !isGenerated(id) {
		return false, nil
	}
	workloads, err := g.workloadsUnder(ctx, owners.NamespaceID(id.Namespace))
	return !slices.ContainsFunc(workloads, func(w *unstructured.Unstructured) bool { return slices.Contains(Needs(w), id) }), err
}

// soleDependant returns the one manager that depends on m, or nil. It cannot
// start while m's prune is refused, so it has no way to show what it wants.
func soleDependant(m *owners.Manager, managers []*owners.Manager) *owners.Manager {
	var found *owners.Manager
	for _, other := range managers {
		if !slices.Contains(other.DependsOn, m.Ref()) {
			continue
		}
		if found != nil {
			return nil
		}
		found = other
	}
	return found
}
