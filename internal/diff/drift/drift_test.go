package drift

import (
	"testing"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/desired/compare"
	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

// These tests need no dry-run. That the local comparison agrees with the API server is tested in test/drift.

func apps() *desired.Manager {
	return desired.ManagerOf(object.Manager(flux.Kustomization, "apps", "shop_web_apps_Deployment").Unstructured)
}

func compared(m *desired.Manager, wanted, actual object.Object, dryRunErr error) result {
	pair := &desired.Pair{Object: &desired.Object{ID: wanted.ID(), Wanted: wanted.Unstructured}, Manager: m, Live: actual.Unstructured}
	return resultOf(pair, compare.Local(pair.Wanted, pair.Live, compare.Options{FieldManager: m.FieldManager}), dryRunErr)
}

func TestAnEditIsDriftEvenWhileAChangeIsPending(t *testing.T) {
	m := apps()
	m.Pending = "v2 is not applied yet"
	found := compared(m, object.Deployment("web:2"), object.Deployment("web:1").Patch("kubectl-scale", "spec: {replicas: 5}"), nil)
	if found.drift == nil || found.pending == nil {
		t.Fatalf("got %+v", found)
	}
	if drift := found.drift.Fields; len(drift) != 1 || drift[0].Path != "spec.replicas" || drift[0].Writer != "kubectl-scale" {
		t.Errorf("the drift is %+v", drift)
	}
	if pending := found.pending.Fields; len(pending) != 1 || pending[0].Wanted != "web:2" {
		t.Errorf("pending is %+v", pending)
	}
}

func TestASecretsValuesAreHidden(t *testing.T) {
	secret := func(value string) object.Object {
		return object.Core("Secret", "key").Patch("kubectl-edit", "data: {password: "+value+"}")
	}
	if field := compared(apps(), secret("b2xk"), secret("bmV3"), nil).drift.Fields[0]; field.Wanted != redact.Hidden || field.Live != redact.Hidden {
		t.Errorf("got %+v", field)
	}
}

func TestWhoCountsAsAPerson(t *testing.T) {
	c := &Checker{options: Options{IgnoreWriters: []string{"robot-*"}}}
	for writer, want := range map[compare.Writer]bool{
		{Manager: "kubectl-edit"}:                        true,
		{Manager: "never-heard-of"}:                      true,
		{Manager: "kubectl", Subresource: "scale"}:       true,
		{Manager: "kubectl-edit", Subresource: "status"}: false,
		{Manager: "kube-controller-manager"}:             false,
		{Manager: "robot-7"}:                             false,
		{Manager: "flux"}:                                true,
		{Manager: "flux", Applied: true}:                 false,
	} {
		if got := c.isPerson(writer); got != want {
			t.Errorf("%+v: got %t", writer, got)
		}
	}
}

func TestDriftThatCannotBeSeenHasNotCleared(t *testing.T) {
	manager := apps().Ref()
	alerter := &Alerter{Describe: func(Finding) []string { return nil }}
	expect := func(report Report, want ...string) {
		t.Helper()
		alerts, err := alerter.Alerts([]Report{report})
		must.Succeed(t, err)
		var got []string
		for _, a := range alerts {
			got = append(got, a.Reason+" "+a.Name)
		}
		must.Match(t, got, want...)
	}
	const drifted = "Drifted Deployment/shop/web"
	expect(Report{Manager: manager, State: Drifted, Drift: []Finding{{Object: object.Deployment("").ID()}}}, drifted)
	expect(Report{Manager: manager, State: Unknown}, "DriftUnknown Kustomization/flux-system/apps", drifted)
	expect(Report{Manager: objmeta.Ref{Kind: manager.Kind}, State: Unknown}, "DriftUnknown Kustomization", drifted)
	expect(Report{Manager: manager, State: Clean})
}
