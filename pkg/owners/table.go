package owners

import (
	"strings"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// tableTools returns the tools that are only a few keys.
func tableTools() Tools {
	anyAccount := []string{"system:serviceaccount:*"}
	return Tools{
		{
			Kind:          "ApplySet",
			FieldManagers: []string{"kubectl", "kubectl-client-side-apply"},
			Name:          objmeta.Key{Label: "applyset.kubernetes.io/part-of"},
		},
		{
			// kro.run/labeller puts the same labels on the instance itself.
			Kind:          "Kro",
			FieldManagers: []string{"kro.run/applyset"},
			Name:          objmeta.Key{Label: "kro.run/instance-name"},
			Namespace:     objmeta.Key{Label: "kro.run/instance-namespace"},
			Users:         anyAccount,
			wraps:         []string{"ApplySet"},
		},
		{
			Kind:          "Inventory", // cli-utils, and kpt which is built on it
			FieldManagers: []string{"kubectl", "kpt"},
			Name:          objmeta.Key{Annotation: "config.k8s.io/owning-inventory"},
		},
		{
			Kind:          "ConfigSync",
			FieldManagers: []string{"configsync.gke.io"},
			Name:          objmeta.Key{Annotation: "configsync.gke.io/manager"},
			Users:         anyAccount,
			wraps:         []string{"Inventory"},
		},
		{
			Kind:          "Kapp",
			FieldManagers: []string{"kapp"},
			Name:          objmeta.Key{Label: "kapp.k14s.io/app"},
			refine: func(v view, _ *Claim) bool {
				// kapp labels Pod templates too; its own objects name themselves.
				self := "v1;" + strings.Join([]string{v.id.Namespace, v.id.Group, v.id.Kind, v.id.Name}, "/") + ";"
				return strings.HasPrefix(v.annotations["kapp.k14s.io/identity"], self)
			},
		},
		{
			Kind:          "Fleet",
			FieldManagers: []string{"fleetagent*"},
			Name:          objmeta.Key{Annotation: "objectset.rio.cattle.io/id"},
			Users:         anyAccount,
			wraps:         []string{flux.Helm},
		},
		{
			Kind:          "Timoni",
			FieldManagers: []string{"timoni"},
			Name:          objmeta.Key{Label: "instance.timoni.sh/name"},
			Namespace:     objmeta.Key{Label: "instance.timoni.sh/namespace"},
		},
		{Kind: "Terraform", FieldManagers: []string{"Terraform", "HashiCorp", "terraform-provider-*"}},
		{Kind: "Pulumi", FieldManagers: []string{"pulumi-kubernetes*", "pulumi-resource-kubernetes*"}},
		{Kind: "Crossplane", FieldManagers: []string{"provider-kubernetes/*", "crossplane-*"}},
	}
}
