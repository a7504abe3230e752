package transfer

import (
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/transfer"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

func TestParseOwner(t *testing.T) {
	for name, want := range map[string]string{
		"ks/flux-system/apps":                          "Kustomization/flux-system/apps",
		"helmreleases.helm.toolkit.fluxcd.io/shop/pay": "HelmRelease/shop/pay",
		"helm/shop/pay":                                "Helm/shop/pay",
		"app/shop":                                     "Application/shop",
		"ks/apps":                                      "",
		"ks//apps":                                     "",
	} {
		got, err := parseOwner(name, owners.BuiltinTools())
		if (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestASecondTransferKeepsTheEarlierOldOwners(t *testing.T) {
	ref := func(name string) objmeta.Ref { return object.Manager(flux.Kustomization, name).ID().Ref() }
	first := must.Value(object.Deployment("").Edited(transfer.Edit(ref("c"), []objmeta.Ref{ref("a"), ref("b")})))
	second := must.Value(first.Edited(transfer.Edit(ref("b"), []objmeta.Ref{ref("c")})))
	if got, want := owners.OldOwnersOf(second), []objmeta.Ref{ref("a"), ref("c")}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if undone := must.Value(second.Edited(transfer.Edit(objmeta.Ref{}, nil))); len(undone.GetAnnotations()) > 0 {
		t.Errorf("called off, it has %v", undone.GetAnnotations())
	}
}

func lookUp(manager object.Object) func(objmeta.Ref) *flux.Manager {
	return func(objmeta.Ref) *flux.Manager { return flux.ReadManager(manager.Unstructured) }
}

func TestWhichHoldsOnlyThePluginCanLift(t *testing.T) {
	held := []*unstructured.Unstructured{object.Core("ConfigMap", "a").Unstructured, object.Core("Secret", "b").Unstructured}
	release := object.Manager(flux.HelmRelease, "pay")
	const all, secret = "[ConfigMap/shop/a Secret/shop/b]", "[Secret/shop/b]"
	for name, tc := range map[string]struct {
		id   objmeta.ID
		from objmeta.Ref
		old  object.Object
		want string
	}{
		"from a HelmRelease":          {objmeta.NamespaceID("shop"), release.ID().Ref(), release, secret},
		"from one with no inventory":  {objmeta.NamespaceID("shop"), release.ID().Ref(), release.Patch("x", "status: {inventory: null}"), all},
		"from the Helm CLI":           {objmeta.NamespaceID("shop"), objmeta.Ref{Kind: flux.Helm}, release, all},
		"of a kind that is untracked": {objmeta.ID{Kind: "Secret"}, release.ID().Ref(), release, all},
	} {
		m := move{id: tc.id, from: []objmeta.Ref{tc.from}, manager: lookUp(tc.old), config: must.Value(config.Load(""))}
		if got := fmt.Sprint(m.holdsLeftToUser(held)); got != tc.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestUndoDoesNotFreeAWaitingPrune(t *testing.T) {
	old := object.Manager(flux.Kustomization, "a")
	refs := []objmeta.Ref{old.ID().Ref()}
	must.Error(t, checkNobodyPrunes(refs, lookUp(old)), "")
	must.Error(t, checkNobodyPrunes(refs, lookUp(old.Failing(`delete failed: admission webhook "prune.fluxguard.io" denied the request`))), "is waiting to prune")
}
