package owners

import (
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// helm is the CLI. Under a HelmRelease, Fleet or Terraform the same marks are
// written by that tool's field manager, so they make no second owner.
func helm() Tool {
	return Tool{
		Kind:          flux.Helm,
		FieldManagers: []string{"helm"},
		Name:          objmeta.Key{Annotation: flux.ReleaseNameAnnotation},
		Namespace:     objmeta.Key{Annotation: flux.ReleaseNamespaceAnnotation},
	}
}
