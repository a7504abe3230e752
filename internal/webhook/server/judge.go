package server

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/webhook/controller"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/owners"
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
	a.recordLetGo(ctx, verdict)
	refused := verdict.Denied() && a.modes.Of(check.Rule()) == config.Enforce
	if refused && req.New == nil {
		a.explainUninstall(ctx, req.ID, verdict.Denial)
	}
	if !refused && check == guard.CheckProtect {
		if warning := a.syncProtection(ctx, req); warning != "" {
			verdict.Reason = cmp.Or(verdict.Reason, guard.ReasonProtectionIncomplete)
			verdict.Warnings = append(verdict.Warnings, warning)
		}
	}
	return verdict, nil
}

// explainUninstall leaves a denial on the HelmRelease whose uninstall it stops. Helm reports only that it failed.
func (a *admitter) explainUninstall(ctx context.Context, id owners.ID, denial string) {
	managers, _ := a.state.Managers(ctx, guard.Cached) // the cache does not fail
	for _, m := range managers {
		isUninstalling := m.ID.Kind == owners.HelmRelease && m.Deleting
		if isUninstalling && m.Inventory.Lists(id) {
			release := &corev1.ObjectReference{APIVersion: m.ID.Group + "/v2", Kind: m.ID.Kind, Namespace: m.ID.Namespace, Name: m.ID.Name, UID: m.UID}
			a.events.Event(release, corev1.EventTypeWarning, "DeleteRefused", denial)
		}
	}
}

func (a *admitter) recordLetGo(ctx context.Context, verdict guard.Verdict) {
	if verdict.LetGo == nil || a.modes.Of(guard.RuleOwner) != config.Enforce {
		return
	}
	// The denial stands either way, and the owner's next try records it.
	if err := controller.RecordLetGo(ctx, a.client, *verdict.LetGo); err != nil {
		a.log.Warn("recording a contest failed", "object", verdict.LetGo.Object.String(), "error", err)
	}
}
