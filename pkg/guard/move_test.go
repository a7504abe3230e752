package guard_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/fluxguard/fluxguard/internal/helmrelease"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/object"
)

const (
	ordersID = "shop_orders__PersistentVolumeClaim"
	atWork   = `status: {conditions: [{type: Reconciling, status: "True"}]}`
)

func orders(labels string) string {
	return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: shop, name: orders, labels: {" + labels + "}}}"
}

func claimRefused(owner string) string {
	return `admission webhook "owner.fluxguard.io" denied the request: [OwnedByAnother] Namespace/shop is owned by ` + owner + `, so it may not claim it`
}

func payRelease(name string, inventory ...string) object.Object {
	return object.Manager(flux.HelmRelease, name, inventory...).Patch("controller", "spec: {releaseName: pay, targetNamespace: shop}")
}

func released(release object.Object) object.Object {
	return release.Patch("controller", "status: {history: [{name: pay, namespace: shop}]}")
}

func TestPruneInAMove(t *testing.T) {
	claim := object.Apply("kustomize-controller", orders(byKustomization("a")))
	pruner, heir := kustomization("a", shopID, ordersID).Patch("controller", atWork), kustomization("b").Failing(claimRefused("Kustomization/flux-system/a"))
	applier := client{user: "system:serviceaccount:flux-system:flux-applier"}

	helmClaim := object.Apply("helm-controller", orders(object.Marks(flux.HelmRelease, "pay")))
	upgrading, helmHeir := payRelease("pay", shopID, ordersID).Patch("controller", atWork), kustomization("b").Failing(claimRefused("HelmRelease/flux-system/pay"))
	child := object.Apply("kustomize-controller", "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {namespace: flux-system, name: a, labels: {"+byKustomization("root")+"}}}")
	root := kustomization("root", "flux-system_a_kustomize.toolkit.fluxcd.io_Kustomization")
	helmShop := object.Apply("helm-controller", namespace(object.Marks(flux.HelmRelease, "pay"))).Patch("fluxguard",
		annotations(`fluxguard.io/contested-by: '{"claimant":"Kustomization/flux-system/b","owner":"HelmRelease/flux-system/pay","letGo":true}'`))
	stalled := payRelease("pay").Failing(`admission webhook "release.fluxguard.io" denied the request: Deployment/shop/web has a poison image`)
	if !guard.IsStalled(flux.ReadManager(stalled.Unstructured)) {
		t.Fatal("the release is not stalled")
	}
	fillsHome := kustomization("b", "flux-system_x__ConfigMap")
	bystander := fillsHome.Failing(claimRefused("Kustomization/flux-system/c"))
	shopGivenTo := func(name string) object.Object {
		return shop().Patch("fluxguard", annotations("fluxguard.io/owner: Kustomization/flux-system/"+name))
	}

	judge(t, guard.CheckPrune, []row{
		{"under any default account", applier.deletes(claim), with(pruner, heir), "cannot be pruned while Kustomization/flux-system/b is stalled"},
		{"by an account of another namespace", client{user: "system:serviceaccount:ops:flux-applier"}.deletes(claim), with(pruner, heir), admitted},
		{"beside a stalled release of another source", kustomizeController().deletes(claim), with(pruner, stalled.Patch("flux", "spec: {sourceRef: {name: charts}}")), admitted},
		{"beside a stalled release of its own source", kustomizeController().deletes(claim), with(pruner, stalled), "is stalled: it may be moving"},
		{"at the end of an upgrade", client{user: helm}.deletes(helmClaim), with(upgrading, helmHeir, helmShop), "cannot be pruned"},
		{"of an upgrade that keeps the Namespace", client{user: helm}.deletes(helmClaim), with(upgrading, helmHeir, shop()), admitted},
		{"of the old owner itself", kustomizeController().deletes(child), with(root, pruner, fillsHome.Failing(claimRefused("Kustomization/flux-system/a"))), admitted},
		{"of a manager that may be moving", kustomizeController().deletes(child), with(root, pruner, bystander), "it may be moving"},
		{"of a manager whose Namespace was transferred", kustomizeController().deletes(child), with(root, pruner, bystander, shopGivenTo("new")), admitted},
		{"of a manager that was given its Namespace", kustomizeController().deletes(child), with(root, pruner, bystander, shopGivenTo("a")), "it may be moving"},
	})
}

func TestOnlyAPeerInItsApplyStageDelaysAPrune(t *testing.T) {
	inShop := func(name string) *guard.Request {
		return kustomizeController().deletes(appliedByA("v1", "ConfigMap", "namespace: shop, name: "+name))
	}
	pruner := kustomization("a", shopID, "shop_settings__ConfigMap", "shop_settings-2bd4g5h6k7__ConfigMap").Patch("controller", atWork)
	peer := func(stage, applied string) object.Object {
		return kustomization("b").Patch("controller", fmt.Sprintf(`status: {observedGeneration: 1, lastAttemptedRevision: two, lastAppliedRevision: %s,
  conditions: [{type: Reconciling, status: "True", message: %q}]}`, applied, stage))
	}
	applying := peer("Detecting drift for revision two", "one")
	judge(t, guard.CheckPrune, []row{
		{"it applies a new revision", inShop("settings"), with(pruner, applying), "cannot be pruned yet: Kustomization/flux-system/b is applying"},
		{"it repeats its revision", inShop("settings"), with(pruner, peer("Detecting drift for revision two", "two")), admitted},
		{"it is building", inShop("settings"), with(pruner, peer("Building manifests for revision two", "one")), admitted},
		{"it is pruning too", inShop("settings"), with(pruner, applying.Patch("fluxguard", annotations("fluxguard.io/pruning: two"))), admitted},
		{"it is done", inShop("settings"), with(pruner, kustomization("b")), admitted},
		{"a generated ConfigMap", inShop("settings-2bd4g5h6k7"), with(pruner, applying), admitted},
		{"in another's Namespace", inShop("settings"), with(kustomization("a", "shop_settings__ConfigMap").Patch("controller", atWork), applying), admitted},
	})
}

// The API server asks again when the object changes under a delete, which then looks like the new owner's.
func TestAPruneThatWaitedSparesWhatWasTakenMeanwhile(t *testing.T) {
	taken := object.Apply("kustomize-controller", orders(byKustomization("b")))
	old, heir := kustomization("a", ordersID).Patch("controller", atWork), kustomization("b", ordersID)
	const refusal = "cannot be pruned by Kustomization/flux-system/a: Kustomization/flux-system/b has just taken it"
	judge(t, guard.CheckPrune, []row{
		{"the heir is done", kustomizeController().deletes(taken), with(old, heir), refusal},
		{"the heir is still applying", kustomizeController().deletes(taken), with(old, kustomization("b").Patch("controller", atWork)), refusal},
		{"under a default account", client{user: "system:serviceaccount:flux-system:flux-applier"}.deletes(taken), with(old, heir), refusal},
		{"the heir's own prune", kustomizeController().deletes(taken), with(kustomization("a", ordersID), heir.Patch("controller", atWork)), admitted},
	})
}

func TestFluxOperatorCannotDeleteWhatAnHeirHasTaken(t *testing.T) {
	taken := object.Apply("flux-operator", fmt.Sprintf("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: shop, name: orders, labels: {%s}}}",
		object.Marks(flux.ResourceSet, "heir")))
	old, heir := object.Manager(flux.ResourceSet, "old", ordersID), object.Manager(flux.ResourceSet, "heir", ordersID)
	deletion := client{user: "system:serviceaccount:flux-system:flux-operator"}.deletes(taken)
	judge(t, guard.CheckPrune, []row{
		{"the old one is pruning", deletion, with(old.Patch("controller", atWork), heir), "ResourceSet/flux-system/heir has just taken it"},
		{"the heir's own prune", deletion, with(old, heir.Patch("controller", atWork)), admitted},
		{
			"a FluxInstance is pruning", deletion, with(object.Manager(flux.FluxInstance, "flux", ordersID).Patch("controller", atWork), heir),
			"ResourceSet/flux-system/heir has just taken it",
		},
	})
}

// Flux writes its conditions first, and its inventory a moment later.
func TestAnHeirCountsBeforeItsInventoryIsWritten(t *testing.T) {
	web := func(kind, name string) string { return deployment(object.Marks(kind, name), "web:1") }
	taken := object.Apply("flux-operator", web(flux.ResourceSet, "old")).Apply("kustomize-controller", web(flux.Kustomization, "heir"))
	old := object.Manager(flux.ResourceSet, "old", taken.ID().InventoryID()).Patch("controller", atWork)
	heirAfter := func(outcome string, ended time.Time) object.Object {
		return kustomization("heir", "_other__Namespace").Patch("controller",
			fmt.Sprintf("status: {history: [{lastReconciledStatus: %s, lastReconciled: '%s'}]}", outcome, ended.UTC().Format(time.RFC3339)))
	}
	earlier, later := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	const inHealthChecks = `status: {conditions: [{type: Ready, status: Unknown}, {type: Healthy, status: Unknown},
  {type: Reconciling, status: "True", reason: Progressing, message: "Running health checks for revision main"}]}`
	deletion := client{user: "system:serviceaccount:flux-system:flux-operator"}.deletes(taken)
	const refusal = "Kustomization/flux-system/heir manages it too"
	judge(t, guard.CheckPrune, []row{
		{"it is Ready after a failure", deletion, with(old, heirAfter("ReconciliationFailed", later)), refusal},
		{"it is Ready after a success", deletion, with(old, heirAfter("ReconciliationSucceeded", earlier)), refusal},
		{"it checks health", deletion, with(old, heirAfter("ReconciliationSucceeded", earlier).Patch("controller", inHealthChecks)), refusal},
		{"it has dropped the object since", deletion, with(old, heirAfter("ReconciliationSucceeded", later)), admitted},
	})
}

func TestAnOldGeneratorCannotDeleteWhatItsHeirHasTaken(t *testing.T) {
	taken := object.Apply("source-watcher", `{apiVersion: source.toolkit.fluxcd.io/v1, kind: ExternalArtifact,
  metadata: {namespace: flux-system, name: bundle, labels: {source.extensions.fluxcd.io/generator: uid-heir}},
  spec: {sourceRef: {apiVersion: source.extensions.fluxcd.io/v1beta1, kind: ArtifactGenerator, namespace: flux-system, name: heir}}}`)
	heir := func(spec string) []object.Object {
		return with(object.Manager(flux.ArtifactGenerator, "heir").Patch("flux", "spec: "+spec).
			Patch("source-watcher", "status: {inventory: [{namespace: flux-system, name: bundle}]}"))
	}
	deletion := client{user: "system:serviceaccount:flux-system:source-watcher"}.deletes(taken)
	judge(t, guard.CheckOwner, []row{
		{"the heir still asks for it", deletion, heir("{artifacts: [{name: bundle}]}"), "belongs to ArtifactGenerator/flux-system/heir"},
		{"the heir has dropped it", deletion, heir("{artifacts: [{name: other}]}"), admitted},
		{"under a pattern", deletion, heir("{pathPattern: '@repo/{app}', artifacts: [{name: bundle}]}"), admitted},
	})
}

func TestFluxKeepsItsOwnNamespace(t *testing.T) {
	named := func(name string) object.Object {
		return object.Apply("kustomize-controller", fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s}}}", name, byKustomization("a")))
	}
	pruner := kustomization("a", "_flux-system__Namespace", shopID).Patch("controller", atWork)
	controller := object.Parse("{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: flux-system, name: kustomize-controller}}")
	const refusal = "Flux's own controllers run in it"
	judge(t, guard.CheckOwner, []row{
		{"as itself", kustomizeController().deletes(named("flux-system")), with(pruner), refusal},
		{"as a default account", client{user: "system:serviceaccount:flux-system:flux-applier"}.deletes(named("flux-system")), with(pruner, controller), refusal},
		{"and prunes any other", kustomizeController().deletes(named("shop")), with(pruner, controller), admitted},
	})
}

func TestASecondHelmRelease(t *testing.T) {
	first := released(payRelease("first"))
	renamed := payRelease("again").Patch("flux", "spec: {releaseName: other}")
	const refusal = "Helm/shop/pay is owned by HelmRelease/flux-system/first, so HelmRelease/flux-system/again may not claim it"
	for name, tc := range map[string]struct {
		writer, release string
		cluster         []object.Object
		want            string
	}{
		"is refused": {"again", "pay", with(first, payRelease("again")), refusal},
		"also if renamed since its upgrade began": {"again", "pay", with(first, renamed), refusal},
		"does not stop the first":                 {"first", "pay", with(first, payRelease("again")), admitted},
		"takes over from a suspended one":         {"again", "pay", with(first.Patch("flux", "spec: {suspend: true}"), payRelease("again")), admitted},
		"of another name is no second one":        {"again", "other", with(first, renamed), admitted},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(tc.cluster...)
			c.unreachable = true // a release without a verdict would be admitted
			stored := &helmrelease.Release{Name: tc.release, Namespace: "shop", Manifest: deployment(object.Marks(flux.HelmRelease, tc.writer), "web:1")}
			verdict, err := judgeRelease(t.Context(), c.guard(), stored)
			expect(t, verdict, err, tc.want)
		})
	}
}

func TestDeletionPolicyOverridesPrune(t *testing.T) {
	for spec, cascades := range map[string]bool{
		"prune: true": true, "prune: false": false, "prune: true, suspend: true": false,
		"prune: false, deletionPolicy: Delete": true, "prune: true, deletionPolicy: Orphan": false,
	} {
		if got := flux.ReadManager(kustomization("a").Patch("flux", "spec: {"+spec+"}").Unstructured).Cascades; got != cascades {
			t.Errorf("%s: its deletion deletes its objects: %t", spec, got)
		}
	}
}

// lock waits for a manager that is applying, and the webhook does not wake one.
func TestARefusedReleaseIsNotApplying(t *testing.T) {
	for ready, applying := range map[string]bool{"Unknown": true, "False": false} {
		status := fmt.Sprintf(`status: {conditions: [{type: Ready, status: %q}, {type: Reconciling, status: "True", message: "Running 'upgrade' action"}]}`, ready)
		if got := flux.ReadManager(payRelease("pay").Patch("controller", status).Unstructured).Applying; got != applying {
			t.Errorf("Ready is %s, and Applying %t", ready, got)
		}
	}
}
