package conflicts

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/watch/trigger"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/survey"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

func TestWhatNeedsAFullPass(t *testing.T) {
	for touched, want := range map[objmeta.ID]bool{
		{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}:     true,
		{Group: "example.com", Kind: "Kustomization"}:                     false,
		{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}: true,
		{Kind: "Secret", Name: "sh.helm.release.v1.pay.v2"}:               true,
		{Kind: "Secret", Name: "tls"}:                                     false,
	} {
		if got := needsFullPass(trigger.Scope{Touched: sets.New(touched)}); got != want {
			t.Errorf("%v: got %t", touched, got)
		}
	}
}

func TestWhereToWatch(t *testing.T) {
	kind := func(name string, namespaced bool) kube.Kind {
		return kube.Kind{GroupKind: schema.ParseGroupKind(name), Namespaced: namespaced}
	}
	for kind, want := range map[kube.Kind]string{
		kind("ConfigMap", true):                              "shop",
		kind("HelmRelease.helm.toolkit.fluxcd.io", true):     "",
		kind("Namespace", false):                             "",
		kind("ClusterRole.rbac.authorization.k8s.io", false): "nowhere",
		kind("Lease.coordination.k8s.io", true):              "nowhere",
	} {
		got, isWatched := whereToWatch(kind, "shop")
		if !isWatched {
			got = "nowhere"
		}
		if got != want {
			t.Errorf("%s: got %q", kind, got)
		}
	}
}

func TestClaimantsThatTakeTurnsAreNoNews(t *testing.T) {
	claimant := func(name string) owners.Claimant {
		return owners.Claimant{Claim: owners.Claim{Owner: objmeta.Ref{Kind: flux.Kustomization, Name: name}}}
	}
	first := alertOf(survey.Finding{Claimants: []owners.Claimant{claimant("a"), claimant("b")}})
	second := alertOf(survey.Finding{Claimants: []owners.Claimant{claimant("b"), claimant("a")}})
	if first.Message() != second.Message() {
		t.Errorf("%q became %q", first.Message(), second.Message())
	}
}
