package guard

import (
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

func isHelmRelease(id objmeta.ID) bool {
	kind, _ := flux.FindManagerKind(flux.HelmRelease)
	return id.GroupKind() == kind.GroupKind
}
