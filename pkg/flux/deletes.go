package flux

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Deletion is an occasion on which a manager deletes what it has applied.
type Deletion int

const (
	// Prune is for an object that has left the manifests. The deletion of a Kustomization or ResourceSet prunes all of its objects.
	Prune Deletion = iota
	// Uninstall is for every object of a Helm release.
	Uninstall
)

// Applied is an object as a manager has applied it. Either side may be nil where it is not known.
type Applied struct {
	// Manifest is what the manager applied, and Live what the cluster has now.
	Manifest, Live *unstructured.Unstructured
}

// Spares reports whether an object has an opt-out by which a kind of manager passes over it in a deletion.
func Spares(managerKind string, deletion Deletion, obj Applied) bool {
	switch managerKind {
	case Kustomization:
		return obj.hasSwitch(PruneKey, "disabled") || IsSkipped(obj)
	case ResourceSet, FluxInstance:
		return obj.hasSwitch(OperatorPruneKey, "disabled")
	}
	// Helm reads only the annotation. An uninstall takes it from the stored manifest, and an upgrade from the cluster.
	if deletion == Uninstall {
		return strings.EqualFold(strings.TrimSpace(storedPolicy(obj)), "keep")
	}
	return annotationOf(obj.Live, HelmPolicyKey) == "keep" || annotationOf(obj.Manifest, HelmPolicyKey) == "keep"
}

// storedPolicy returns Helm's resource policy in the stored manifest. Without that manifest,
// a live policy counts only if Helm itself has written it.
func storedPolicy(obj Applied) string {
	if obj.Manifest != nil || obj.Live == nil {
		return annotationOf(obj.Manifest, HelmPolicyKey)
	}
	for _, fieldManager := range (objmeta.Key{Annotation: HelmPolicyKey}).Setters(obj.Live) {
		if IsHelm(fieldManager) {
			return annotationOf(obj.Live, HelmPolicyKey)
		}
	}
	return ""
}

// IsSkipped reports whether a Kustomization neither applies nor prunes an object.
func IsSkipped(obj Applied) bool {
	return obj.hasSwitch(SkipKey, "disabled") || obj.hasSwitch(SSAKey, "Ignore")
}

// Forces reports whether a manager deletes an object that it cannot patch, and creates it anew. No opt-out stops that.
// Helm's own force only replaces the object, which the API server refuses just as it refuses the patch.
func Forces(m *Manager, obj Applied) bool {
	switch m.ID.Kind {
	case Kustomization:
		return m.Forces || obj.hasSwitch(ForceKey, "enabled")
	case ResourceSet:
		return m.Forces || obj.hasSwitch(OperatorForceKey, "enabled")
	}
	return false
}

// IsHelm reports whether a field manager is that of the Helm CLI or of helm-controller.
func IsHelm(fieldManager string) bool {
	return fieldManager == "helm" || fieldManager == "helm-controller"
}

// IsHook reports whether an object is a chart's hook, which Helm deletes and creates as a matter of course.
func IsHook[T metav1.Object](obj T) bool { return obj.GetAnnotations()["helm.sh/hook"] != "" }

func (a Applied) hasSwitch(key, value string) bool {
	return HasSwitch(a.Manifest, key, value) || HasSwitch(a.Live, key, value)
}

func annotationOf(obj *unstructured.Unstructured, key string) string {
	if obj == nil {
		return ""
	}
	value, _, _ := unstructured.NestedString(obj.Object, "metadata", "annotations", key)
	return value
}
