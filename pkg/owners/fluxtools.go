package owners

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

func fluxTools() Tools {
	labelled := func(kind, controller string) Tool {
		return Tool{
			Kind:          kind,
			FieldManagers: []string{controller},
			Name:          Key{Label: NameLabel(kind)},
			Namespace:     Key{Label: NamespaceLabel(kind)},
			Users:         []string{"system:serviceaccount:*:" + controller},
		}
	}

	kustomization := labelled(Kustomization, "kustomize-controller")
	// flux bootstrap writes the same manifests as the Kustomization it creates.
	kustomization.FieldManagers = append(kustomization.FieldManagers, "flux")
	kustomization.checksMarks = true
	kustomization.refine = func(v view, claim *Claim) bool {
		claim.OptedOut = optedOutOfKustomization(v)
		return true
	}

	helmRelease := labelled(HelmRelease, "helm-controller")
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

	resourceSet := labelled(ResourceSet, "flux-operator")
	instance := labelled(FluxInstance, "flux-operator")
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
