package flux

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// managerSpec has the fields that are read from the spec of any of [ManagerKinds]. Flux's own types do not serve here.
// A manifest in Git may have a ${variable} where they want a duration, and Flux Operator's are under the AGPL.
type managerSpec struct {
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
	var spec managerSpec
	specErr := decodeField(obj, &spec, "spec")
	m.readSpec(obj, &spec)
	statusErr := m.readStatus(obj)
	m.readMetadata(obj)
	m.Inventory = inventoryOf(obj)
	err := cmp.Or(specErr, statusErr)
	if err != nil {
		m.Inventory.complete, m.Inventory.damage = false, err
	}
	return m
}

// decodeField decodes as much of a field as fits a type, and returns an error for the rest.
func decodeField[T any](obj *unstructured.Unstructured, into *T, path ...string) error {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
	return objmeta.Decode(value, into)
}

func (m *Manager) readSpec(obj *unstructured.Unstructured, spec *managerSpec) {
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
		besideLocks := &HeldSwitch{Causes: holds.Pause.Causes} // The locks may be hundreds.
		m.HandsOver = slices.ContainsFunc(CausesOf(besideLocks), func(r HoldCause) bool { return r.Kind == ForTransfer })
	}
}
