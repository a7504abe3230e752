package flux_test

import (
	"testing"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/object"
)

func TestDamagedInventoryIsNotComplete(t *testing.T) {
	for name, status := range map[string]string{
		"a truncated id":      "{inventory: {entries: [{id: shop_settings__ConfigMap}, {id: shop_w}]}}",
		"entries are no list": "{inventory: {entries: gone}}",
		"inventory is text":   "{inventory: gone}",
		"conditions are text": "{conditions: gone}",
	} {
		m := flux.ReadManager(object.Manager(flux.Kustomization, "a", "shop_settings__ConfigMap").Patch("editor", "status: "+status).Unstructured)
		if m.Inventory.Complete() || m.Inventory.Damage() == nil || m.Dropped(objmeta.NamespaceID("shop")) {
			t.Errorf("%s: complete %t, damage %v", name, m.Inventory.Complete(), m.Inventory.Damage())
		}
	}
}

func TestOnlyAPersonSuspends(t *testing.T) {
	held := func(record string) string {
		return `{spec: {suspend: true}, metadata: {labels: {fluxguard.io/held: "true"}, annotations: {fluxguard.io/held-for: '` + record + `'}}}`
	}
	for _, tc := range []struct {
		name, kind, patch string
		want              bool
	}{
		{"spec.suspend", flux.Kustomization, "spec: {suspend: true}", true},
		{"a ResourceSet's annotation", flux.ResourceSet, "metadata: {annotations: {fluxcd.controlplane.io/reconcile: disabled}}", true},
		{"our hold", flux.HelmRelease, held(`{"pause":{"locks":["a_b__Pod"]}}`), false},
		{"our hold over a person's", flux.HelmRelease, held(`{"pause":{"locks":["a_b__Pod"],"was":"true"}}`), true},
	} {
		if got := flux.ReadManager(object.Manager(tc.kind, "a").Patch("editor", tc.patch).Unstructured).PausedByPerson; got != tc.want {
			t.Errorf("%s: Suspended is %t", tc.name, got)
		}
	}
}

func TestWaitingIsNotApplying(t *testing.T) {
	for reason, want := range map[string]bool{"Progressing": true, "DependencyNotReady": false, "SourceNotReady": false} {
		release := object.Manager(flux.HelmRelease, "pay").Patch("helm-controller",
			`status: {conditions: [{type: Reconciling, status: "True", reason: Progressing}, {type: Ready, reason: `+reason+`}]}`)
		if got := flux.ReadManager(release.Unstructured).Applying; got != want {
			t.Errorf("%s: Applying is %t", reason, got)
		}
	}
}
