package preview

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/desired/compare"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

func pairOf(manager object.Object, wanted, actual object.Object) *desired.Pair {
	return &desired.Pair{Object: &desired.Object{ID: actual.ID(), Wanted: wanted.Unstructured}, Manager: desired.ManagerOf(manager.Unstructured), Live: actual.Unstructured}
}

func apps() object.Object { return object.Manager(flux.Kustomization, "apps") }

func TestWhatAPruneLeavesBehind(t *testing.T) {
	web := object.Deployment("web:1")
	keptForLock := web.Patch("fluxguard", `metadata: {labels: {`+flux.PruneKey+`: disabled, fluxguard.io/kept: "true"},
  annotations: {fluxguard.io/kept-for: '{"kustomize":{"locks":["shop_web_apps_Deployment"]}}'}}`)
	for name, tc := range map[string]struct {
		live      object.Object
		unlocking objmeta.ID
		want      bool
	}{
		"its own":                  {web, objmeta.ID{}, false},
		"what another has taken":   {web.Labelled("kustomize-controller", object.Marks(flux.Kustomization, "other")), objmeta.ID{}, true},
		"what a lock keeps":        {keptForLock, objmeta.ID{}, true},
		"until that lock is gone":  {keptForLock, web.ID(), false},
		"what has its own opt-out": {web.Labelled("kustomize-controller", flux.PruneKey+": disabled"), web.ID(), true},
	} {
		if got := isLeftBehind(pairOf(apps(), object.Object{}, tc.live), tc.unlocking); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestAKustomizationRemovesOnlyWhatKubectlAdded(t *testing.T) {
	web := object.Deployment("web:1")
	edited := web.Labelled("kubectl-label", "debug: x").Labelled("operator", "injected: x")
	removed := func(wanted object.Object) (paths []string) {
		pair := pairOf(apps(), wanted, edited)
		for _, d := range removedByKustomization(pair, compare.Local(pair.Wanted, pair.Live, compare.Options{FieldManager: pair.Manager.FieldManager})) {
			paths = append(paths, d.Path)
		}
		return paths
	}
	must.Match(t, removed(web), "metadata.labels.debug")
	must.Match(t, removed(web.Labelled("x", "kustomize.toolkit.fluxcd.io/ssa: Merge")))
}

func TestOnlyForceRecreates(t *testing.T) {
	web, forced := object.Deployment("web:1"), apps().Patch("flux", "spec: {force: true}")
	immutable := apierrors.NewInvalid(schema.GroupKind{}, "web", nil)
	denied := &apierrors.StatusError{ErrStatus: *guard.Verdict{Denial: "it is locked"}.Status()}
	for name, tc := range map[string]struct {
		pair *desired.Pair
		err  error
		want bool
	}{
		"without force":   {pairOf(apps(), web, web), immutable, false},
		"with it":         {pairOf(forced, web, web), immutable, true},
		"on the object":   {pairOf(apps(), web, web.Labelled("x", flux.ForceKey+": enabled")), immutable, true},
		"after a denial":  {pairOf(forced, web, web), denied, false},
		"after a success": {pairOf(forced, web, web), nil, false},
	} {
		if got := recreates(tc.pair, tc.err); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
