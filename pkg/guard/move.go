package guard

import (
	"context"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// refuseIfMoving refuses a prune while the object may be on its way to another manager.
//
// Flux moves an object by letting the new manager relabel it before the old one prunes it.
// The owner rule refuses that relabelling, so it has to refuse the prune too. In this order:
//   - another manager has taken the object while the delete was waiting (JustTaken);
//   - a transfer has promised the object to another manager (Transferred): see move_transfer.go;
//   - another manager has the object already (ManagedByAnother): see move_heir.go;
//   - another manager was refused this object, or another of the pruner's (Contested);
//   - a peer on the same source is stalled, or is in its apply stage (MayBeMoving): see move_peers.go.
//
// The safety of data rests on none of this: see check_protectdata.go.
func (g *Guard) refuseIfMoving(ctx context.Context, req *review, deleter deleter, from Freshness) (Verdict, error) {
	pruner := deleter.pruner
	if g.Tools.ChecksMarks(pruner.Owner.Kind) && len(pruner.Marks) == 0 {
		return deny(CodeJustTaken, "%s cannot be pruned by %s: %s has just taken it. The next attempt passes over it",
			req.ID, pruner.Owner, req.before.claims()[0].Owner), nil
	}
	if verdict, err := g.refuseIfTransferred(ctx, req, pruner, from); err != nil || verdict.Denied() {
		return verdict, err
	}
	if pruner.manager == nil {
		return Verdict{}, nil
	}
	if heir := deleter.heir(req); heir != nil {
		return g.leaveToHeir(req, pruner, heir), nil
	}

	managers, err := g.Cluster.Managers(ctx, from)
	if err != nil {
		return Verdict{}, err
	}
	m := move{
		id: req.ID, pruner: pruner.manager, managers: managers, contests: g.openContests(req, managers),
		isUnguardedData: req.kind.StoresData && !g.ProtectData,
	}
	if pruner.drivesHelm() {
		return g.judgeHelmsMove(ctx, m)
	}
	if verdict := m.refuseIfContested(); verdict.Denied() {
		return verdict, nil
	}
	if verdict, err := g.refuseIfPeerIsStalled(ctx, m); err != nil || verdict.Denied() {
		return verdict, err
	}
	return m.refuseIfPeerIsApplying(), nil
}

// move is a prune that may be half of a move, with what the cluster shows about the other half.
type move struct {
	id       objmeta.ID
	pruner   *flux.Manager
	managers []*flux.Manager
	// contests are those whose claimants are still waiting.
	contests []Contest
	// isUnguardedData is true for a kind that stores data, while the protection of data is off.
	isUnguardedData bool
}

// judgeHelmsMove keeps only what is evidently moving: the contested object, and the contents of a contested Namespace that
// the release drops too. Helm never repeats a delete, so what is kept here and then not taken stays for good.
func (g *Guard) judgeHelmsMove(ctx context.Context, m move) (Verdict, error) {
	namespace := objmeta.NamespaceID(m.id.Namespace)
	m.contests = slices.DeleteFunc(m.contests, func(c Contest) bool { return c.Object != m.id.Ref() && c.Object != namespace.Ref() })
	verdict := m.refuseIfContested()
	if !verdict.Denied() || verdict.Contest != nil {
		return verdict, nil
	}
	// An upgrade deletes a Namespace before its contents.
	live, err := g.Cluster.Object(ctx, namespace, Live)
	if live == nil || !flux.HasDropped(m.pruner, live) {
		return Verdict{}, err
	}
	return verdict, nil
}

// refuseIfContested keeps everything of a pruner that a claimant is stalled on. Flux
// reports only its first error, so the claimant may want more than the contested object.
func (m move) refuseIfContested() Verdict {
	contests := slices.DeleteFunc(slices.Clone(m.contests), func(c Contest) bool { return c.Owner != m.pruner.Ref() })
	if len(contests) == 0 {
		return Verdict{}
	}
	for _, contest := range contests {
		if contest.Object != m.id.Ref() {
			continue
		}
		// By trying to prune the object, its owner has dropped it. The webhook records that, and the next claim is admitted.
		verdict := deny(CodeContested, "%s is kept for %s, which may now claim it. To finish the move at once: %s",
			m.id, contest.Claimant, transferCommand(m.id, contest.Claimant.String()))
		contest.OwnerDropped = true
		verdict.Contest = &contest
		return verdict
	}
	first := contests[0]
	contested := objmeta.ID{Kind: first.Object.Kind, Namespace: first.Object.Namespace, Name: first.Object.Name}
	return deny(CodeContested, "%s cannot be pruned while %s is stalled on %s of %s: it may be moving too. To hand that over: %s",
		m.id, first.Claimant, first.Object, m.pruner.Ref(), transferCommand(contested, first.Claimant.String()))
}

// listsNamespaceOf reports whether a manager's inventory has the Namespace that an object is in, or is.
func listsNamespaceOf(m *flux.Manager, id objmeta.ID) bool {
	return m != nil && m.Inventory.Lists(objmeta.NamespaceID(id.Home()))
}

// transferTarget returns what to transfer so that a manager leaves an object alone:
// its Namespace if the manager lists that, since the contents go with it.
func transferTarget(id objmeta.ID, m *flux.Manager) objmeta.ID {
	if listsNamespaceOf(m, id) {
		return objmeta.NamespaceID(id.Home())
	}
	return id
}

// isGenerated reports whether an object is a ConfigMap or Secret with kustomize's hash in its name.
func isGenerated(id objmeta.ID) bool {
	return kinds.Of(id.GroupKind()).Generated && regexp.MustCompile(`-[245-9bcdfghkmt]{10}$`).MatchString(id.Name)
}

// isUnusedGenerated reports whether an object is a generated ConfigMap or Secret that no workload uses any more.
func (g *Guard) isUnusedGenerated(ctx context.Context, id objmeta.ID) (bool, error) {
	if !isGenerated(id) {
		return false, nil
	}
	workloads, err := g.workloadsUnder(ctx, objmeta.NamespaceID(id.Namespace))
	return !slices.ContainsFunc(workloads, func(w *unstructured.Unstructured) bool { return slices.Contains(Needs(w), id) }), err
}
