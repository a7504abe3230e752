package hold

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

const (
	inFreeze = "metadata: {labels: {fluxguard.io/freeze: active}}"
	exempt   = "metadata: {labels: {fluxguard.io/exempt: 'true'}, annotations: {fluxguard.io/exempt-expires: '2028-01-01T00:00:00Z'}}"
)

// shopOfApps has the Kustomization apps apply the Namespace shop, with two Deployments and their ConfigMap, and some more objects.
func shopOfApps(t *testing.T, more ...string) (s *store, apps object.Object) {
	apps = object.Manager(flux.Kustomization, "apps", append(more, "_shop__Namespace", "shop_web_apps_Deployment", "shop_api_apps_Deployment", "shop_settings__ConfigMap")...)
	s = newStore(t, apps)
	for _, obj := range []object.Object{shop(), deployment("web"), deployment("api"), object.Core("ConfigMap", "settings")} {
		s.put(appliedBy(flux.Kustomization, "apps", obj))
	}
	return s, apps
}

func TestEachCauseSetsItsHoldsAndLiftsThem(t *testing.T) {
	web := deployment("web")
	root, child := object.Manager(flux.Kustomization, "root", "flux-system_child_kustomize.toolkit.fluxcd.io_Kustomization"), object.Manager(flux.Kustomization, "child")
	pinned := fmt.Sprintf("{metadata: {labels: {fluxguard.io/locked: all}, annotations: {fluxguard.io/lock-pin: 'sha1:4f2a'}}, spec: {sourceRef: {name: %s}}}",
		flux.PinOf(root.ID(), flux.ReadManager(root.Unstructured).Source).Copy.Name)
	ban := object.Create("creator", "{apiVersion: fluxguard.io/v1alpha1, kind: PoisonImage, metadata: {name: bad}, spec: {image: 'web:2'}}")
	tags := object.Create("creator", "{apiVersion: image.toolkit.fluxcd.io/v1, kind: ImageRepository, metadata: {namespace: shop, name: tags}, spec: {image: web}}")
	cases := map[flux.CauseKind]struct {
		object             object.Object
		begin, holds, ends string
	}{
		flux.ForLock:   {web, locked, "settings: keep; shop: keep; web: skip", unlocked},
		flux.ForFreeze: {shop(), inFreeze, "apps: pause; shop: skip", "metadata: {labels: {fluxguard.io/freeze: scheduled}}"},
		flux.ForTransfer: {
			shop(), "metadata: {annotations: {fluxguard.io/owner: Kustomization/flux-system/heir}}",
			"api: keep; settings: keep; shop: keep; web: keep", "metadata: {annotations: {fluxguard.io/owner: null}}",
		},
		flux.ForProtection: {shop(), "metadata: {labels: {fluxguard.io/protected: 'true'}}", "shop: keep", "metadata: {labels: {fluxguard.io/protected: null}}"},
		flux.ForDrop: {
			shop(), "metadata: {annotations: {fluxguard.io/left-behind-by: Kustomization/flux-system/apps, fluxguard.io/left-behind-by-version: '1'}}",
			"shop: keep", "metadata: {annotations: {fluxguard.io/left-behind-by: null}}",
		},
		flux.ForPin: {root, pinned, "child: pause", unlocked},
		flux.ForBan: {ban, "spec: {excludeFromAutomation: true}", "tags: excludes", "spec: {excludeFromAutomation: false}"},
	}
	for _, row := range causeTable() {
		t.Run(string(row.kind), func(t *testing.T) {
			tc, hasCase := cases[row.kind]
			if !hasCase {
				t.Fatal("add a case for this row")
			}
			s, _ := shopOfApps(t)
			for _, obj := range []object.Object{root, child, ban, tags} {
				s.put(obj)
			}
			cause := flux.HoldCause{Kind: row.kind, Object: tc.object.ID()}
			for _, step := range [][2]string{{tc.begin, tc.holds}, {tc.ends, ""}} {
				s.patch(tc.object, "fluxguard", step[0])
				s.sync(cause)
				s.expectHolds(cause, step[1])
				if stopsChanges := strings.Contains(step[1], "pause") || strings.Contains(step[1], "skip"); stopsChanges && !cause.StopsChanges() {
					t.Error("the webhook would not guard these holds: add the kind to HoldCause.StopsChanges")
				}
				if needed := must.Value(s.Needed(t.Context(), cause)); needed != (step[1] != "") {
					t.Errorf("with the holds %q, Needed is %t", step[1], needed)
				}
			}
		})
	}
}

// During an upgrade, an old replica meets the causes of the new release.
func TestACauseOfALaterReleaseIsLeftAlone(t *testing.T) {
	s, apps := shopOfApps(t)
	cause := flux.HoldCause{Kind: "later", Object: shop().ID()}
	s.put(heldBy(apps, cause, flux.Pause))
	s.sync(cause)
	s.expectHolds(cause, "apps: pause")
}

func TestAnExemptionSubtractsFromAFreeze(t *testing.T) {
	const elsewhere = "open_web__Service"
	for name, tc := range map[string]struct {
		more          []string
		exempt        objmeta.ID
		without, with string
	}{
		"a workload": {
			nil, deployment("web").ID(), "apps: pause; shop: skip", "api: skip; apps: runs; settings: keep; shop: skip; web: keep",
		},
		"its Kustomization": {
			nil, object.Manager(flux.Kustomization, "apps").ID(), "apps: pause; shop: skip", "apps: runs; shop: skip",
		},
		"a workload of a Kustomization that also deploys elsewhere": {
			[]string{elsewhere}, deployment("web").ID(), "api: skip; settings: skip keep; shop: skip; web: skip", "api: skip; settings: keep; shop: skip; web: keep",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := shopOfApps(t, tc.more...)
			s.patch(shop(), "fluxguard", inFreeze)
			s.sync(ForFreeze("shop"))
			s.expectHolds(ForFreeze("shop"), tc.without)
			s.patch(s.objects[tc.exempt], "fluxguard", exempt)
			s.sync(ForFreeze("shop"))
			s.expectHolds(ForFreeze("shop"), tc.with)
		})
	}
}

func TestAManagerThatTheAuthorMayNotPauseIsNamed(t *testing.T) {
	pay, web := object.Manager(flux.HelmRelease, "pay", "shop_web_apps_Deployment"), appliedBy(flux.HelmRelease, "pay", deployment("web"))
	s := newStore(t, pay, web.Patch("fluxguard", locked))
	s.forbidden = []objmeta.ID{pay.ID()}
	if unheld := s.sync(ForLock(web.ID())).Unheld; len(unheld) != 1 || unheld[0].Manager != pay.ID().Ref() || unheld[0].LeftToWebhook {
		t.Errorf("got %+v", unheld)
	}
	s.expectHolds(ForLock(web.ID()), "")
}
