package owners

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

func fluxTools() Tools {
	labelled := func(kind, controller string) Tool {
		return Tool{
			Kind:          kind,
			FieldManagers: []string{controller},
			Name:          objmeta.Key{Label: flux.NameLabel(kind)},
			Namespace:     objmeta.Key{Label: flux.NamespaceLabel(kind)},
			Users:         []string{"system:serviceaccount:*:" + controller},
		}
	}

	kustomization := labelled(flux.Kustomization, "kustomize-controller")
	// flux bootstrap writes the same manifests as the Kustomization it creates.
	kustomization.FieldManagers = append(kustomization.FieldManagers, "flux")
	kustomization.checksMarks = true
	kustomization.refine = func(v view, claim *Claim) bool {
		claim.OptedOut = optedOutOfKustomization(v)
		return true
	}

	helmRelease := labelled(flux.HelmRelease, "helm-controller")
	helmRelease.wraps = []string{flux.Helm}
	helmRelease.refine = func(v view, claim *Claim) bool {
		claim.OptedOut = v.annotations["helm.sh/hook"] != "" // labelled, but never listed or kept up
		return true
	}

	generator := Tool{
		Kind:          flux.ArtifactGenerator,
		FieldManagers: []string{"source-watcher"},
		Name:          objmeta.Key{Label: "source.extensions.fluxcd.io/generator"},
		Users:         []string{"system:serviceaccount:*:source-watcher"},
		refine: func(v view, claim *Claim) bool {
			claim.UID, claim.Owner.Name = types.UID(claim.Owner.Name), ""
			if source, found := artifactSource(v); found && source.Owner.Kind == flux.ArtifactGenerator {
				claim.Owner = source.Owner
			}
			return true
		},
	}

	resourceSet := labelled(flux.ResourceSet, "flux-operator")
	instance := labelled(flux.FluxInstance, "flux-operator")
	resourceSet.checksMarks, instance.checksMarks = true, true

	return Tools{kustomization, helmRelease, generator, resourceSet, instance}
}

// optedOutOfKustomization ignores the label that a hold has set: a held object still belongs to its Kustomization.
func optedOutOfKustomization(v view) bool {
	isSkipped := v.hasSwitch(flux.SkipKey, "disabled") && flux.IsSkippedWithoutHold(v.Object)
	return isSkipped || v.hasSwitch(flux.SSAKey, "Ignore") || v.hasSwitch(flux.SSAKey, "IfNotPresent")
}
