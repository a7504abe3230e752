package desired

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/desired/compare"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/object"
)

func apps() *Manager { return ManagerOf(object.Manager(flux.Kustomization, "apps").Unstructured) }

func TestWhyDriftIsIgnored(t *testing.T) {
	web := object.Deployment("web:1")
	skipped := web.Labelled("kubectl-label", flux.SkipKey+": Disabled")
	release := ManagerOf(object.Manager(flux.HelmRelease, "pay").Unstructured)
	for name, tc := range map[string]struct {
		manager *Manager
		live    object.Object
		want    string
	}{
		"no opt-out":                {apps(), web, ""},
		"Flux's, in any case":       {apps(), skipped, "it has kustomize.toolkit.fluxcd.io/reconcile=disabled"},
		"the same, set by a hold":   {apps(), skipped.Held(`{"skip":{"locks":["shop_web_apps_Deployment"]}}`), ""},
		"and there before the hold": {apps(), skipped.Held(`{"skip":{"locks":["shop_web_apps_Deployment"],"was":"disabled"}}`), "it has kustomize.toolkit.fluxcd.io/reconcile=disabled"},
		"Helm does not read it":     {release, skipped, ""},
		"Helm's own":                {release, web.Labelled("x", "helm.toolkit.fluxcd.io/driftDetection: disabled"), "it has helm.toolkit.fluxcd.io/driftDetection=disabled"},
	} {
		pair := &Pair{Object: &Object{Wanted: web.Unstructured}, Manager: tc.manager, Live: tc.live.Unstructured}
		if got := pair.WhyDriftIsIgnored(); got != tc.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestPendingOf(t *testing.T) {
	for patch, want := range map[string]string{
		"status: {}":                        "nothing has been applied yet",
		"status: {lastAppliedRevision: v1}": "v2 is not applied yet; the cluster is at v1",
		"status: {lastAppliedRevision: v2}": "",
		"{metadata: {generation: 2}, status: {lastAppliedRevision: v2, observedGeneration: 1}}":                        "a change to its spec is not applied yet",
		"{metadata: {generation: 2}, spec: {suspend: true}, status: {lastAppliedRevision: v2, observedGeneration: 1}}": "",
	} {
		m := ManagerOf(object.Manager(flux.Kustomization, "apps").Patch("x", patch).Unstructured)
		if got := pendingOf(m, "v2"); got != want {
			t.Errorf("%s: got %q", patch, got)
		}
	}
}

func TestAManagerSelectedTwiceCoversBothParts(t *testing.T) {
	var selected Selected
	add := func(filter func(objmeta.ID) bool) *Manager {
		m := apps()
		m.Filter = filter
		selected.Add(m)
		return selected.Managers[len(selected.Managers)-1]
	}
	add(func(id objmeta.ID) bool { return id.Name == "a" })
	both := add(func(id objmeta.ID) bool { return id.Name == "b" })
	if !both.Covers(objmeta.ID{Name: "a"}) || !both.Covers(objmeta.ID{Name: "b"}) || both.Covers(objmeta.ID{Name: "c"}) {
		t.Error("it does not cover just a and b")
	}
	if whole := add(nil); !whole.Covers(objmeta.ID{Name: "c"}) || len(selected.Managers) != 1 {
		t.Error("selected whole, it still has a filter")
	}
}

func TestAGeneratedLineHidesNoOtherChange(t *testing.T) {
	config := func(text string) *unstructured.Unstructured {
		return object.Core("ConfigMap", "settings").Patch("helm", fmt.Sprintf("data: {file: %q}", text)).Unstructured
	}
	repeatable := config("port=80\ntoken=generated")
	fields := generatedFields(&Object{Wanted: repeatable}, &Object{Wanted: config("port=80\ntoken=x7")})
	for text, want := range map[string]bool{"port=80\ntoken=k2": true, "port=81\ntoken=k2": false} {
		if got := IsGenerated(fields, compare.Exact(repeatable, config(text))[0]); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}
