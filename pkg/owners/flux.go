package owners

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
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

// The labels that helm-controller puts on every object that it releases.
const (
	HelmReleaseNameLabel      = helmReleasePrefix + "/name"
	HelmReleaseNamespaceLabel = helmReleasePrefix + "/namespace"

	helmReleasePrefix = "helm.toolkit.fluxcd.io"
)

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

// CRDKind returns the group and kind of a CustomResourceDefinition.
func CRDKind() schema.GroupKind {
	return schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
}

// ExternalArtifactKind returns the group and kind of Flux's ExternalArtifact.
func ExternalArtifactKind() schema.GroupKind {
	return schema.GroupKind{Group: "source.toolkit.fluxcd.io", Kind: "ExternalArtifact"}
}

func fluxTools() Tools {
	labelled := func(kind, prefix, controller string) Tool {
		return Tool{
			Kind:          kind,
			FieldManagers: []string{controller},
			Name:          Key{Label: prefix + "/name"},
			Namespace:     Key{Label: prefix + "/namespace"},
			Users:         []string{"system:serviceaccount:*:" + controller},
		}
	}

	kustomization := labelled(Kustomization, "kustomize.toolkit.fluxcd.io", "kustomize-controller")
	// flux bootstrap writes the same manifests as the Kustomization it creates.
	kustomization.FieldManagers = append(kustomization.FieldManagers, "flux")
	kustomization.checksMarks = true
	kustomization.refine = func(v view, claim *Claim) bool {
		claim.OptedOut = optedOutOfKustomization(v)
		return true
	}

	helmRelease := labelled(HelmRelease, helmReleasePrefix, "helm-controller")
	helmRelease.wraps = []string{Helm}
	helmRelease.refine = func(v view, claim *Claim) bool {
		claim.OptedOut = v.annotations["helm.sh/hook"] != "" // labelled, but never listed or kept up
		return true
	}

	generator := Tool{
		Kind:          ArtifactGenerator,
		FieldManagers: []string{"source-watcher"},
		Name:          Key{Label: "source.extensions.fluxcd.io/generator"},
		Users:         []string{"system:serviceaccount:*:source-watcher"},
		refine: func(v view, claim *Claim) bool {
			claim.UID, claim.Owner.Name = types.UID(claim.Owner.Name), ""
			if source, found := artifactSource(v); found && source.Owner.Kind == ArtifactGenerator {
				claim.Owner = source.Owner
			}
			return true
		},
	}

	resourceSet := labelled(ResourceSet, "resourceset.fluxcd.controlplane.io", "flux-operator")
	instance := labelled(FluxInstance, "fluxcd.controlplane.io", "flux-operator")
	resourceSet.checksMarks, instance.checksMarks = true, true

	return Tools{kustomization, helmRelease, generator, resourceSet, instance}
}

// optedOutOfKustomization ignores the label that one of our holds has set: a
// held object still belongs to its Kustomization.
func optedOutOfKustomization(v view) bool {
	if v.hasSwitch(SSAKey, "Ignore") || v.hasSwitch(SSAKey, "IfNotPresent") || strings.EqualFold(v.annotations[SkipKey], "disabled") {
		return true
	}
	hold, err := HoldsOf(v.Object)
	if err != nil {
		return false
	}
	if hold.Skip != nil {
		return hold.Skip.Was != nil && strings.EqualFold(*hold.Skip.Was, "disabled")
	}
	return v.hasSwitch(SkipKey, "disabled")
}
