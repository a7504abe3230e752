package guard

import (
	"context"
	"slices"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// isPeer reports whether the commit that a manager applies also starts another.
func isPeer(m, other *flux.Manager) bool {
	sameSource := m.Source != objmeta.Ref{} && m.Source == other.Source
	reconciles := !other.Deleting && !other.PausedByPerson
	return sameSource && reconciles && m.ID != other.ID
}

// DelaysPrunes reports whether a manager is in an attempt whose end may show that fluxguard has refused it something.
func DelaysPrunes(m *flux.Manager) bool { return (m.InApplyStage || m.Retrying) && !m.Paused }

// refuseIfPeerIsApplying refuses the prune of a Namespace of the pruner's, or of what is in one, while a peer is in its apply
// stage (MayBeMoving). Without fluxguard that peer might have taken them by now, and a refusal of its claim shows only when it has finished.
// A peer that is queued, or is still building, delays nothing: it would come too late without fluxguard as well.
func (m move) refuseIfPeerIsApplying() Verdict {
	// Nearly every deploy prunes a generated ConfigMap, so that alone is no reason to wait.
	mayBeMoving := m.isUnguardedData || listsNamespaceOf(m.pruner, m.id) && !isGenerated(m.id)
	for _, peer := range m.managers {
		if mayBeMoving && peer.InApplyStage && !peer.Paused && isPeer(m.pruner, peer) {
			return m.denyUntilFinished(peer)
		}
	}
	return Verdict{}
}

// denyUntilFinished also notes that the pruner is past its own apply stage, which Flux does not show.
// Two Kustomizations that both prune would otherwise wait for each other.
func (m move) denyUntilFinished(peer *flux.Manager) Verdict {
	verdict := deny(CodeMayBeMoving, "%s cannot be pruned yet: %s is applying the same source, and may take it. The prune is tried again when that has finished", m.id, peer.Ref())
	verdict.Awaits = peer.Ref()
	if m.pruner.InApplyStage {
		verdict.Note = &Note{Manager: m.pruner.ID, Key: v1alpha1.PruningAnnotation, Value: m.pruner.AttemptedRevision}
	}
	return verdict
}

// refuseIfPeerIsStalled refuses a prune while fluxguard has stalled a peer that could be the new
// owner (MayBeMoving). Without the stall, that peer might have taken the object by now. Workloads
// are kept along with the data: a Namespace that stays but is emptied is an outage that no reconcile ends.
func (g *Guard) refuseIfPeerIsStalled(ctx context.Context, m move) (Verdict, error) {
	if isEmptied, err := g.isBeingEmptied(ctx, m); err != nil || isEmptied {
		return Verdict{}, err
	}
	for _, peer := range m.managers {
		// The first test is the cheaper one, and rules out nearly every manager. It is made for each object of a prune.
		if !m.mayHideAClaim(peer) || !isPeer(m.pruner, peer) {
			continue
		}
		if m.namespaceIsWantedBy(peer) {
			return m.denyForStalled(peer, transferTarget(m.id, m.pruner)), nil
		}
		if !m.couldGoTo(peer) {
			continue
		}
		unused, err := g.isUnusedGenerated(ctx, m.id)
		switch {
		case err != nil:
			return Verdict{}, err
		case unused:
		case peer.Retrying:
			return m.denyUntilFinished(peer), nil
		default:
			return m.denyForStalled(peer, m.id), nil
		}
	}
	return Verdict{}, nil
}

// denyForStalled takes the object whose transfer would end the denial.
func (m move) denyForStalled(peer *flux.Manager, target objmeta.ID) Verdict {
	return deny(CodeMayBeMoving, "%s cannot be pruned while %s, on the same source, is stalled: it may be moving. "+
		"If it is to be deleted, fix or suspend that first. If %s moves to %[2]s: %[4]s",
		m.id, peer.Ref(), target, transferCommand(target, peer.Ref().String()))
}

// isBeingEmptied reports whether the pruned object is a manager whose objects are moving away, or applies such a manager.
// A contest shows that, and so does a transferred Namespace. It is then the objects that move, and not their manager.
// Its deletion lets them go, and its own prunes are judged in turn.
func (g *Guard) isBeingEmptied(ctx context.Context, m move) (bool, error) {
	if !flux.IsManager(m.id) {
		return false, nil
	}
	i := slices.IndexFunc(m.managers, func(other *flux.Manager) bool { return other.ID == m.id })
	if i < 0 {
		return false, nil
	}
	for _, deleted := range flux.WithDescendants([]*flux.Manager{m.managers[i]}, m.managers) {
		if slices.ContainsFunc(m.contests, func(c Contest) bool { return c.Owner == deleted.Ref() }) {
			return true, nil
		}
		if isTransferred, err := g.listsTransferredNamespace(ctx, deleted); err != nil || isTransferred {
			return isTransferred, err
		}
	}
	return false, nil
}

// listsTransferredNamespace reports whether a manager's inventory has a Namespace that a transfer has given to another manager.
func (g *Guard) listsTransferredNamespace(ctx context.Context, manager *flux.Manager) (bool, error) {
	for id := range manager.Inventory.All() {
		if !id.IsNamespace() {
			continue
		}
		namespace, err := g.Cluster.Object(ctx, id, Cached)
		if err != nil {
			return false, err
		}
		if namespace == nil {
			continue
		}
		if newOwner, found := owners.TransferOf(namespace); found && !manager.Ref().Names(newOwner) {
			return true, nil
		}
	}
	return false, nil
}

// namespaceIsWantedBy reports whether a peer is stalled on the object's Namespace. If the pruner
// owns that Namespace, a stall on any Namespace counts, because Flux reports only its first error.
func (m move) namespaceIsWantedBy(peer *flux.Manager) bool {
	namespace := objmeta.NamespaceID(m.id.Home()).Ref()
	stalledOnAny := stalledOnNamespace(peer)
	for _, contest := range m.contests {
		if contest.Claimant != peer.Ref() || contest.Object.Kind != namespace.Kind {
			continue
		}
		if contest.Object == namespace {
			return true
		}
		stalledOnAny = true
	}
	return stalledOnAny && listsNamespaceOf(m.pruner, m.id)
}

// mayHideAClaim reports whether a peer's apply ended early, so that it may want objects that it has not reached.
func (m move) mayHideAClaim(peer *flux.Manager) bool {
	hasContest := slices.ContainsFunc(m.contests, func(c Contest) bool { return c.Claimant == peer.Ref() })
	// A retry overwrites the message that would say why the last attempt failed.
	return hasContest || IsStalled(peer) || peer.Retrying
}

// couldGoTo reports whether a peer is a plausible new owner of the object.
func (m move) couldGoTo(peer *flux.Manager) bool {
	home := m.id.Home()
	deploysThere := peer.Inventory.Fills(home) || WasRefusedIn(peer, home)
	if deploysThere || m.isUnguardedData {
		return true
	}
	// This is only a guess. It is not worth keeping the pruner's dependants waiting, one of which may be the real new owner.
	mayStartThere := !peer.Inventory.Complete() || listsNamespaceOf(m.pruner, m.id)
	hasDependants := slices.ContainsFunc(m.managers, func(other *flux.Manager) bool { return slices.Contains(other.DependsOn, m.pruner.Ref()) })
	return mayStartThere && !hasDependants
}
