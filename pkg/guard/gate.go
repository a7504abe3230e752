package guard

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Gate is a source that moves only by approval.
type Gate struct {
	Object objmeta.ID `json:"object"`
	// Follows is the source that shows what is waiting. Its name is empty if the gate names none.
	Follows objmeta.ID `json:"follows"`
	// Approved is the revision that the gate is at. It is empty until someone has opened the gate.
	Approved string    `json:"approved,omitempty"`
	By       string    `json:"by,omitempty"`
	At       time.Time `json:"at,omitzero"`
	Reason   string    `json:"reason,omitempty"`
}

// ReadGate returns nil for an object that is no gate, or is nil.
func ReadGate(obj *unstructured.Unstructured) *Gate {
	if obj == nil || obj.GetLabels()[v1alpha1.GatedLabel] != "true" || !slices.Contains(flux.HoldableKinds(), objmeta.IDOf(obj).GroupKind()) {
		return nil
	}
	annotations := obj.GetAnnotations()
	gate := &Gate{
		Object: objmeta.IDOf(obj), Follows: objmeta.IDOf(obj), Approved: flux.HeldRevision(obj),
		By: annotations[v1alpha1.ApprovedByAnnotation], Reason: annotations[v1alpha1.ApprovalReasonAnnotation],
	}
	gate.Follows.Name = annotations[v1alpha1.FollowsAnnotation]
	gate.At, _ = time.Parse(time.RFC3339, annotations[v1alpha1.ApprovedAtAnnotation]) // It is zero without an approval.
	return gate
}

// KeepsOut reports whether a revision of the followed source waits at the gate.
func (g *Gate) KeepsOut(revision string) bool {
	return revision != "" && !flux.IsSameRevision(g.Approved, revision)
}

// ApproveCommand returns the command that shows what is waiting, and asks.
func (g *Gate) ApproveCommand() string { return "kubectl fluxguard approve " + g.Object.Target() }
