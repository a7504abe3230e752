package guard

import (
	"strings"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Protection is what an object's protection keys say.
type Protection struct {
	Object objmeta.ID `json:"object"`
	Reason string     `json:"reason,omitempty"`
	// DeclaredBy is the manager whose manifests declare the label, if any.
	DeclaredBy objmeta.Ref `json:"declaredBy,omitzero"`
}

// IsProtected reports whether an object may not be deleted. Any value but false
// protects. A copied label counts only on a volume claim, where it comes from a
// StatefulSet's template or an operator's resource, and is meant.
func IsProtected(obj objmeta.Object) bool {
	value, labelled := obj.GetLabels()[v1alpha1.ProtectedLabel]
	if !labelled || strings.EqualFold(value, "false") {
		return false
	}
	return objmeta.IDOf(obj).IsVolumeClaim() || !objmeta.Key{Label: v1alpha1.ProtectedLabel}.Copied(obj)
}

// ReadProtection returns nil for an object that is not protected.
func ReadProtection(obj objmeta.Object, tools owners.Tools) *Protection {
	if !IsProtected(obj) {
		return nil
	}
	return &Protection{
		Object:     objmeta.IDOf(obj),
		Reason:     obj.GetAnnotations()[v1alpha1.ProtectReasonAnnotation],
		DeclaredBy: declaredBy(obj, tools, objmeta.Key{Label: v1alpha1.ProtectedLabel}.Setters(obj)),
	}
}

// String returns, for example, `protected ("orders")`.
func (p *Protection) String() string {
	if p.Reason == "" {
		return "protected"
	}
	return "protected (" + quote(p.Reason) + ")"
}
