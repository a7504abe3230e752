package guard_test

import (
	"fmt"
	"testing"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// A manager's condition can outlast an upgrade of the webhook. These are the words of format 1,
// inside those of Flux's controllers. Add to them; do not change them.
func TestReleasedWordingIsReadBack(t *testing.T) {
	const (
		dryRun  = `Namespace/shop dry-run failed (Forbidden): admission webhook "owner.fluxguard.io" denied the request: `
		prune   = `delete failed, errors: Namespace/shop delete failed: admission webhook "owner.fluxguard.io" denied the request: `
		upgrade = `Helm upgrade failed: create: failed to create: admission webhook "release.fluxguard.io" denied the request: ` +
			"Helm release shop/pay is refused whole, and nothing of it was applied: "
	)
	type reading struct {
		stalled, outage, refusedDeletion, refusedShop bool
		contests, named                               string
	}
	for failure, want := range map[string]reading{
		dryRun + "Namespace/shop is owned by Kustomization/flux-system/a, so Kustomization/flux-system/b may not claim it.": {
			stalled: true, contests: "Namespace/shop of Kustomization/flux-system/a;", named: "[Kustomization/flux-system/a]",
		},
		upgrade + "Namespace/x is owned by Helm/x/y, so … | Namespace/z is owned by ResourceSet/z/set, so …": {
			stalled: true, contests: "Namespace/x of Helm/x/y;Namespace/z of ResourceSet/z/set;", named: "[ResourceSet/z/set]",
		},
		dryRun + `Namespace/shop is locked ("Namespace/x is owned by Helm/x/y, \" the upgrade ends with a deletion, and ")`: {stalled: true, named: "[]"},
		prune + "Namespace/shop cannot be deleted while Deployment/shop/web is locked.":                                     {refusedDeletion: true, refusedShop: true, named: "[]"},
		unreachable: {stalled: true, outage: true, named: "[]"},
		`failed calling webhook "policy.example.com": Namespace/x is owned by Helm/x/y, so`: {named: "[]"},
	} {
		m := flux.ReadManager(kustomization("b").Failing(failure).Unstructured)
		got := reading{
			stalled: guard.IsStalled(m), outage: guard.IsOutage(m.Failure), refusedDeletion: guard.WasRefusedDeletion(m),
			refusedShop: guard.WasRefusedDeletionOf(m, objmeta.NamespaceID("shop")), named: fmt.Sprint(guard.ManagersNamedIn(m)),
		}
		for _, contest := range guard.ContestsOf(m) {
			got.contests += fmt.Sprintf("%s of %s;", contest.Object, contest.Owner)
		}
		if got != want {
			t.Errorf("%s\ngot  %+v\nwant %+v", failure, got, want)
		}
	}

	t.Run("a refused prune frees the object", func(t *testing.T) {
		owner := kustomization("a", shopID).Failing(prune + "Namespace/shop is kept for Kustomization/flux-system/b, which may now claim it.")
		verdict, err := newCluster(owner).guard().Judge(t.Context(), guard.CheckOwner, claimOfB(shop()))
		expect(t, verdict, err, admitted)
	})
}

func TestOnlyOurWebhooksMakeAStall(t *testing.T) {
	for failure, want := range map[string][2]bool{
		`customresourcedefinitions "poisonimages.fluxguard.io" is forbidden`:                    {false, false},
		`CRD "freezes.fluxguard.io": failed calling webhook "policy.example.com": timeout`:      {false, false},
		`"poisonimages.fluxguard.io": admission webhook "lock.fluxguard.io" denied the request`: {true, false},
		`Internal error occurred: failed calling webhook "lock.fluxguard.io": timeout`:          {true, true},
	} {
		m := flux.ReadManager(kustomization("a").Failing(failure).Unstructured)
		if got := [2]bool{guard.IsStalled(m), guard.IsOutage(failure)}; got != want {
			t.Errorf("%s: a stall, and an outage: got %v", failure, got)
		}
	}
}
