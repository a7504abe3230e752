package flux

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// The kinds of manager that other packages treat specially.
const (
	Kustomization     = "Kustomization"
	HelmRelease       = "HelmRelease"
	ResourceSet       = "ResourceSet"
	FluxInstance      = "FluxInstance"
	ArtifactGenerator = "ArtifactGenerator"
	// Application is Argo CD's.
	Application = "Application"
	// Helm is a release of the Helm CLI.
	Helm = "Helm"
)

// NameLabel returns the label in which a kind of manager puts its name, on every object that it applies.
func NameLabel(managerKind string) string { return labelPrefix(managerKind) + "/name" }

// NamespaceLabel returns the label in which a kind of manager puts its namespace.
func NamespaceLabel(managerKind string) string { return labelPrefix(managerKind) + "/namespace" }

func labelPrefix(managerKind string) string {
	switch managerKind {
	case Kustomization:
		return "kustomize.toolkit.fluxcd.io"
	case HelmRelease:
		return "helm.toolkit.fluxcd.io"
	case ResourceSet:
		return "resourceset.fluxcd.controlplane.io"
	}
	return "fluxcd.controlplane.io"
}

// SkipKey makes a Kustomization pass over an object where it is "disabled".
const SkipKey = "kustomize.toolkit.fluxcd.io/reconcile"

// ForceKey lets a Kustomization delete an object and create it anew, where it is "enabled".
const ForceKey = "kustomize.toolkit.fluxcd.io/force"

// OperatorForceKey is ForceKey for a ResourceSet. On the ResourceSet itself, the annotation covers all of its objects.
const OperatorForceKey = "fluxcd.controlplane.io/force"

// SSAKey says how a Kustomization applies an object: "Ignore", "IfNotPresent" or "Merge".
const SSAKey = "kustomize.toolkit.fluxcd.io/ssa"

// The keys with which an object tells a tool not to delete it.
const (
	// PruneKey is a Kustomization's, where it is "disabled".
	PruneKey = "kustomize.toolkit.fluxcd.io/prune"
	// OperatorPruneKey is a ResourceSet's and a FluxInstance's, where it is "disabled".
	OperatorPruneKey = "fluxcd.controlplane.io/prune"
	// HelmPolicyKey is Helm's, where it is the annotation "keep".
	HelmPolicyKey = "helm.sh/resource-policy"
)

// ExternalArtifactKind returns the group and kind of Flux's ExternalArtifact.
func ExternalArtifactKind() schema.GroupKind {
	return schema.GroupKind{Group: "source.toolkit.fluxcd.io", Kind: "ExternalArtifact"}
}

// SourceID returns the ID of the source that a manager names.
func SourceID(source objmeta.Ref) objmeta.ID {
	return objmeta.ID{Group: ExternalArtifactKind().Group, Kind: source.Kind, Namespace: source.Namespace, Name: source.Name}
}
