package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// checkGate judges a write to a source that is a gate before it, after it, or both. It refuses:
//   - moving or removing a gate, by Flux or by a user without the verb approve (GateClosed);
//   - an approval that names another user, or that Flux would erase (GateInvalid);
//   - a gate that would deploy before anyone has approved a revision (GateInvalid).
func (g *Guard) checkGate(ctx context.Context, req *review) (Verdict, error) {
	before, after := ReadGate(req.Old), ReadGate(req.New)
	if after != nil && after.Approved == "" && flux.FollowsDefault(req.New) {
		return deny(CodeGateInvalid, "%s would deploy the newest revision before anyone has approved it. To print a gate that starts closed: "+
			"kubectl fluxguard gate add %s --source KIND/NAME --dry-run=client -o yaml", req.ID, req.ID.Name), nil
	}
	change := gateChange(req, before, after)
	if change == "" {
		return Verdict{}, nil
	}
	gate := cmp.Or(before, after)
	if isFlux, err := g.isFromFlux(ctx, req); err != nil {
		return Verdict{}, err
	} else if isFlux {
		return deny(CodeGateClosed, "%s is a gate, so Flux cannot %s. Take that change back in Git, or have an approver make it in the cluster first. "+
			"To approve a revision: %s", req.ID, change, gate.ApproveCommand()), nil
	}
	user := quoteIfNeeded(req.User.Username)
	if mayApprove, err := g.Cluster.MayApprove(ctx, req.User, req.ID); err != nil {
		return Verdict{}, fmt.Errorf("checking whether %s may approve: %w", user, err)
	} else if !mayApprove {
		return deny(CodeGateClosed, "%s is a gate, and %s may not %s without the RBAC verb approve on gates.fluxguard.io. "+
			"Ask someone with the ClusterRole fluxguard-approver to run: %s", req.ID, user, change, gate.ApproveCommand()), nil
	}
	if after == nil || before != nil && before.Approved == after.Approved && before.By == after.By {
		return Verdict{}, nil
	}
	isApplied := slices.ContainsFunc(req.after.claims(), func(claim owners.Claim) bool { return claim.Verifiable() && !claim.IsCopied })
	switch {
	case after.By != req.User.Username && (after.Approved != "" || after.By != ""):
		return deny(CodeGateInvalid, "%s must have the approver's own name, %s, in the annotation %s. This command sets it: %s",
			req.ID, user, v1alpha1.ApprovedByAnnotation, gate.ApproveCommand()), nil
	case isApplied && after.Approved != "" && strings.HasPrefix(req.writer(), "kubectl"):
		return deny(CodeGateInvalid, "%s is in Git, and Flux would erase an approval that kubectl has written. Add --field-manager=fluxguard, or run: %s",
			req.ID, gate.ApproveCommand()), nil
	case utf8.RuneCountInString(after.Reason) > MaxReasonLength:
		return deny(CodeGateInvalid, "%s has an annotation %s of more than %d characters", req.ID, v1alpha1.ApprovalReasonAnnotation, MaxReasonLength), nil
	}
	return Verdict{}, nil
}

// gateChange says how a write moves or removes a gate, such as "change spec.ref.commit". It is empty for a write that anyone may make.
func gateChange(req *review, before, after *Gate) string {
	switch {
	case before == nil && (after == nil || after.Approved == "" && after.By == ""):
		return ""
	case before == nil:
		return "make it with an approval"
	case req.isDelete():
		return "delete it"
	case after == nil:
		return "remove the label " + v1alpha1.GatedLabel
	}
	changes := slices.DeleteFunc(changedFields(req.Old, req.New), func(field string) bool {
		// These say how a source is reached, and not what it deploys. A commit or a digest has one content at any address.
		name, _, _ := strings.Cut(strings.TrimPrefix(field, "spec."), ".")
		return name == "url" && before.Approved != "" || slices.Contains([]string{
			"interval", "timeout", "suspend", "secretRef", "certSecretRef", "proxySecretRef", "serviceAccountName", "provider", "verify", "insecure",
		}, name)
	})
	for _, key := range v1alpha1.GateAnnotations() {
		if req.Old.GetAnnotations()[key] != req.New.GetAnnotations()[key] {
			changes = append(changes, "the annotation "+key)
		}
	}
	return describeChanges(changes)
}

// isFromFlux also knows an account that Flux impersonates, which may have every right.
func (g *Guard) isFromFlux(ctx context.Context, req *review) (bool, error) {
	if g.isFluxController(req.User) {
		return true, nil
	}
	if !req.isDelete() {
		return slices.Contains(AppliesAfterDryRun(), req.writer()) || req.writer() == "helm-controller", nil
	}
	deleter, err := g.whoDeletes(ctx, req, Live)
	return deleter.pruner != nil && deleter.pruner.Verifiable(), err
}
