package guard

import (
	"context"

	"github.com/fluxguard/fluxguard/pkg/flux"
)

// checkPrune judges a delete by one of Flux's managers. Where the kind has one owner, as a
// Namespace has, checkOwnerDelete does that instead. It refuses:
//   - the prune of an object that has moved, or may be moving, to another manager: see move.go;
//   - a late prune for a manager that is gone: see deleter_gone.go;
//   - the prune of a HelmRelease whose uninstall would take the release from another (ReleaseShared).
func (g *Guard) checkPrune(ctx context.Context, req *review) (Verdict, error) {
	if !req.isDelete() {
		return Verdict{}, nil
	}
	from := Cached
	if req.kind.StoresData {
		from = Live
	}
	deleter, err := g.whoDeletes(ctx, req, from)
	if err != nil {
		return Verdict{}, err
	}
	pruner := deleter.pruner
	if pruner == nil {
		return g.refuseIfSenderIsGone(ctx, req, deleter, flux.NoData)
	}
	if pruner.manager == nil || !pruner.Verifiable() || pruner.deletesAsHook(req) {
		return Verdict{}, nil
	}
	if verdict, err := g.refuseIfMoving(ctx, req, deleter, from); err != nil || verdict.Denied() || verdict.Note != nil {
		return verdict, err
	}
	return g.refuseIfReleaseIsShared(ctx, req)
}

// refuseIfReleaseIsShared covers a HelmRelease that is renamed, and keeps its releaseName.
func (g *Guard) refuseIfReleaseIsShared(ctx context.Context, req *review) (Verdict, error) {
	if !isHelmRelease(req.ID) {
		return Verdict{}, nil
	}
	pruned := flux.ReadManager(req.Old)
	if !pruned.Cascades || pruned.Release.Name == "" {
		return Verdict{}, nil
	}
	// Live, because a rename creates the other a moment before this prune.
	managers, err := g.Cluster.Managers(ctx, Live)
	for _, other := range managers {
		if other.SharesRelease(pruned) && !other.Deleting {
			return deny(CodeReleaseShared, "%s cannot be pruned: that would uninstall %s, which %s asks for too. To leave the release to that: %s",
				req.ID, pruned.Release, other.Ref(), suspendCommand(pruned)), nil
		}
	}
	return Verdict{}, err
}
