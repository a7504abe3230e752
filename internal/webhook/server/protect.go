package server

import (
	"context"
	"fmt"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

// markContainers follows a protection that a request sets, if no watch shows the object: the webhook may not read Secrets
// or most custom resources. It cannot confirm that such a protection has ended, so it lifts no mark. It returns a warning for the client, or "".
func (a *admitter) markContainers(ctx context.Context, req *guard.Request) string {
	wasProtected := req.Old != nil && guard.IsProtected(req.Old)
	isProtected := req.New != nil && guard.IsProtected(req.New)
	byPlugin := req.FieldManager == v1alpha1.FieldManager
	if wasProtected == isProtected || a.reconciler.Reaches(req.ID.GroupKind()) || wasProtected && (byPlugin || req.New == nil) {
		return ""
	}
	if wasProtected {
		return text.Line(fmt.Sprintf("What contains %s still cannot be deleted. To finish: kubectl fluxguard protect %s --undo", req.ID, req.ID.Target()))
	}
	command := "kubectl fluxguard protect " + req.ID.Target()
	outcome, err := a.reconciler.MarkContainers(ctx, req.New)
	if err != nil || len(outcome.Forbidden) > 0 {
		a.log.Warn("marking what contains a protected object failed", "object", req.ID.String(), "forbidden", outcome.Forbidden, "error", err)
		return text.Line(fmt.Sprintf("fluxguard could not mark what contains %s, so that can still be deleted. To finish: %s", req.ID, command))
	}
	if !byPlugin && hold.FluxErasesProtection(req.New, a.guard.Tools) {
		return text.Line(fmt.Sprintf("Flux erases a label that kubectl has set. To protect %s for good: %s", req.ID, command))
	}
	return ""
}
