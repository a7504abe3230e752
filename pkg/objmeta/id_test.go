package objmeta_test

import (
	"testing"

	"github.com/fluxcd/cli-utils/pkg/object"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

func TestInventoryID(t *testing.T) {
	for encoded, want := range map[string]objmeta.ID{
		"_shop__Namespace":                                    objmeta.NamespaceID("shop"),
		"shop_web_apps_Deployment":                            {Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"},
		"_system__view_rbac.authorization.k8s.io_ClusterRole": {Group: "rbac.authorization.k8s.io", Kind: "ClusterRole", Name: "system:view"},
	} {
		if got, err := objmeta.ParseInventoryID(encoded); err != nil || got != want || want.InventoryID() != encoded {
			t.Errorf("%s: got %#v, %v and back %s", encoded, got, err, want.InventoryID())
		}
	}
	for _, malformed := range []string{"", "shop_web", "shop_web_apps", "shop__apps_Deployment", "shop_web_apps_"} {
		if id, err := objmeta.ParseInventoryID(malformed); err == nil {
			t.Errorf("%q passed for %#v", malformed, id)
		}
	}
}

func FuzzParseInventoryID(f *testing.F) {
	for _, seed := range []string{"_shop__Namespace", "a_b_c_d_e", "_a___b_rbac.authorization.k8s.io_Role", "____"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, encoded string) {
		id, err := objmeta.ParseInventoryID(encoded)
		if err != nil {
			return
		}
		if inventory := flux.NewInventory([]objmeta.ID{id}); !inventory.Lists(id) || !inventory.Fills(id.Namespace) {
			t.Fatalf("an inventory of %#v does not list it", id)
		}
		if again, err := objmeta.ParseInventoryID(id.InventoryID()); err != nil || again.InventoryID() != id.InventoryID() {
			t.Fatalf("%#v came back as %#v, %v", id, again, err)
		}
	})
}

func FuzzParseRef(f *testing.F) {
	for _, seed := range []string{"Kustomization/flux-system/apps", "Kapp/17", "Terraform", "a//b", "/", "a/b/c/d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if ref, err := objmeta.ParseRef(s); err == nil && (ref.String() != s || ref.Kind == "") {
			t.Fatalf("%q became %#v", s, ref)
		}
	})
}

func TestInventoryIDsAreThoseOfFlux(t *testing.T) {
	for _, id := range []objmeta.ID{
		objmeta.NamespaceID("shop"), {Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"},
		{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole", Name: "system:aggregate-to:view"},
	} {
		written := object.ObjMetadata{Namespace: id.Namespace, Name: id.Name, GroupKind: id.GroupKind()}.String()
		if read, err := objmeta.ParseInventoryID(written); id.InventoryID() != written || err != nil || read != id {
			t.Errorf("Flux writes %s for %s. We write %s, and read %s, %v", written, id, id.InventoryID(), read, err)
		}
	}
}
