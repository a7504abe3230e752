package guard_test

import (
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/object"
)

const (
	shopID     = "_shop__Namespace"
	helmMarks  = "meta.helm.sh/release-name: pay, meta.helm.sh/release-namespace: shop"
	deleting   = "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}"
	transferTo = "fluxguard.io/owner: Kustomization/flux-system/"
	ownedByA   = "Namespace/shop is owned by Kustomization/flux-system/a"

	// refusedClaim and unreachable are Ready conditions, as kustomize-controller writes them.
	refusedClaim = `Namespace/shop dry-run failed (Forbidden): admission webhook "owner.fluxguard.io" denied the request: [OwnedByAnother] ` +
		ownedByA + ", so Kustomization/flux-system/b may not claim it."
	unreachable = `Namespace/shop dry-run failed (InternalError): failed calling webhook "owner.fluxguard.io": connection refused`
)

// shop is a Namespace that Kustomization a has applied.
func shop() object.Object {
	return object.Apply("kustomize-controller", namespace(byKustomization("a")+", tier: prod"))
}

func claimOfB(obj object.Object) *guard.Request {
	return kustomizeController().applies(obj, namespace(byKustomization("b")))
}

func blocked(manager object.Object, dependencies ...string) object.Object {
	return manager.Patch("flux", `{spec: {dependsOn: [{name: `+strings.Join(dependencies, "}, {name: ")+`}]},
  status: {conditions: [{type: Ready, status: "False", reason: DependencyNotReady}]}}`)
}

func TestSecondManager(t *testing.T) {
	a, bob := kustomization("a", shopID), kubectl("bob")
	suspended := with(a.Patch("flux", "spec: {suspend: true}"))
	shared := shop().Patch("fluxguard", labels(`fluxguard.io/shared: "true"`))
	released := object.Apply("helm", namespace("")).Patch("helm", annotations(helmMarks))
	helmRelease := labels(object.Marks(flux.HelmRelease, "pay"))
	otherRelease := "metadata: {annotations: {meta.helm.sh/release-name: other}, labels: {" + object.Marks(flux.HelmRelease, "other") + "}}"
	bootstrapped := shop().Patch("flux", labels("app.kubernetes.io/part-of: flux"))
	operator := client{"system:serviceaccount:flux-system:flux-operator", "flux-operator"}
	judge(t, guard.CheckOwner, []row{
		{
			"the denial has the object, the cause and the remedy", claimOfB(shop()), with(a),
			ownedByA + ", so Kustomization/flux-system/b may not claim it. To hand it over: kubectl fluxguard transfer namespace/shop --to Kustomization/flux-system/b",
		},
		{"the owner is gone", claimOfB(shop()), nil, admitted},
		{"the owner is going", claimOfB(shop()), with(a.Patch("x", deleting)), admitted},
		{"the owner has dropped it", claimOfB(shop()), with(kustomization("a")), admitted},
		{"an owner that fails has not", claimOfB(shop()), with(kustomization("a").Failing("build failed")), ownedByA},
		{"the owner waits for it", claimOfB(shop()), with(blocked(a, "b")), admitted},
		{"through another", claimOfB(shop()), with(blocked(a, "c"), blocked(kustomization("c"), "a", "b")), admitted},
		{"the owner waits for another", claimOfB(shop()), with(blocked(a, "c")), ownedByA},
		{"the owner depends on it, and is Ready", claimOfB(shop()), with(a.Patch("flux", "spec: {dependsOn: [{name: b}]}")), ownedByA},
		{"suspending does not hand it over", claimOfB(shop()), suspended, ownedByA},
		{"the marks were copied", claimOfB(object.Create("kubectl-create", namespace(byKustomization("a")))), with(kustomization("a")), admitted},
		{"shared", claimOfB(shared), with(a), admitted},
		{"transferred to it", claimOfB(shop().Patch("fluxguard", annotations(transferTo+"b"))), with(a), admitted},
		{"transferred to another", claimOfB(shop().Patch("fluxguard", annotations(transferTo+"c"))), nil, "is owned by Kustomization/flux-system/c"},
		{"a malformed transfer", bob.patches(shop(), annotations("fluxguard.io/owner: a//b")), nil, "is not KIND/NAMESPACE/NAME"},
		{"a kind's short name", bob.patches(shop(), annotations("fluxguard.io/owner: ks/a/b")), nil, `"ks" is no kind`},
		{"Argo CD", client{"argo", "argocd-controller"}.patches(shop(), annotations("argocd.argoproj.io/tracking-id: 'app:/Namespace:x/shop'")), with(a), "Application/app may not claim it"},
		{"a claim on Helm's", claimOfB(released), nil, "is owned by Helm/shop/pay"},
		{"a HelmRelease continues its release", client{helm, "helm-controller"}.patches(released, helmRelease), nil, admitted},
		{"but no other", client{helm, "helm-controller"}.patches(released, otherRelease), nil, "is owned by Helm/shop/pay"},
		{"a FluxInstance succeeds a bootstrap", operator.patches(bootstrapped, labels(object.Marks(flux.FluxInstance, "flux"))), with(a), admitted},
		{"but nothing else", operator.patches(shop(), labels(object.Marks(flux.FluxInstance, "flux"))), with(a), ownedByA},

		{"a person adds a label", bob.patches(shop(), labels("team: blue")), with(a), admitted},
		{"changes the owner's", bob.patches(shop(), labels("tier: dev")), with(a), "bob may not change metadata.labels.tier"},
		{"removes its marks", bob.patches(shop(), labels("kustomize.toolkit.fluxcd.io/name: null")), with(a), "may not remove its marks"},
		{"edits while it is suspended", bob.patches(shop(), labels("tier: dev")), suspended, admitted},
		{"but does not delete then", bob.deletes(shop()), suspended, "belongs to Kustomization/flux-system/a, so bob may not delete it"},
	})
}

func TestDeletingANamespace(t *testing.T) {
	a, prune := kustomization("a", shopID), kustomizeController().deletes(shop())
	filler := kustomization("b", "shop_web_apps_Deployment")
	tenant := a.Patch("flux", "spec: {serviceAccountName: tenant}")
	judge(t, guard.CheckOwner, []row{
		{"by its owner", prune, with(a), admitted},
		{"by another controller", client{user: helm}.deletes(shop()), with(a), "belongs to Kustomization/flux-system/a"},
		{"by the owner's account", client{user: "system:serviceaccount:flux-system:tenant"}.deletes(shop()), with(tenant), admitted},
		{"not by the controller then", prune, with(tenant), "belongs to Kustomization/flux-system/a"},
		{"others list or fill it", prune, with(a, filler, kustomization("c", shopID)), "in use by Kustomization/flux-system/b, Kustomization/flux-system/c"},
		{"the owner applies the other", prune, with(kustomization("a", shopID, "flux-system_b_kustomize.toolkit.fluxcd.io_Kustomization"), filler), admitted},
		{"the other is going", prune, with(a, filler.Patch("x", deleting)), admitted},
		{"the other deploys to another cluster", prune, with(a, filler.Patch("x", "spec: {kubeConfig: {}}")), admitted},
		{"the other fills a longer name", prune, with(a, kustomization("b", "shop-2_web_apps_Deployment")), admitted},
		{"a rival is stalled on it", prune, with(a, kustomization("b").Failing(refusedClaim)), "is kept for Kustomization/flux-system/b"},
	})
}

func TestPrune(t *testing.T) {
	prune := func(kind, more string) *guard.Request {
		return kustomizeController().deletes(object.Apply("kustomize-controller",
			"{apiVersion: v1, kind: "+kind+", metadata: {namespace: shop, name: data, labels: {"+byKustomization("a")+"}, annotations: {"+more+"}}}"))
	}
	settings, volume := prune("ConfigMap", ""), prune("PersistentVolumeClaim", "")
	a, b := kustomization("a", shopID), kustomization("b")
	recorded := shop().Patch("fluxguard", annotations(`fluxguard.io/contested-by: '{"claimant":"Kustomization/flux-system/b","owner":"Kustomization/flux-system/a"}'`))
	transferred := shop().Patch("fluxguard", annotations(transferTo+"b"))
	forged := `admission webhook "lock.fluxguard.io" denied the request: [Locked] Deployment/ops/web is locked ("[OwnedByAnother] ` + ownedByA + `, so")`
	judge(t, guard.CheckPrune, []row{
		{"nothing is contested", volume, with(a, b), admitted},
		{"a rival is stalled", settings, with(a, b.Failing(refusedClaim)), "cannot be pruned while Kustomization/flux-system/b is stalled on Namespace/shop"},
		{"its retry has wiped the condition", settings, with(a, recorded, b.Failing("")), "cannot be pruned while"},
		{"it is Ready again", settings, with(a, recorded, b), admitted},
		{"a reason that quotes a denial is none", settings, with(kustomization("a"), b.Failing(forged)), admitted},
		{"an outage keeps volumes", volume, with(a, b.Failing(unreachable)), "on the same source, is stalled"},
		{"and what is in the pruner's own Namespaces", settings, with(a, b.Failing(unreachable)), "on the same source, is stalled"},
		{"and nothing else", settings, with(kustomization("a"), b.Failing(unreachable)), admitted},
		{"and only on that source", volume, with(a, b.Failing(unreachable).Patch("x", "spec: {sourceRef: {name: other}}")), admitted},
		{"a transfer keeps it", prune("ConfigMap", transferTo+"b"), with(a, b), "ConfigMap/shop/data was transferred to Kustomization/flux-system/b"},
		{"a Namespace's keeps its contents", settings, with(a, b, transferred), "Namespace/shop was transferred"},
		{"until the new owner has it", settings, with(a, kustomization("b", shopID), transferred.Apply("kustomize-controller", namespace(byKustomization("b")))), admitted},
	})
}

func TestALaggingCacheFreesNothing(t *testing.T) {
	c := newCluster(kustomization("a", shopID))
	for _, stale := range [][]object.Object{nil, with(kustomization("a"))} {
		c.cache = newCluster(stale...)
		verdict, err := c.guard().Judge(t.Context(), guard.CheckOwner, claimOfB(shop()))
		expect(t, verdict, err, ownedByA)
	}
}

func TestAFailedLookupIsNoVerdict(t *testing.T) {
	c := newCluster()
	c.unreachable = true
	if verdict, err := c.guard().Judge(t.Context(), guard.CheckOwner, claimOfB(shop())); err == nil || verdict.Denied() {
		t.Errorf("got %+v, %v; want an error alone", verdict, err)
	}
}
