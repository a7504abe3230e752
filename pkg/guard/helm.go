package guard

import "github.com/fluxguard/fluxguard/pkg/owners"

func isHelmRelease(id owners.ID) bool {
	kind, _ := owners.FindManagerKind(owners.HelmRelease)
	return id.GroupKind() == kind.GroupKind
}
