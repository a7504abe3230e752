package flux_test

import (
	"fmt"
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

// A rollback that took this moment for the end of the upgrade would run beside the remediation.
func TestAReleaseIsStillApplyingBetweenItsFailureAndItsRemediation(t *testing.T) {
	const status = `status: {lastAttemptedRevision: 1.0.0, lastAttemptedConfigDigest: new, history: [{version: 2, status: failed, chartVersion: 1.0.0, configDigest: %s}],
  conditions: [{type: Reconciling, status: "True", message: "Running 'upgrade' action"}, {type: Ready, status: "False", message: %q}]}`
	for name, tc := range map[string]struct {
		digest, failure string
		want            bool
	}{
		"the release has failed":             {"new", "timeout waiting for: [Deployment/shop/web]", true},
		"new values do not render":           {"old", "template: web.yaml: nil pointer", false},
		"the retry's release was not stored": {"new", "create: failed to create: admission webhook denied the request", false},
	} {
		release := object.Manager(flux.HelmRelease, "pay").Patch("controller", fmt.Sprintf(status, tc.digest, tc.failure))
		if got := flux.ReadManager(release.Unstructured).Applying; got != tc.want {
			t.Errorf("%s: Applying is %t", name, got)
		}
	}
}
