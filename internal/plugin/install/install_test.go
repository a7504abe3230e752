package install

import (
	"net/netip"
	"reflect"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/version"
	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/must"
)

func TestWhichConflictsStopAnInstall(t *testing.T) {
	allKinds := Options{Options: manifests.Options{Components: []string{manifests.OwnerAllKinds}}}
	for id, want := range map[objmeta.ID][2]bool{
		objmeta.NamespaceID("shop"):                   {true, true},
		objmeta.NamespaceID("kube-system"):            {false, false},
		{Kind: flux.Helm, Namespace: "shop"}:          {true, true},
		{Kind: "ConfigMap", Namespace: "shop"}:        {false, true},
		{Kind: "ConfigMap", Namespace: "kube-system"}: {false, false},
	} {
		if got := [2]bool{Options{}.guardsOwnerOf(id), allKinds.guardsOwnerOf(id)}; got != want {
			t.Errorf("%s, by default and for all kinds: got %v", id, got)
		}
	}
}

func TestTheWebhookLosesItsPowersFirst(t *testing.T) {
	objects, err := everyObject()
	must.Succeed(t, err)
	enforcers, rest := inOrderOfRemoval(objects, map[string]bool{"poisonimages.fluxguard.io": true})
	if enforcers[0].GetKind() != webhookKind || enforcers[1].GetKind() != "ClusterRoleBinding" || rest[len(rest)-1].GetKind() != "Namespace" {
		t.Errorf("it starts with %s and %s, and ends with %s", Describe(enforcers[0]), Describe(enforcers[1]), Describe(rest[len(rest)-1]))
	}
	if slices.ContainsFunc(rest, func(object *unstructured.Unstructured) bool { return object.GetName() == "poisonimages.fluxguard.io" }) {
		t.Error("it deletes the CRD, and so the poison list")
	}
}

func TestEverySettingIsReadBack(t *testing.T) {
	for _, component := range append(manifests.Components(), "") {
		options := DefaultOptions()
		options.CABundle, options.PullSecrets, options.Config = []byte("pem"), []string{"mirror"}, must.Value(config.Parse([]byte("{}")))
		options.Issuer, options.Image, options.Args = ByUser, "registry.example.com/guard:v1", []string{"--scalers=bob"}
		switch component {
		case manifests.CertManager:
			options.Issuer = ByCertManager
		case manifests.NetworkPolicy:
			options.SetComponent(component, true)
			options.ControlPlane = []netip.Prefix{netip.MustParsePrefix("10.0.0.0/28")}
		case manifests.Warn:
			must.Succeed(t, options.Modes.Set("warn,lock=off"))
		case "":
			must.Succeed(t, options.Modes.Set("owner=warn"))
		default:
			options.SetComponent(component, true)
		}
		installed := must.Value(options.Objects())
		for _, object := range installed {
			object.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: fieldManager, Operation: metav1.ManagedFieldsOperationApply}})
		}
		kept := must.Value(optionsOf(installed, version.String()))
		if !reflect.DeepEqual(must.Value(kept.Objects()), must.Value(options.Objects())) {
			t.Errorf("%q are read back as %q", options.Describe(), kept.Describe())
		}
		if upgraded := must.Value(optionsOf(installed, "v9.0.0")); upgraded.Image != "registry.example.com/guard:v9.0.0" {
			t.Errorf("the next release would run %s", upgraded.Image)
		}
	}
}

func TestWhatAnOlderFluxLacks(t *testing.T) {
	must.Match(t, []string{judgeFlux(6).Detail, judgeFlux(7).Detail, judgeFlux(8).Detail, judgeFlux(10).Detail},
		"the oldest that is supported", "has no inventory", "never tried again", "Flux is 2.10")
}
