package server

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

// rememberSuspend admits a person's suspend of a held manager, once the hold's record has it. Failing that, the denial stands.
// A denial is the second choice, because Flux's CLI prints it and still exits with 0.
func (a *admitter) rememberSuspend(ctx context.Context, req *guard.Request, verdict guard.Verdict) guard.Verdict {
	if !verdict.Denied() || !guard.IsPersonsSuspend(req) {
		return verdict
	}
	if err := a.reconciler.RememberSuspend(ctx, req.ID); err != nil {
		a.log.Warn("remembering a suspend failed", "object", req.ID.String(), "error", err)
		return verdict
	}
	message := text.Line(fmt.Sprintf("%s was suspended while fluxguard held it, so it stays suspended when the hold ends. Resume it after that", req.ID))
	a.events.Event(kube.Reference(req.Old), corev1.EventTypeNormal, "StaysSuspended", message)
	return guard.Verdict{Code: guard.CodeHeld, Warnings: []string{message}}
}
