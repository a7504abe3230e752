package protect

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// edit protects an object. Without a reason it keeps the one that is there.
func edit(reason string, tools owners.Tools) kube.Edit {
	return func(obj *unstructured.Unstructured) error {
		if obj.GetDeletionTimestamp() != nil {
			return fmt.Errorf("it has been terminating since %s, and that cannot be called off", obj.GetDeletionTimestamp().UTC())
		}
		if declarer := optedOutBy(obj, tools); declarer != (objmeta.Ref{}) {
			return fmt.Errorf("the manifests of %s label it %s=false: change it there", declarer, v1alpha1.ProtectedLabel)
		}
		if reason != "" {
			objmeta.SetAnnotation(obj, v1alpha1.ProtectReasonAnnotation, reason)
		}
		protection := guard.ReadProtection(obj, tools)
		isOurs := slices.Contains(objmeta.Key{Label: v1alpha1.ProtectedLabel}.Setters(obj), v1alpha1.FieldManager)
		switch {
		case protection != nil && isOurs:
		case protection != nil && protection.DeclaredBy != (objmeta.Ref{}):
		case obj.GetLabels()[v1alpha1.ProtectedLabel] == "true":
			// Only a new spelling takes the label from a writer that Flux erases, or that copied it.
			objmeta.SetLabel(obj, v1alpha1.ProtectedLabel, "True")
		default:
			objmeta.SetLabel(obj, v1alpha1.ProtectedLabel, "true")
		}
		return nil
	}
}

// optedOutBy returns the manager whose manifests say false, and which would put that back.
func optedOutBy(obj *unstructured.Unstructured, tools owners.Tools) objmeta.Ref {
	if _, labelled := obj.GetLabels()[v1alpha1.ProtectedLabel]; !labelled || guard.IsProtected(obj) {
		return objmeta.Ref{}
	}
	protected := obj.DeepCopy()
	objmeta.SetLabel(protected, v1alpha1.ProtectedLabel, "true")
	if protection := guard.ReadProtection(protected, tools); protection != nil {
		return protection.DeclaredBy
	}
	return objmeta.Ref{}
}

// undoEdit lifts a protection. With optOut it also takes the object out of the protection of data.
func undoEdit(optOut bool) kube.Edit {
	return func(obj *unstructured.Unstructured) error {
		objmeta.SetAnnotation(obj, v1alpha1.ProtectReasonAnnotation, "")
		if !guard.IsUnprotected(obj) {
			objmeta.SetLabel(obj, v1alpha1.ProtectedLabel, "")
		}
		if optOut {
			objmeta.SetLabel(obj, v1alpha1.ProtectedLabel, "false")
		}
		return nil
	}
}
