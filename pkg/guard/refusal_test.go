package guard_test

import (
	"fmt"
	"testing"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Only the codes and the order of the names count, inside the words of Flux's controllers.
func TestADenialIsReadBackFromACondition(t *testing.T) {
	const (
		dryRun  = `Namespace/shop dry-run failed (Forbidden): admission webhook "owner.fluxguard.io" denied the request: `
		prune   = `delete failed, errors: Namespace/shop delete failed: admission webhook "owner.fluxguard.io" denied the request: `
		upgrade = `Helm upgrade failed: create: failed to create: admission webhook "release.fluxguard.io" denied the request: ` +
			"[OwnedByAnother] Helm release shop/pay is refused whole, and nothing of it was applied: "
	)
	type reading struct {
		stalled, outage, refusedDeletion, refusedShop bool
		contests, named                               string
	}
	for failure, want := range map[string]reading{
		dryRun + "[OwnedByAnother] Namespace/shop is owned by Kustomization/flux-system/a, so Kustomization/flux-system/b may not claim it.": {
			stalled: true, contests: "Namespace/shop of Kustomization/flux-system/a;", named: "[Kustomization/flux-system/a]",
		},
		dryRun + "[EditByNonOwner] In other words (Namespace/shop): ask Kustomization/flux-system/a.": {
			stalled: true, contests: "Namespace/shop of Kustomization/flux-system/a;", named: "[Kustomization/flux-system/a]",
		},
		dryRun + "[OwnedByAnother] Namespace/shop is owned by Terraform, so Kustomization/flux-system/b may not claim it.": {
			stalled: true, contests: "Namespace/shop of ;", named: "[]",
		},
		// A condition can outlast an upgrade from a release that wrote no codes. It still shows a stall, which keeps what may be moving.
		dryRun + "Namespace/shop is owned by Kustomization/flux-system/a, so": {stalled: true, named: "[Kustomization/flux-system/a]"},
		upgrade + "Namespace/x is owned by Helm/x/y, so … | [OwnedByAnother] Namespace/z is owned by ResourceSet/z/set, so …": {
			stalled: true, contests: "Namespace/x of Helm/x/y;Namespace/z of ResourceSet/z/set;", named: "[ResourceSet/z/set]",
		},
		dryRun + `[Locked] Namespace/shop is locked ("[OwnedByAnother] Namespace/x is owned by Helm/x/y, \" the upgrade ends with a deletion, and ")`: {stalled: true, named: "[]"},
		prune + "[ContainsLocked] Namespace/shop cannot be deleted while Deployment/shop/web is locked.":                                              {refusedDeletion: true, refusedShop: true, named: "[]"},
		unreachable: {stalled: true, outage: true, named: "[]"},
		`failed calling webhook "policy.example.com": Namespace/x is owned by Helm/x/y, so`: {named: "[]"},
	} {
		m := flux.ReadManager(kustomization("b").Failing(failure).Unstructured)
		got := reading{
			stalled: guard.IsStalled(m), outage: guard.IsOutage(m.Failure), refusedDeletion: guard.WasRefusedDeletion(m),
			refusedShop: guard.WasRefusedDeletionOf(m, objmeta.NamespaceID("shop")), named: fmt.Sprint(otherManagersNamedIn(m)),
		}
		for _, contest := range guard.ContestsOf(m) {
			got.contests += fmt.Sprintf("%s of %s;", contest.Object, contest.Owner)
		}
		if got != want {
			t.Errorf("%s\ngot  %+v\nwant %+v", failure, got, want)
		}
	}

	t.Run("a refused prune frees the object", func(t *testing.T) {
		owner := kustomization("a", shopID).Failing(prune + "[Contested] Namespace/shop is kept for Kustomization/flux-system/b, which may now claim it.")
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

func otherManagersNamedIn(m *flux.Manager) (named []objmeta.Ref) {
	for _, denial := range guard.DenialsIn(m) {
		for _, name := range denial.Names {
			if _, isManager := flux.ManagerID(name); isManager && name != m.Ref() {
				named = append(named, name)
			}
		}
	}
	return named
}

func TestARefusalNamesWholeObjects(t *testing.T) {
	m := &flux.Manager{Failure: `Deployment/shop2/web dry-run failed: admission webhook "lock.fluxguard.io" denied the request: [Frozen] Namespace/shop2 is locked ("Namespace/shop")`}
	for name, want := range map[string]bool{"shop2": true, "shop": false} {
		if over, in := guard.WasRefusedOver(m, objmeta.NamespaceID(name)), guard.WasRefusedIn(m, name); over != want || in != want {
			t.Errorf("%s: refused over it: %t, and in it: %t", name, over, in)
		}
	}
}
