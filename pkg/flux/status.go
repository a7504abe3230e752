package flux

import (
	"cmp"
	"maps"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Status is the status of any of Flux's objects. A Kustomization has every field that the other managers share with it.
type Status struct {
	kustomizev1.KustomizationStatus `json:",inline"`
	// Artifact is what a source has fetched.
	Artifact meta.Artifact `json:"artifact"`
	// ObservedSourceArtifactRevision is the revision from which a HelmChart was built.
	ObservedSourceArtifactRevision string `json:"observedSourceArtifactRevision"`
}

// StatusOf returns the status of an object, which may be nil. It leaves out the inventory: [ReadManager] reads that.
func StatusOf(obj *unstructured.Unstructured) Status {
	status, _ := decodeStatus[Status](obj) // The CRD's schema has checked the types.
	return status
}

// ReleaseStatusOf is [StatusOf] with the fields that only a HelmRelease has.
func ReleaseStatusOf(helmRelease *unstructured.Unstructured) helmv2.HelmReleaseStatus {
	status, _ := decodeStatus[helmv2.HelmReleaseStatus](helmRelease) // The CRD's schema has checked the types.
	return status
}

func decodeStatus[T Status | helmv2.HelmReleaseStatus](obj *unstructured.Unstructured) (status T, err error) {
	if obj == nil {
		return status, nil
	}
	fields, _ := obj.Object["status"].(map[string]any)
	fields = maps.Clone(fields)
	delete(fields, "inventory")
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status)
	return status, err
}

// LastRelease returns the last revision that a HelmRelease has made. Its Version is 0 if there is none.
func LastRelease(helmRelease *unstructured.Unstructured) helmv2.Snapshot {
	return *cmp.Or(ReleaseStatusOf(helmRelease).History.Latest(), &helmv2.Snapshot{})
}

// Condition returns the condition of a type. It is zero if the status has none.
func (s Status) Condition(conditionType string) metav1.Condition {
	return *cmp.Or(apimeta.FindStatusCondition(s.Conditions, conditionType), &metav1.Condition{})
}

// IsStalled reports whether the controller has given up until the object changes.
func (s Status) IsStalled() bool {
	return s.Condition(meta.StalledCondition).Status == metav1.ConditionTrue
}

// FailingSince returns when a failing object last succeeded, or first failed. It goes by the history
// where there is one, since each retry renews the Ready condition.
func (s Status) FailingSince() time.Time {
	since := s.Condition(meta.ReadyCondition).LastTransitionTime.Time
	for _, attempt := range s.History {
		if attempt.LastReconciledStatus == meta.ReconciliationSucceededReason {
			// An outcome that comes back keeps the time at which it was first seen.
			if attempt.LastReconciled.After(since) {
				return attempt.LastReconciled.Time
			}
			return since
		}
		if first := attempt.FirstReconciled.Time; !first.IsZero() && first.Before(since) {
			since = first
		}
	}
	return since
}
