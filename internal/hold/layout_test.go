package hold

import (
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/object"
)

func TestWhichManagersAFreezePauses(t *testing.T) {
	const web, service, elsewhere = "shop_web_apps_Deployment ", "shop_web__Service ", "open_web_apps_Deployment "
	manager := func(kind, inventory string) *flux.Manager {
		return flux.ReadManager(object.Manager(kind, "apps", strings.Fields(inventory)...).Unstructured)
	}
	child := func(name, inventory string) *flux.Manager {
		m := manager(flux.HelmRelease, inventory)
		m.ID.Namespace, m.ID.Name = "shop", name
		return m
	}
	layout := NewLayout([]*flux.Manager{child("local", web), child("wide", web+elsewhere)}, func(name string) bool { return name == "shop" || name == "pay" })
	for _, tc := range []struct {
		kind, inventory string
		scope           guard.Scope
		want            bool
	}{
		{flux.Kustomization, web + "_shop__Namespace", guard.ScopeAll, true},
		{flux.Kustomization, web + "pay_api__Service", guard.ScopeAll, true},
		{flux.Kustomization, web + "_web_rbac.authorization.k8s.io_ClusterRole", guard.ScopeAll, true},
		{flux.Kustomization, "shop_local_helm.toolkit.fluxcd.io_HelmRelease", guard.ScopeAll, true},
		{flux.Kustomization, "shop_wide_helm.toolkit.fluxcd.io_HelmRelease", guard.ScopeAll, false},
		{flux.Kustomization, "shop_unknown_helm.toolkit.fluxcd.io_HelmRelease", guard.ScopeAll, false},
		{flux.Kustomization, web + elsewhere, guard.ScopeAll, false},
		{flux.Kustomization, web + "_open__Namespace", guard.ScopeAll, false},
		{flux.Kustomization, web + "_nights_fluxguard.io_Freeze", guard.ScopeAll, false},
		{flux.Kustomization, "_shop__Namespace", guard.ScopeAll, false},
		{flux.HelmRelease, service + elsewhere, guard.ScopeAll, true},
		{flux.HelmRelease, service + elsewhere, guard.ScopeImages, false},
		{flux.HelmRelease, web + elsewhere, guard.ScopeImages, true},
		{flux.ResourceSet, service + elsewhere, guard.ScopeAll, false},
		{flux.ResourceSet, web + elsewhere, guard.ScopeAll, true},
	} {
		if got := layout.Pauses(manager(tc.kind, tc.inventory), tc.scope); got != tc.want {
			t.Errorf("a %s with %s, under the scope %s: got %t", tc.kind, tc.inventory, tc.scope, got)
		}
	}
}
