package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// checkProtect refuses:
//   - the deletion of a protected object (Protected);
//   - the deletion of its Namespace, its CRD or its HelmRelease (ContainsProtected);
//   - a change to either kind of HelmRelease that makes helm-controller uninstall the release (the same reasons);
//   - a write that would drop a protection, or the mark of one, by accident: see check_protect_lost.go;
//   - a new value of the label that is neither true nor false (ProtectionInvalid).
func (g *Guard) checkProtect(_ context.Context, req *review) (Verdict, error) {
	if problem := validateProtection(req); problem != nil {
		return deny(CodeProtectionInvalid, "%s cannot be protected: %v", req.ID, problem), nil
	}
	deletion := describeDeletion(req)
	if deletion == "" {
		return g.refuseLostProtection(req), nil
	}
	if protection := ReadProtection(req.Old, g.Tools); protection != nil {
		return deny(CodeProtected, "%s is %s, so you cannot %s.%s %s", req.ID, protection, deletion, leaveBehindHint(req), undoCommand(req.ID)), nil
	}
	if inside := protectedInside(req.Old); len(inside) > 0 {
		return deny(CodeContainsProtected, "%s contains the protected %s, so you cannot %s. %s. %s",
			req.ID, objectsOf(inside), deletion, undoCommand(inside[0].Object), staleMarkHint), nil
	}
	return Verdict{}, nil
}

const staleMarkHint = "If that protection has ended already: kubectl fluxguard check --lift-stale-holds"

// protectedInside returns the protections that have marked a Namespace, CRD or HelmRelease: one for each kind that is protected in it.
// A DELETE shows nothing of what is inside, so a hold has put them on the object beforehand.
func protectedInside(obj *unstructured.Unstructured) []flux.HoldCause {
	id := objmeta.IDOf(obj)
	isContainer := id.IsNamespace() || id.GroupKind() == objmeta.CRDKind() || isHelmRelease(id)
	if !isContainer || obj.GetLabels()[v1alpha1.ContainsProtectedLabel] != "true" {
		return nil
	}
	holds, _ := flux.HoldsOf(obj) // an error is about the pause, not this switch
	return flux.CausesOf(holds.ContainsProtected)
}

func undoCommand(id objmeta.ID) string {
	return fmt.Sprintf("If %s is to be deleted: kubectl fluxguard protect %s --undo", id, id.Target())
}

// leaveBehindHint is for Flux's prune of an object without a prune opt-out. The webhook
// cannot set one on a kind that it does not track, and the plugin can.
func leaveBehindHint(req *review) string {
	ownedByFlux := slices.ContainsFunc(req.before.claims(), func(c owners.Claim) bool { return c.Verifiable() && !c.IsCopied })
	hasOptOut := req.Old.GetLabels()[v1alpha1.KeptLabel] != ""
	if !ownedByFlux || hasOptOut || !req.User.isServiceAccount() {
		return ""
	}
	return " To have Flux leave it behind: kubectl fluxguard protect " + req.ID.Target() + "."
}

// validateProtection checks the label's value if the write sets or changes it.
func validateProtection(req *review) error {
	if req.isDelete() {
		return nil
	}
	value, labelled := req.New.GetLabels()[v1alpha1.ProtectedLabel]
	if !labelled || strings.EqualFold(value, "true") || strings.EqualFold(value, "false") {
		return nil
	}
	if req.isUpdate() {
		if before, wasLabelled := req.Old.GetLabels()[v1alpha1.ProtectedLabel]; wasLabelled && before == value {
			return nil
		}
	}
	return fmt.Errorf("label %s is %s, and must be true or false", v1alpha1.ProtectedLabel, quote(value))
}

// describeDeletion says how a write deletes its object, or uninstalls a HelmRelease's release.
// It is empty for any other write.
func describeDeletion(req *review) string {
	switch {
	case req.isDelete():
		return "delete it"
	case req.isCreate() || !isHelmRelease(req.ID):
		return ""
	}
	if change := flux.Uninstalls(flux.Release{Object: req.Old}, flux.Release{Object: req.New}); change != flux.NoUninstall {
		return string(change) + ", which uninstalls it"
	}
	return ""
}
