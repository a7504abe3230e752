package flux

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// managerObject is the union of the fields that are read from ManagerKinds.
type managerObject struct {
	Spec struct {
		Suspend            bool
		Prune              bool
		Force              bool
		DeletionPolicy     string
		ServiceAccountName string
		ReleaseName        string
		TargetNamespace    string
		StorageNamespace   string
		KubeConfig         *struct{}
		SourceRef          objmeta.Ref
		ChartRef           objmeta.Ref
		Chart              struct {
			Spec struct{ SourceRef objmeta.Ref }
		}
		DependsOn   []objmeta.Ref
		Artifacts   []struct{ Name string }
		PathPattern string
		Destination struct{ Server, Name string }
		SyncPolicy  struct{ Automated struct{ Prune bool } }
	}
	Status struct {
		Conditions []metav1.Condition
		History    []attempt
		Sync       struct{ Status string }
		Inventory  json.RawMessage
		Resources  []objmeta.ID

		LastAttemptedRevision, LastAppliedRevision string
		ObservedGeneration                         int64
	}
}

// attempt is an entry of status.history: a release of a HelmRelease, or a build of another manager.
type attempt struct {
	Name, Namespace, Status string
	Version                 int
	LastReconciledStatus    string
	Metadata                struct{ Revision string }
}

// ReadManager reads an object of one of [ManagerKinds]. What is malformed
// leaves the inventory incomplete; see [Inventory.Damage].
func ReadManager(obj *unstructured.Unstructured) *Manager {
	m := &Manager{
		ID:              objmeta.IDOf(obj),
		UID:             obj.GetUID(),
		ResourceVersion: obj.GetResourceVersion(),
		Deleting:        obj.GetDeletionTimestamp() != nil,
		Created:         obj.GetCreationTimestamp().Time,
	}
	var o managerObject
	encoded, err := json.Marshal(map[string]any{"spec": obj.Object["spec"], "status": obj.Object["status"]})
	if err == nil {
		err = json.Unmarshal(encoded, &o)
	}
	m.readSpec(obj, &o)
	m.readStatus(obj.GetGeneration(), &o)
	m.readMetadata(obj)
	m.Inventory = o.inventory(m.ID.Kind)
	if err != nil {
		m.Inventory.complete, m.Inventory.damage = false, err
	}
	return m
}

func (m *Manager) readSpec(obj *unstructured.Unstructured, o *managerObject) {
	spec := &o.Spec
	local := func(ref objmeta.Ref) objmeta.Ref {
		return objmeta.Ref{Kind: cmp.Or(ref.Kind, m.ID.Kind), Namespace: cmp.Or(ref.Namespace, m.ID.Namespace), Name: ref.Name}
	}
	if source := cmp.Or(spec.SourceRef, spec.ChartRef, spec.Chart.Spec.SourceRef); source.Name != "" {
		m.Source = local(source)
	}
	for _, dependency := range spec.DependsOn {
		m.DependsOn = append(m.DependsOn, local(dependency))
	}
	m.ServiceAccount, m.Forces = spec.ServiceAccountName, spec.Force
	m.Remote, m.Prunes = spec.KubeConfig != nil, spec.Prune || m.ID.Kind != Kustomization
	if m.ID.Kind == Application {
		m.Remote = spec.Destination.Name != "in-cluster" && !strings.Contains(spec.Destination.Server, "//kubernetes.default.svc")
		m.Prunes = spec.SyncPolicy.Automated.Prune
	}

	if m.ID.Kind == HelmRelease {
		m.Target = releaseTarget(m.ID, spec.ReleaseName, spec.TargetNamespace, spec.StorageNamespace)
	}
	if spec.PathPattern == "" { // Under a pattern, the names depend on the source's directories.
		for _, artifact := range spec.Artifacts {
			m.artifacts = append(m.artifacts, artifact.Name)
		}
	}
	m.readPause(obj)

	switch spec.DeletionPolicy {
	case "", "MirrorPrune":
		m.Cascades = m.Prunes && !m.Paused
	default:
		m.Cascades = spec.DeletionPolicy != "Orphan" && !m.Paused
	}
}

func (m *Manager) readPause(obj *unstructured.Unstructured) {
	m.Paused = IsPaused(obj)
	switch holds, err := HoldsOf(obj); {
	case err != nil: // whose pause it is cannot be told
	case holds.Pause == nil:
		m.PausedByPerson = m.Paused
	default:
		was := ptr.Deref(holds.Pause.Was, "")
		m.PausedByPerson = was == "true" || strings.EqualFold(was, "disabled")
		besideLocks := &v1alpha1.HeldSwitch{Causes: holds.Pause.Causes} // The locks may be hundreds.
		m.HandsOver = slices.ContainsFunc(CausesOf(besideLocks), func(r HoldCause) bool { return r.Kind == ForTransfer })
	}
}

// IsPaused reports whether one of Flux's objects is told not to reconcile.
func IsPaused(obj *unstructured.Unstructured) bool {
	if key := kinds.Of(objmeta.IDOf(obj).GroupKind()).Pause.Annotation; key != "" {
		return strings.EqualFold(obj.GetAnnotations()[key], "disabled")
	}
	suspended, _, _ := unstructured.NestedBool(obj.Object, "spec", "suspend")
	return suspended
}

func (m *Manager) readStatus(generation int64, o *managerObject) {
	status := &o.Status
	if m.ID.Kind == Application {
		m.Ready = status.Sync.Status == "Synced"
		m.HasPruned, m.InventoryIsCurrent = m.Ready, m.Ready
		return
	}
	if m.ID.Kind == Kustomization {
		m.AttemptedRevision, m.AppliedRevision = status.LastAttemptedRevision, status.LastAppliedRevision
	}
	condition := func(name string) metav1.Condition {
		return *cmp.Or(meta.FindStatusCondition(status.Conditions, name), &metav1.Condition{})
	}
	ready, reconciling := condition("Ready"), condition("Reconciling")
	running := reconciling.Status == metav1.ConditionTrue && reconciling.Reason != "ProgressingWithRetry"

	m.Ready = ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == generation && !running
	// A Kustomization that waits for health has applied and pruned already.
	waitsForHealth := condition("Healthy").Status == metav1.ConditionUnknown
	// helm-controller also calls it reconciling to wait for a chart or a dependency.
	waitsForInput := slices.Contains([]string{"DependencyNotReady", "SourceNotReady", "ArtifactFailed", "StateError"}, ready.Reason)
	m.Applying = running && !waitsForHealth && !waitsForInput && !waitsToRetryRelease(ready, reconciling)
	if ready.Status == metav1.ConditionFalse {
		m.Failure, m.Blocked = ready.Message, ready.Reason == "DependencyNotReady"
	}
	var last attempt
	if len(status.History) > 0 {
		last = status.History[0]
	}
	m.Retrying = ready.Status == metav1.ConditionUnknown && m.Applying && last.LastReconciledStatus == "ReconciliationFailed"
	// Flux writes the conditions first, and the inventory a moment later. Until then the rest of the status is that of the last attempt.
	isBehind := status.ObservedGeneration != 0 && status.ObservedGeneration != generation ||
		m.AppliedRevision != m.AttemptedRevision || last.LastReconciledStatus != "" && last.LastReconciledStatus != "ReconciliationSucceeded"
	m.HasPruned, m.InventoryIsCurrent = m.Ready, m.Ready && !isBehind
	switch m.ID.Kind {
	case HelmRelease:
		if last.Name != "" {
			m.Release = objmeta.Ref{Kind: Helm, Namespace: last.Namespace, Name: last.Name}
		}
		m.FirstInstallFailed = last.Version == 1 && last.Status == "failed"
	case Kustomization:
		// Only the message of the condition tells the stages of an attempt apart.
		isIn := func(stage string) bool { return running && strings.HasPrefix(reconciling.Message, stage) }
		endedIn := func(reason string) bool {
			return !running && ready.Reason == reason && ready.ObservedGeneration == generation
		}
		m.HasPruned = m.Ready || isIn("Running health checks") || endedIn("HealthCheckFailed")
		m.InventoryIsCurrent = m.InventoryIsCurrent || endedIn("HealthCheckFailed") && last.LastReconciledStatus == "HealthCheckFailed"
		m.PruneFailed = endedIn("PruneFailed")
		// lastAttemptedRevision is set before the build, and lastAppliedRevision only once the health checks have passed.
		gotPastApply := last.Metadata.Revision == m.AttemptedRevision && last.LastReconciledStatus != "" && last.LastReconciledStatus != "ReconciliationFailed"
		wasReadyOnIt := m.AppliedRevision != "" && m.AppliedRevision == m.AttemptedRevision
		hasApplied := wasReadyOnIt && status.ObservedGeneration == generation || !wasReadyOnIt && gotPastApply
		m.InApplyStage = isIn("Detecting drift") && !hasApplied
	}
}

// waitsToRetryRelease reports whether a HelmRelease could not store its release. It still
// says that it is running that action, during which Ready would be Unknown.
func waitsToRetryRelease(ready, reconciling metav1.Condition) bool {
	isRelease := strings.HasPrefix(reconciling.Message, "Running 'install'") || strings.HasPrefix(reconciling.Message, "Running 'upgrade'")
	return isRelease && ready.Status == metav1.ConditionFalse
}

func (o *managerObject) inventory(kind string) Inventory {
	if kind == Application && o.Status.Resources != nil {
		return NewInventory(o.Status.Resources)
	}
	if o.Status.Inventory == nil {
		return Inventory{}
	}
	read := fluxInventory
	if kind == ArtifactGenerator {
		read = generatorInventory
	}
	ids, err := read(o.Status.Inventory)
	inventory := NewInventory(ids)
	inventory.complete, inventory.damage = err == nil, err
	return inventory
}

func fluxInventory(raw []byte) ([]objmeta.ID, error) {
	var inventory struct{ Entries []struct{ ID string } }
	damage := json.Unmarshal(raw, &inventory)
	ids := make([]objmeta.ID, 0, len(inventory.Entries))
	for _, entry := range inventory.Entries {
		if id, err := objmeta.ParseInventoryID(entry.ID); err == nil {
			ids = append(ids, id)
		} else if damage == nil {
			damage = err
		}
	}
	return ids, damage
}

func generatorInventory(raw []byte) ([]objmeta.ID, error) {
	var entries []objmeta.ID
	if err := json.Unmarshal(raw, &entries); err != nil {
		return nil, fmt.Errorf("inventory: %w", err)
	}
	artifact := ExternalArtifactKind()
	for i, entry := range entries {
		switch {
		case entry.Name == "":
			return entries[:i], errors.New("inventory has an entry without a name")
		case entry.IsNamespace():
			entries[i] = objmeta.NamespaceID(entry.Name)
		default:
			entries[i].Group, entries[i].Kind = artifact.Group, artifact.Kind
		}
	}
	return entries, nil
}
