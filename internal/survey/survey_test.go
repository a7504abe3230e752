package survey

import (
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/owners"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

const ordersID = "shop_orders__PersistentVolumeClaim"

func surveyOf(managers ...object.Object) *Survey {
	s := newSurvey(nil, owners.BuiltinTools())
	for _, kind := range flux.ManagerKinds() {
		s.listed[kind.Kind] = true
	}
	for _, m := range managers {
		s.add(flux.ReadManager(m.Unstructured))
	}
	return s
}

func kustomization(name string, inventory ...string) object.Object {
	return object.Manager(flux.Kustomization, name, inventory...)
}

func TestJudge(t *testing.T) {
	claim := object.Core("PersistentVolumeClaim", "orders").Labelled("kustomize-controller", object.Marks(flux.Kustomization, "a"))
	a, b := kustomization("a", ordersID), kustomization("b", ordersID)
	noPrune := func(m object.Object) object.Object { return m.Patch("flux", "spec: {prune: false}") }
	stalled := kustomization("b").Failing(`"owner.fluxguard.io" denied the request: [OwnedByAnother] PersistentVolumeClaim/shop/orders is owned by Kustomization/flux-system/a, so`)
	for name, tc := range map[string]struct {
		survey *Survey
		harm   Harm
		remedy string
	}{
		"one owner":            {surveyOf(a), "", ""},
		"either may prune":     {surveyOf(a, b), DataLoss, "--to Kustomization/flux-system/a"},
		"neither prunes":       {surveyOf(noPrune(a), noPrune(b)), Overwrite, "--to Kustomization/flux-system/a"},
		"one was refused":      {surveyOf(noPrune(a), noPrune(stalled)), Stall, "--to Kustomization/flux-system/b"},
		"its owner dropped it": {surveyOf(kustomization("a")), Orphan, "declare it again"},
		"its owner is gone":    {surveyOf(), Orphan, "unless it is deployed from another cluster"},
	} {
		finding, found := tc.survey.judge(claim, true)
		if found != (tc.harm != "") || finding.Harm != tc.harm || !strings.Contains(finding.Remedy, tc.remedy) {
			t.Errorf("%s: got %s, %q", name, finding.Harm, finding.Remedy)
		}
	}
}

func TestAMissingOwnerWithARivalIsAGap(t *testing.T) {
	s := surveyOf(kustomization("b", ordersID))
	s.judge(object.Core("PersistentVolumeClaim", "orders").Labelled("kustomize-controller", object.Marks(flux.Kustomization, "a")), false)
	must.Match(t, s.Gaps(), "marked by Kustomization/flux-system/a, which is gone or deploys from another cluster")
}

func TestDependantsAtAnyDepth(t *testing.T) {
	after := func(name, dependency string) object.Object {
		return kustomization(name).Patch("flux", "spec: {dependsOn: [{name: "+dependency+"}]}")
	}
	s := surveyOf(after("a", "c"), after("b", "a"), after("c", "b"), kustomization("d"))
	if got := text.Join(s.Dependants(kustomization("a").ID().Ref()), " "); got != "Kustomization/flux-system/b Kustomization/flux-system/c" {
		t.Errorf("got %s", got)
	}
}
