package guard

import (
	"context"
)

// checkScale refuses a write to /scale of a locked object (Locked), or of a workload in a frozen Namespace (Frozen).
// The request shows only a Scale, which has no labels, so the locks are looked up.
func (g *Guard) checkScale(ctx context.Context, req *review) (Verdict, error) {
	if !req.isUpdate() || g.forbiddenChange(req, ScopeAll) == "" {
		return Verdict{}, nil
	}
	workload, err := g.Cluster.Object(ctx, req.ID, Cached)
	if err != nil {
		return Verdict{}, err
	}
	if lock := g.lockOn(workload); lock.appliesTo(req.User, req.now()) && lock.Scope == ScopeAll {
		return deny(CodeLocked, "%s is %s, so you cannot scale it. %s", req.ID, lock, lock.remedy()), nil
	}

	if !req.kind.Frozen {
		return Verdict{}, nil
	}
	verdict, err := g.refuseIfFrozen(ctx, req, Cached)
	if err != nil || !verdict.Denied() {
		return Verdict{}, err
	}
	// A freeze leaves a controller to scale its own, and the cache has only locked workloads.
	workload, err = g.Cluster.Object(ctx, req.ID, Live)
	if err != nil || hasController(workload) && !isByHand(req) {
		return Verdict{}, err
	}
	if workload != nil && ReadExemption(workload, g.Tools).Active(req.now()) {
		return Verdict{}, nil
	}
	return verdict, nil
}
