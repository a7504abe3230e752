package guard_test

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	webhookerrors "k8s.io/apiserver/pkg/admission/plugin/webhook/errors"

	"github.com/fluxguard/fluxguard/internal/helmrelease"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

// Scripts and alerts go by these codes, so the test spells each one out.
func TestEachDenialHasItsReason(t *testing.T) {
	bob, controller := kubectl("bob"), kustomizeController()
	a, b := kustomization("a", shopID), kustomization("b")
	locked := lockedWeb("all", "")
	applied := func(manifest string) object.Object { return object.Apply("kustomize-controller", manifest) }
	claim := applied(orders(byKustomization("a")))
	usesClaim := web().Patch("x", "spec: {template: {spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: orders}}]}}}")
	held := web().Patch("fluxguard", `metadata: {labels: {fluxguard.io/held: "true"}, annotations: {fluxguard.io/held-for: '{"skip":{"locks":["shop_web_apps_Deployment"]}}'}}`)
	container := shop().Patch("fluxguard", `metadata: {labels: {fluxguard.io/kept: "true", fluxguard.io/contains-protected: "true"},
  annotations: {fluxguard.io/kept-for: '{"containsProtected":{"reasons":["protection:`+ordersID+`"]}}'}}`)
	fluxSystem := applied("{apiVersion: v1, kind: Namespace, metadata: {name: flux-system, labels: {" + byKustomization("a") + "}}}")
	twoOwners := claim.Patch("helm-controller", labels(object.Marks(flux.HelmRelease, "pay")))
	renamed := released(payRelease("old")).Patch("kustomize-controller", labels(byKustomization("a")))

	tested := []guard.Code{guard.CodeProtectionIncomplete, guard.CodeReleaseUnreadable, guard.CodeReleaseUnjudged} // the webhook's own: see test/admission
	for _, tc := range []struct {
		want    guard.Code
		check   guard.Check
		request *guard.Request
		cluster []object.Object
	}{
		{"Locked", guard.CheckLock, bob.deletes(locked), nil},
		{"LockInvalid", guard.CheckLock, kubectl("alice").patches(web(), lock("yes", "")), nil},
		{"LockOfAnotherUser", guard.CheckLock, plugin("bob").patches(web(), lock("all", "")), nil},
		{"LockWouldBeLost", guard.CheckLock, client{"alice", "kubectl-replace"}.patches(locked, labels("fluxguard.io/locked: null")), nil},
		{"LockExpired", guard.CheckLock, plugin("alice").patches(web(), lock("all", "fluxguard.io/lock-expires: '2020-01-01T00:00:00Z'")), nil},
		{"Frozen", guard.CheckFreeze, bob.deletes(web()), frozenShop("all")},
		{"Frozen", guard.CheckFreeze, kubectl(velero).creates(pod("", "")), frozenShop("all")},
		{"ContainsLocked", guard.CheckContents, bob.deletes(shop()), with(locked)},
		{"NeededByLocked", guard.CheckNeeded, controller.deletes(claim), with(a, usesClaim.Patch("fluxguard", lock("all", "")))},
		{"Held", guard.CheckHold, bob.patches(held, annotations("fluxguard.io/held-for: null")), nil},
		{"FreezeInvalid", guard.CheckSchedule, bob.creates(freezeManifest("a", "weekly: [never]")), nil},
		{"ExemptionInvalid", guard.CheckExempt, bob.patches(web(), exemption("bob", "")), nil},
		{"ExemptionForbidden", guard.CheckExempt, bob.patches(web(), exemption("bob", inAnHour)), nil},
		{"GateClosed", guard.CheckGate, bob.deletes(gate("")), nil},
		{"GateInvalid", guard.CheckGate, plugin("approver").patches(gate(""), approval(commitB, "bob")), nil},
		{"ImageBanned", guard.CheckPoisonSource, bob.creates(ociSource("tag: '2'")), banned("image: 'example.com/chart:2'")},
		{"ImageBanned", guard.CheckPoison, bob.patches(web(), setImage("web:2")), banned("image: 'web:2'")},
		{"PoisonImageInvalid", guard.CheckPoisonImage, bob.creates(poisonImage("image: 'not an image'")), nil},
		{"OwnedByAnother", guard.CheckOwner, claimOfB(shop()), with(a)},
		{"EditByNonOwner", guard.CheckOwner, bob.patches(shop(), labels("tier: dev")), with(a)},
		{"DeleteByNonOwner", guard.CheckOwner, bob.deletes(shop()), with(a)},
		{"InUse", guard.CheckOwner, controller.deletes(shop()), with(a, kustomization("b", ordersID))},
		{"FluxNamespace", guard.CheckOwner, controller.deletes(fluxSystem), with(a)},
		{"TransferInvalid", guard.CheckOwner, bob.patches(shop(), annotations("fluxguard.io/owner: a//b")), nil},
		{"ManagedByAnother", guard.CheckPrune, controller.deletes(twoOwners), with(a, payRelease("pay", ordersID))},
		{"Transferred", guard.CheckPrune, controller.deletes(claim.Patch("fluxguard", annotations(transferTo+"b"))), with(a, b)},
		{
			"JustTaken", guard.CheckPrune, controller.deletes(applied(orders(byKustomization("b")))),
			with(kustomization("a", ordersID).Patch("controller", atWork), kustomization("b", ordersID)),
		},
		{"Contested", guard.CheckPrune, controller.deletes(claim), with(a, b.Failing(refusedClaim))},
		{"MayBeMoving", guard.CheckPrune, controller.deletes(claim), with(a, b.Failing(unreachable))},
		{"ReleaseShared", guard.CheckPrune, controller.deletes(renamed), with(kustomization("a", objmeta.IDOf(renamed).InventoryID()), payRelease("new"))},
		{"Protected", guard.CheckProtect, bob.deletes(object.Create("kubectl", orders("fluxguard.io/protected: 'true'"))), nil},
		{"ContainsProtected", guard.CheckProtect, bob.deletes(container), nil},
		{"ProtectionInvalid", guard.CheckProtect, bob.creates(orders("fluxguard.io/protected: maybe")), nil},
		{
			"ProtectionWouldBeLost", guard.CheckProtect,
			client{"bob", "kubectl-replace"}.patches(claim.Labelled("fluxguard", "fluxguard.io/protected: 'true'"), labels("fluxguard.io/protected: null")), nil,
		},
		{"StoresData", guard.CheckProtectData, controller.deletes(claim), with(a)},
	} {
		verdict, err := newCluster(tc.cluster...).guard().Judge(t.Context(), tc.check, tc.request)
		if err != nil || verdict.Code != tc.want {
			t.Errorf("got %+v, %v; want the reason %s", verdict, err, tc.want)
		}
		tested = append(tested, tc.want)
	}
	if got, want := sets.New(tested...), sets.New(guard.Codes()...); !got.Equal(want) {
		t.Errorf("this table and guard.Codes differ in %v", sets.List(got.SymmetricDifference(want)))
	}
}

func TestEachReasonIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/reason-codes.md")
	must.Succeed(t, err)
	documented := sets.New[guard.Code]()
	for _, row := range regexp.MustCompile("(?m)^\\| `([A-Z]\\w+)` \\|").FindAllSubmatch(page, -1) {
		documented.Insert(guard.Code(row[1]))
	}
	if differing := documented.SymmetricDifference(sets.New(guard.Codes()...)); len(differing) > 0 {
		t.Errorf("docs/reference/reason-codes.md and guard.Codes differ in %v", sets.List(differing))
	}
}

func TestAReleaseHasTheReasonOfItsFirstDenial(t *testing.T) {
	stored := &helmrelease.Release{Name: "pay", Namespace: "shop", Manifest: deployment("", "web:2")}
	verdict, err := judgeRelease(t.Context(), newCluster(append(frozenShop("all"), banned("image: web")...)...).guard(), stored)
	if err != nil || verdict.Code != guard.CodeFrozen || !strings.Contains(verdict.Denial, "poison") {
		t.Errorf("got %+v, %v", verdict, err)
	}
}

func TestDenialOf(t *testing.T) {
	sent := guard.Verdict{Code: guard.CodeLocked, Denial: "Deployment/shop/web is locked"}
	through := func(webhook string, status *metav1.Status) error {
		return fmt.Errorf("applying: %w", webhookerrors.ToStatusErr(webhook, status))
	}
	if got, isOurs := guard.DenialOf(through("lock.fluxguard.io", sent.Status())); !isOurs || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, %t", got, isOurs)
	}
	earlierRelease := sent.Status()
	earlierRelease.Details, earlierRelease.Message = nil, sent.Denial
	if got, isOurs := guard.DenialOf(through("lock.fluxguard.io", earlierRelease)); !isOurs || got.Denial != sent.Denial || got.Code != "" {
		t.Errorf("without a reason, got %+v, %t", got, isOurs)
	}
	for _, err := range []error{nil, errors.New("refused"), through("policy.example.com", sent.Status())} {
		if _, isOurs := guard.DenialOf(err); isOurs {
			t.Errorf("%v is taken for a denial of ours", err)
		}
	}
}
