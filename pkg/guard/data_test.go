package guard_test

import (
	"net/http"
	"testing"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

const (
	optOut    = "fluxguard.io/protected: 'false'"
	holdsData = "holds data, so Kustomization/flux-system/a may not delete it"
)

func appliedByA(apiVersion, kind, metadata string) object.Object {
	return object.Apply("kustomize-controller", "{apiVersion: "+apiVersion+", kind: "+kind+", metadata: {"+metadata+", labels: {"+byKustomization("a")+"}}}")
}

func ownedBy(claim object.Object, apiVersion, kind, name string) object.Object {
	return claim.Patch("operator", "metadata: {ownerReferences: [{apiVersion: "+apiVersion+", kind: "+kind+", name: "+name+", uid: x}]}")
}

func TestWhatIsData(t *testing.T) {
	claim, plain := object.Apply("kustomize-controller", orders(byKustomization("a"))), object.Create("operator", orders(""))
	set, widget := appliedByA("apps/v1", "StatefulSet", "namespace: shop, name: db"), appliedByA("example.com/v1", "Widget", "namespace: shop, name: one")
	a := kustomization("a", shopID, ordersID, set.ID().InventoryID(), widget.ID().InventoryID()).Patch("controller", atWork)
	prune := kustomizeController().deletes
	judge(t, guard.CheckProtectData, []row{
		{"a claim", prune(claim), with(a), holdsData},
		{"a claim that a person deletes", kubectl("bob").deletes(claim), with(a), admitted},
		{"a claim from the output of helm template", prune(claim.Patch("x", annotations("helm.sh/hook: pre-install"))), with(a), holdsData},
		{"a claim of a Pod", prune(ownedBy(claim, "v1", "Pod", "web")), with(a), admitted},
		{"a volume", prune(appliedByA("v1", "PersistentVolume", "name: disk")), with(a), holdsData},
		{"a CRD", prune(appliedByA("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: a.b.c")), with(a), "takes all objects of its kind along"},
		{"a Namespace with a claim", prune(shop()), with(a, plain), "holds data (PersistentVolumeClaim/shop/orders)"},
		{"a Namespace with only a Pod's claim", prune(shop()), with(a, ownedBy(plain, "v1", "Pod", "web")), admitted},
		{"a StatefulSet that owns a claim", prune(set), with(a, ownedBy(plain, "apps/v1", "StatefulSet", "db")), "fluxguard has it left behind"},
		{"a StatefulSet that retains it", prune(set), with(a, plain), admitted},
		{
			"the owner of that StatefulSet", prune(widget), with(a, ownedBy(set, "example.com/v1", "Widget", "one"), ownedBy(plain, "apps/v1", "StatefulSet", "db")),
			"To have it left behind: kubectl fluxguard protect widget.example.com/one -n shop",
		},
	})
}

func TestOptingOutOfTheProtectionOfData(t *testing.T) {
	claim := object.Apply("kustomize-controller", orders(byKustomization("a")))
	a := kustomization("a", shopID, ordersID).Patch("controller", atWork)
	child := a.Labelled("flux-operator", object.Marks(flux.ResourceSet, "previews"))
	previews := func(inventory ...string) object.Object {
		return object.Manager(flux.ResourceSet, "previews", inventory...).Labelled("kubectl", optOut)
	}
	prune := kustomizeController().deletes
	judge(t, guard.CheckProtectData, []row{
		{"on the object", prune(claim.Labelled("fluxguard", optOut)), with(a), admitted},
		{"on its Namespace", prune(claim), with(a, shop().Labelled("kubectl-label", optOut)), admitted},
		{"as protect --undo once left it on a Namespace", prune(claim), with(a, shop().Labelled("fluxguard", optOut)), holdsData},
		{"on its manager", prune(claim), with(a.Labelled("kubectl", optOut)), admitted},
		{"on a manager above", prune(claim), with(child, previews(a.ID().InventoryID())), admitted},
		{"on a former parent", prune(claim), with(child, previews()), holdsData},
		{
			"on a parent that is gone", prune(claim),
			with(child.Patch("x", deleting).Patch("fluxguard", annotations("fluxguard.io/unprotected-by: ResourceSet/flux-system/previews"))), admitted,
		},
		{
			"not for a Namespace with a protected claim", prune(shop()),
			with(a.Labelled("kubectl", optOut), claim.Labelled("fluxguard", "fluxguard.io/protected: 'true'")), "holds data",
		},
	})
}

func TestARefusedDeleteOfDataIsRecorded(t *testing.T) {
	claim := object.Apply("kustomize-controller", orders(byKustomization("a")))
	a := kustomization("a", ordersID).Patch("controller", atWork)
	a.SetResourceVersion("7")
	forces := a.Patch("flux", "spec: {force: true}")
	spared := claim.Labelled("fluxguard", "kustomize.toolkit.fluxcd.io/prune: disabled")
	droppedAt := func(version string) object.Object {
		return spared.Patch("kubectl-fluxguard", annotations("fluxguard.io/left-behind-by: Kustomization/flux-system/a, fluxguard.io/left-behind-by-version: '"+version+"'"))
	}
	helmClaim := object.Apply("helm-controller", orders(object.Marks(flux.HelmRelease, "pay")))
	for name, tc := range map[string]struct {
		request  *guard.Request
		cluster  []object.Object
		code     int32
		isForced bool
	}{
		"a prune":                             {kustomizeController().deletes(claim), with(a), http.StatusForbidden, false},
		"a prune that is asked about again":   {kustomizeController().deletes(droppedAt("7")), with(forces), http.StatusForbidden, false},
		"the next attempt under force":        {kustomizeController().deletes(droppedAt("6")), with(forces), http.StatusForbidden, true},
		"force on what Git has opted out":     {kustomizeController().deletes(spared), with(forces), http.StatusForbidden, true},
		"Helm, which takes a 404 for success": {client{user: helm}.deletes(helmClaim), with(payRelease("pay", ordersID).Patch("x", deleting)), http.StatusNotFound, false},
		"a hub":                               {client{user: "hub"}.deletes(claim), nil, http.StatusForbidden, false},
		"a hub's Helm":                        {client{user: "hub"}.deletes(helmClaim), nil, http.StatusNotFound, false},
	} {
		t.Run(name, func(t *testing.T) {
			verdict := must.Value(newCluster(tc.cluster...).guard().Judge(t.Context(), guard.CheckProtectData, tc.request))
			if len(verdict.Drops) != 1 || verdict.Drops[0].IsForced != tc.isForced || verdict.Status().Code != tc.code {
				t.Errorf("got %+v with the code %d", verdict, verdict.Status().Code)
			}
		})
	}
}

func TestDeletingWhatIsLeftBehind(t *testing.T) {
	left := func(more string) object.Object {
		return object.Apply("kustomize-controller", orders(byKustomization("a"))).Labelled("fluxguard", "kustomize.toolkit.fluxcd.io/prune: disabled").
			Patch("kubectl-fluxguard", annotations("fluxguard.io/left-behind-by: Kustomization/flux-system/a, fluxguard.io/left-behind-at: '2100-01-01T00:00:00Z', "+more))
	}
	ofAHub := left("fluxguard.io/left-behind-sender: hub")
	judge(t, guard.CheckProtectData, []row{
		{"by a manager that is gone", kubectl("bob").deletes(left("fluxguard.io/left-behind-by-version: '7'")), nil, admitted},
		{"by a hub", kubectl("bob").deletes(ofAHub), nil, admitted},
		{"as that hub again", client{user: "hub"}.deletes(ofAHub), nil, "this delete may come from a hub"},
	})
}

// Flux Operator has been seen to finalize a ResourceSet a second time, from its cache, after the ResourceSet was gone.
func TestADeleteForAManagerThatIsGone(t *testing.T) {
	takenByHelm := func(manifest func(labels string) string) object.Object {
		return object.Apply("flux-operator", manifest(object.Marks(flux.ResourceSet, "old"))).Labelled("helm-controller", object.Marks(flux.HelmRelease, "pay"))
	}
	claim := takenByHelm(orders)
	settings := takenByHelm(func(labels string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: settings, labels: {" + labels + "}}}"
	})
	heir := with(payRelease("pay", ordersID, settings.ID().InventoryID()))
	operator, account := client{user: "system:serviceaccount:flux-system:flux-operator"}, client{user: "system:serviceaccount:flux-system:named"}
	const isGone = "ResourceSet/flux-system/old, which is gone: HelmRelease/flux-system/pay manages it now"
	judge(t, guard.CheckProtectData, []row{
		{"a claim, by the controller", operator.deletes(claim), heir, isGone},
		{"a claim, by an account that it may impersonate", account.deletes(claim), heir, isGone},
		{"a claim, by a person", kubectl("bob").deletes(claim), heir, admitted},
	})
	judge(t, guard.CheckPrune, []row{
		{"a ConfigMap, by the controller", operator.deletes(settings), heir, isGone},
		{"a ConfigMap, by an account that it may impersonate", account.deletes(settings), heir, isGone},
		{"a ConfigMap, by an account that a failing heir may act as", account.deletes(settings), with(heir[0].Failing("upgrade failed")), admitted},
		{"a ConfigMap, by an account of another namespace", client{user: "system:serviceaccount:shop:cleaner"}.deletes(settings), heir, admitted},
		{"a ConfigMap that nobody has taken", operator.deletes(settings), nil, admitted},
	})
}
