package flux

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// readStatus sets the fields of a manager that say how far its last attempt has got.
func (m *Manager) readStatus(obj *unstructured.Unstructured) error {
	if m.ID.Kind == Application {
		sync, _, _ := unstructured.NestedString(obj.Object, "status", "sync", "status")
		m.Ready = sync == "Synced"
		m.HasPruned, m.InventoryIsCurrent = m.Ready, m.Ready
		return nil
	}
	status, err := decodeStatus[Status](obj)
	ready, reconciling, generation := status.Condition(meta.ReadyCondition), status.Condition(meta.ReconcilingCondition), obj.GetGeneration()
	running := reconciling.Status == metav1.ConditionTrue && reconciling.Reason != meta.ProgressingWithRetryReason
	m.Ready = ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == generation && !running
	// A Kustomization that waits for health has applied and pruned already.
	waitsForHealth := status.Condition(meta.HealthyCondition).Status == metav1.ConditionUnknown
	// helm-controller also calls it reconciling to wait for a chart or a dependency.
	waitsForInput := slices.Contains([]string{meta.DependencyNotReadyReason, "SourceNotReady", meta.ArtifactFailedReason, "StateError"}, ready.Reason)
	m.Applying = running && !waitsForHealth && !waitsForInput && !waitsToRetryRelease(obj, ready, reconciling)
	if ready.Status == metav1.ConditionFalse {
		m.Failure, m.Blocked = ready.Message, ready.Reason == meta.DependencyNotReadyReason
	}
	if m.ID.Kind == Kustomization {
		m.AttemptedRevision, m.AppliedRevision = status.LastAttemptedRevision, status.LastAppliedRevision
	}

	outcome := status.lastAttempt().LastReconciledStatus
	m.Retrying = status.IsRunning() && m.Applying && outcome == meta.ReconciliationFailedReason
	// Flux writes the conditions first, and the inventory a moment later. Until then the rest of the status is that of the last attempt.
	isBehind := status.ObservedGeneration != 0 && status.ObservedGeneration != generation ||
		m.AppliedRevision != m.AttemptedRevision || outcome != "" && outcome != meta.ReconciliationSucceededReason
	m.InventoryIsCurrent = m.Ready && !isBehind
	m.HasPruned, m.LastAttemptEnded = m.InventoryIsCurrent, status.lastAttempt().LastReconciled.Time
	switch m.ID.Kind {
	case HelmRelease:
		m.readRelease(obj)
	case Kustomization:
		m.readStages(status, generation, running)
	}
	return err
}

// lastAttempt returns the newest entry of the history. It is zero if there is none.
func (s Status) lastAttempt() meta.Snapshot {
	if len(s.History) == 0 {
		return meta.Snapshot{}
	}
	return s.History[0]
}

func (m *Manager) readRelease(helmRelease *unstructured.Unstructured) {
	status := ReleaseStatusOf(helmRelease)
	m.Installed = m.Target
	m.Installed.Storage = cmp.Or(status.StorageNamespace, m.Target.Storage)
	if last := status.History.Latest(); last != nil {
		m.FirstInstallFailed = last.Version == 1 && last.Status == "failed"
		if last.Name != "" {
			m.Release = objmeta.Ref{Kind: Helm, Namespace: last.Namespace, Name: last.Name}
			m.Installed.Name, m.Installed.Namespace = last.Name, last.Namespace
		}
	}
}

// readStages tells the apply, the prune and the health checks of a Kustomization apart.
func (m *Manager) readStages(status Status, generation int64, running bool) {
	ready, last := status.Condition(meta.ReadyCondition), status.lastAttempt()
	endedIn := func(reason string) bool {
		return !running && ready.Reason == reason && ready.ObservedGeneration == generation
	}
	isUnhealthy := endedIn(meta.HealthCheckFailedReason)
	m.HasPruned = m.HasPruned || running && status.isInStage(healthStage) || isUnhealthy
	m.InventoryIsCurrent = m.InventoryIsCurrent || isUnhealthy && last.LastReconciledStatus == meta.HealthCheckFailedReason
	m.PruneFailed = endedIn(meta.PruneFailedReason)

	// lastAttemptedRevision is set before the build, and lastAppliedRevision only once the health checks have passed.
	gotPastApply := last.Metadata["revision"] == m.AttemptedRevision && last.LastReconciledStatus != "" && last.LastReconciledStatus != meta.ReconciliationFailedReason
	wasReadyOnIt := m.AppliedRevision != "" && m.AppliedRevision == m.AttemptedRevision
	hasApplied := wasReadyOnIt && status.ObservedGeneration == generation || !wasReadyOnIt && gotPastApply
	m.InApplyStage = running && status.isInStage(applyStage) && !hasApplied
}

// waitsToRetryRelease reports whether a HelmRelease could not store its release. The HelmRelease still
// says that it is running that action, during which Ready would be Unknown.
//
// The conditions are the same for a moment after a stored release has failed. Its remediation then follows at once.
func waitsToRetryRelease(obj *unstructured.Unstructured, ready, reconciling metav1.Condition) bool {
	isRelease := strings.HasPrefix(reconciling.Message, "Running 'install'") || strings.HasPrefix(reconciling.Message, "Running 'upgrade'")
	if !isRelease || ready.Status != metav1.ConditionFalse {
		return false
	}
	status, last := ReleaseStatusOf(obj), LastRelease(obj)
	isOfThisAttempt := last.ConfigDigest == status.LastAttemptedConfigDigest && last.ChartVersion == status.LastAttemptedRevision
	return last.Status != "failed" || !isOfThisAttempt || strings.Contains(ready.Message, "create: failed to create")
}
