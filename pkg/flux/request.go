package flux

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// NewRequest returns the annotations that make one of Flux's objects reconcile now.
// With forceUpgrade, a HelmRelease upgrades even if nothing has changed.
func NewRequest(forceUpgrade bool) map[string]string {
	token := time.Now().Format(time.RFC3339Nano)
	if forceUpgrade {
		return map[string]string{meta.ReconcileRequestAnnotation: token, meta.ForceRequestAnnotation: token}
	}
	return map[string]string{meta.ReconcileRequestAnnotation: token}
}

// LastRequest returns the token of the last request to reconcile an object.
func LastRequest(obj metav1.Object) string {
	return obj.GetAnnotations()[meta.ReconcileRequestAnnotation]
}

// HasAnswered reports whether the controller has finished with the last request to reconcile an object.
func HasAnswered(obj *unstructured.Unstructured) bool {
	return StatusOf(obj).LastHandledReconcileAt == LastRequest(obj)
}

// AwaitsForcedUpgrade reports whether someone has asked a HelmRelease for an upgrade, as `flux reconcile --force` does.
func AwaitsForcedUpgrade(helmRelease *unstructured.Unstructured) bool {
	token := helmRelease.GetAnnotations()[meta.ForceRequestAnnotation]
	return token != "" && token == LastRequest(helmRelease) && token != ReleaseStatusOf(helmRelease).LastHandledForceAt
}

// Progress is how far a manager has got with the last request to reconcile.
type Progress int

// The stages of a request.
const (
	// ProgressQueued means that the controller has not answered the request.
	ProgressQueued Progress = iota
	// ProgressApplying means that an attempt is running, and may not have applied yet.
	ProgressApplying
	// ProgressBlocked means that a dependency is not ready.
	ProgressBlocked
	// ProgressFailed means that the attempt ended before it had applied.
	ProgressFailed
	// ProgressApplied means that the attempt has applied. The manager need not be healthy.
	ProgressApplied
)

// ProgressOf says whether a manager has applied one of its objects since it was last asked to reconcile.
func ProgressOf(manager *unstructured.Unstructured, child objmeta.ID) Progress {
	status := StatusOf(manager)
	ready, steps := status.Condition(meta.ReadyCondition), stepsOf(manager)
	// Flux prunes and checks health after it has applied. A ResourceSet with steps does so after each step.
	failedAfterApply := ready.Reason == meta.HealthCheckFailedReason || ready.Reason == meta.PruneFailedReason ||
		ready.Reason == meta.HealthCheckCanceledReason && len(steps) < 2
	isOperators := manager.GetKind() == ResourceSet || manager.GetKind() == FluxInstance
	switch {
	case status.IsRunning() && status.isInStage(healthStage):
		return ProgressApplied
	case status.IsRunning():
		return ProgressApplying
	case status.LastHandledReconcileAt != LastRequest(manager) || ready.ObservedGeneration != manager.GetGeneration():
		return ProgressQueued
	case ready.Status == metav1.ConditionFalse && ready.Reason == meta.DependencyNotReadyReason:
		return ProgressBlocked
	case ready.Status == metav1.ConditionTrue || failedAfterApply || isOperators && operatorHasApplied(child, steps, ready.Message):
		return ProgressApplied
	}
	return ProgressFailed
}

// IsRunning reports whether an attempt has begun, and has no result yet.
func (s Status) IsRunning() bool {
	return s.Condition(meta.ReadyCondition).Status == metav1.ConditionUnknown
}

// Only the message of the Reconciling condition tells the stages of an attempt apart.
const (
	applyStage  = "Detecting drift"
	healthStage = "Running health checks"
)

func (s Status) isInStage(stage string) bool {
	return strings.HasPrefix(s.Condition(meta.ReconcilingCondition).Message, stage)
}

// stepsOf returns the names of a ResourceSet's steps.
func stepsOf(manager *unstructured.Unstructured) (names []string) {
	steps, _, _ := unstructured.NestedSlice(manager.Object, "spec", "steps")
	for _, step := range steps {
		fields, _ := step.(map[string]any)
		names = append(names, fmt.Sprint(fields["name"]))
	}
	return names
}

// operatorHasApplied reports whether Flux Operator has failed only in a health check, after it applied a child.
// The operator gives one reason for every failure, so only its message shows that.
func operatorHasApplied(child objmeta.ID, steps []string, failure string) bool {
	failure = strings.TrimPrefix(failure, "reconciliation failed: ")
	if len(steps) > 0 {
		// The steps after the one that failed were not applied. Only Flux Operator can render which step has the child.
		i := slices.IndexFunc(steps, func(step string) bool {
			return strings.HasPrefix(failure, fmt.Sprintf("step %q health check failed", step))
		})
		return i == len(steps)-1 || i >= 0 && strings.Contains(failure, child.String()+" status")
	}
	isWait := strings.HasPrefix(failure, "timeout waiting for: [") || strings.HasPrefix(failure, "failed early due to stalled resources: [")
	// The apply itself waits for these two kinds, before it goes on to the others.
	return isWait && !strings.Contains(failure, "CustomResourceDefinition/") && !strings.Contains(failure, "Namespace/")
}
