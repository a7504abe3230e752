package guard

import (
	"context"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// checkFreeze refuses, in a Namespace that is locked or in a window of a Freeze (Frozen):
//   - creating, changing or deleting a workload, unless a controller is healing it: see healing.go;
//   - Flux's changes to the other kinds: see check_freeze_flux.go.
//
// exceptions.go has what else passes.
func (g *Guard) checkFreeze(ctx context.Context, req *review) (Verdict, error) {
	if !req.kind.Frozen {
		return g.checkFluxInFreeze(ctx, req)
	}
	if isHealing(req) || g.frozenChange(req, ScopeAll) == "" {
		return Verdict{}, nil
	}
	verdict, err := confirmIfAdmitted(func(from Freshness) (Verdict, error) { return g.refuseIfFrozen(ctx, req, from) })
	if err != nil || !verdict.Denied() {
		return Verdict{}, err
	}
	if passes, err := g.passesFreeze(ctx, req); passes || err != nil {
		return Verdict{}, err
	}
	return verdict, nil
}

// confirmIfAdmitted judges again, live, what the cache admits. The API server sends only
// writes in a Namespace that has a label of ours, so the cache may be behind.
func confirmIfAdmitted(judge func(Freshness) (Verdict, error)) (Verdict, error) {
	if verdict, err := judge(Cached); err != nil || verdict.Denied() {
		return verdict, err
	}
	return judge(Live)
}

func (g *Guard) refuseIfFrozen(ctx context.Context, req *review, from Freshness) (Verdict, error) {
	freezes, err := g.whatFreezes(ctx, req.ID.Namespace, req.User, from, (*Freeze).Contains)
	for _, by := range freezes {
		if change := g.frozenChange(req, by.scope); change != "" {
			return deny(CodeFrozen, "%s is frozen, so you cannot %s: %s", req.ID, change, by.explain(exemptableFor(req))), nil
		}
	}
	return Verdict{}, err
}

// frozenChange is [Guard.forbiddenChange] for a workload in a frozen Namespace. With a controller, the workload could be deleted next.
func (g *Guard) frozenChange(req *review, scope Scope) string {
	if req.isUpdate() && !hasController(req.Old) && hasController(req.New) && isByHand(req) {
		return "give it a controller"
	}
	return g.forbiddenChange(req, scope)
}

// refuseNewNamespace refuses a Namespace that would be frozen at once. Its workloads would follow
// within milliseconds, before it has the label that brings them to the webhook.
func (g *Guard) refuseNewNamespace(ctx context.Context, namespace objmeta.Object, user User, exemptable objmeta.ID) (Verdict, error) {
	id := objmeta.IDOf(namespace)
	for _, by := range g.windowsOn(namespace, g.Now(), (*Freeze).Contains) {
		if by.allows(user) {
			continue
		}
		// Clients rely on the answer AlreadyExists, which comes after admission.
		if existing, err := g.Cluster.Object(ctx, objmeta.NamespaceID(id.Name), Live); existing != nil || err != nil {
			return Verdict{}, err
		}
		return deny(CodeFrozen, "%s cannot be created: %s", id, by.explain(exemptable)), nil
	}
	return Verdict{}, nil
}
