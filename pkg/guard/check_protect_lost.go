package guard

import (
	"slices"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// LabelEditors returns the field managers that remove a label only where someone has told them to.
func LabelEditors() []string {
	return []string{v1alpha1.FieldManager, "kubectl-label", "kubectl-edit", "kubectl-patch"}
}

// refuseLostProtection is the part of checkProtect for an update that would end a protection
// by accident (ProtectionWouldBeLost): a write of the whole object that leaves out fluxguard's keys.
func (g *Guard) refuseLostProtection(req *review) Verdict {
	if !req.isUpdate() {
		return Verdict{}
	}
	const remedy = "Use an apply or a patch in place of a replace, such as kubectl apply --server-side, or helm upgrade without --force."
	if protection := ReadProtection(req.Old, g.Tools); protection != nil && g.shedsProtection(req) {
		return deny(CodeProtectionWouldBeLost, "%s is %s, and %s would end the protection by leaving it out. %s %s",
			req.ID, protection, quoteIfNeeded(req.writer()), remedy, undoCommand(req.ID))
	}
	inside := protectedInside(req.Old)
	if len(inside) > 0 && req.FieldManager != v1alpha1.FieldManager && !slices.Equal(inside, protectedInside(req.New)) {
		return deny(CodeProtectionWouldBeLost, "%s contains the protected %s, and this write would remove the mark that keeps it from being deleted. %s %s",
			req.ID, objectsOf(inside), remedy, staleMarkHint)
	}
	return Verdict{}
}

// shedsProtection reports whether an update leaves out the label, and does not come from a writer that means to.
func (g *Guard) shedsProtection(req *review) bool {
	if _, isKept := req.New.GetLabels()[v1alpha1.ProtectedLabel]; isKept {
		return false
	}
	writer, setters := req.writer(), objmeta.Key{Label: v1alpha1.ProtectedLabel}.Setters(req.Old)
	if slices.Contains(LabelEditors(), writer) || slices.Contains(setters, writer) {
		return false
	}
	return g.writesWholeObjects(writer) || len(changedFields(req.Old, req.New)) > 0
}
