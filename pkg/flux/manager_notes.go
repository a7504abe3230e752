package flux

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Notes is what fluxguard's own keys on a manager say.
type Notes struct {
	// Unprotected is true if the manager is labelled so that Flux may delete the data below it.
	Unprotected bool
	// Pruning is the value of v1alpha1.PruningAnnotation.
	Pruning string
	// ReapplyAfter is the manager that v1alpha1.ReapplyAfterAnnotation names.
	ReapplyAfter string
	// UnprotectedBy is the manager that v1alpha1.UnprotectedByAnnotation names.
	UnprotectedBy string
}

// readMetadata comes after readStatus, whose failure it may replace.
func (m *Manager) readMetadata(obj *unstructured.Unstructured) {
	labels, annotations := obj.GetLabels(), obj.GetAnnotations()
	m.Notes = Notes{
		Unprotected:   strings.EqualFold(labels[v1alpha1.ProtectedLabel], "false"),
		Pruning:       annotations[v1alpha1.PruningAnnotation],
		ReapplyAfter:  annotations[v1alpha1.ReapplyAfterAnnotation],
		UnprotectedBy: annotations[v1alpha1.UnprotectedByAnnotation],
	}
	m.InApplyStage = m.InApplyStage && (m.Notes.Pruning == "" || m.Notes.Pruning != m.AttemptedRevision)
	if m.ID.Kind == ResourceSet {
		m.Forces = strings.EqualFold(annotations[OperatorForceKey], "enabled")
	}
	// A manager that is being deleted does not quote a denial in its status.
	if refusal := annotations[v1alpha1.RefusedDeleteAnnotation]; refusal != "" && m.Deleting {
		m.Failure = refusal
	}
	for _, kind := range []string{Kustomization, HelmRelease, ResourceSet, FluxInstance} {
		parent := objmeta.Ref{Kind: kind, Namespace: labels[NamespaceLabel(kind)], Name: labels[NameLabel(kind)]}
		if parent.Namespace != "" && parent.Name != "" && parent != m.Ref() {
			m.Parents = append(m.Parents, parent)
		}
	}
}
