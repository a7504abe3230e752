package server

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// judge runs a check and then, unless the request is a dry-run, records what the verdict asks for.
func (a *admitter) judge(ctx context.Context, check guard.Check, r *request) (guard.Verdict, error) {
	req := r.forGuard()
	if r.SubResource == "scale" {
		kind, tracked := a.state.TrackedKind(schema.GroupResource{Group: r.Resource.Group, Resource: r.Resource.Resource})
		if !tracked {
			return guard.Verdict{}, nil
		}
		req.ID.Group, req.ID.Kind = kind.Group, kind.Kind
	}
	verdict, err := a.guard.Judge(ctx, check, req)
	if err != nil || r.DryRun {
		return verdict, err
	}

	if check == guard.CheckHold {
		verdict = a.rememberSuspend(ctx, req, verdict)
	}
	isEnforced := a.modes.Of(check.Rule()) == config.Enforce
	for deadline := time.Now().Add(peerPatience); isEnforced; {
		a.record(ctx, verdict)
		if verdict.Awaits == (objmeta.Ref{}) || !a.awaitPeer(ctx, verdict.Awaits, deadline) {
			break
		}
		again, err := a.guard.Judge(ctx, check, req)
		if err != nil {
			break // The first verdict was a denial, and the failure policy might admit.
		}
		verdict = again
	}
	refused := verdict.Denied() && isEnforced
	if refused && req.New == nil {
		a.tellDeletingManagers(ctx, check, req.ID, verdict)
	}
	if !refused && check == guard.CheckProtect {
		if warning := a.markContainers(ctx, req); warning != "" {
			verdict.Code = cmp.Or(verdict.Code, guard.CodeProtectionIncomplete)
			verdict.Warnings = append(verdict.Warnings, warning)
		}
	}
	return verdict, nil
}
