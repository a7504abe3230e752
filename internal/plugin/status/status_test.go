package status

import (
	"slices"
	"testing"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

func TestWhatANamespaceDependsOn(t *testing.T) {
	id := func(kind, name string) objmeta.ID {
		return objmeta.ID{Kind: kind, Namespace: "flux-system", Name: name}
	}
	apps, base, source := id(flux.Kustomization, "apps"), id(flux.Kustomization, "base"), id("GitRepository", "fleet")
	managers := []*flux.Manager{
		{ID: apps, Source: source.Ref(), DependsOn: []objmeta.Ref{base.Ref()}, Inventory: flux.NewInventory([]objmeta.ID{{Kind: "Service", Namespace: "shop", Name: "web"}})},
		{ID: base},
		{ID: source},
		{ID: id(flux.Kustomization, "parent"), Inventory: flux.NewInventory([]objmeta.ID{apps})},
		{ID: id(flux.Kustomization, "refused"), Failure: `admission webhook "poison.fluxguard.io" denied the request: Deployment/shop/api uses the poison image`},
		{ID: id(flux.Kustomization, "elsewhere"), Source: source.Ref(), DependsOn: []objmeta.Ref{apps.Ref()}},
	}
	var got []string
	for _, m := range managers {
		if concernsOf(managers, "shop")(m.ID) {
			got = append(got, m.ID.Name)
		}
	}
	if want := []string{"apps", "base", "fleet", "parent", "refused"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
