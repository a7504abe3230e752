package protect

import (
	"fmt"
	"testing"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

func TestEdit(t *testing.T) {
	web := object.Deployment("web:1")
	for name, tc := range map[string]struct {
		object     object.Object
		label, err string
	}{
		"unprotected":       {web, "true", ""},
		"by kubectl":        {web.Labelled("kubectl-label", `fluxguard.io/protected: "true"`), "True", ""},
		"by Git":            {web.Labelled("kustomize-controller", `fluxguard.io/protected: "true"`), "true", ""},
		"by the plugin":     {web.Labelled("fluxguard", `fluxguard.io/protected: "true"`), "true", ""},
		"opted out by hand": {web.Labelled("fluxguard", `fluxguard.io/protected: "false"`), "true", ""},
		"opted out by Git":  {web.Labelled("kustomize-controller", `fluxguard.io/protected: "false"`), "false", "change it there"},
		"terminating":       {web.Patch("x", "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}"), "", "cannot be called off"},
	} {
		t.Run(name, func(t *testing.T) {
			edited, err := tc.object.Edited(edit("", owners.BuiltinTools()))
			must.Error(t, err, tc.err)
			if got := edited.GetLabels()[v1alpha1.ProtectedLabel]; got != tc.label {
				t.Errorf("the label is %q", got)
			}
			if err == nil && hold.FluxErasesProtection(edited, owners.BuiltinTools()) {
				t.Error("Flux would erase the label")
			}
		})
	}
}

func TestAVolumeGoesWithItsClaimOnlyIfReclaimed(t *testing.T) {
	for policy, want := range map[string]string{"Delete": "[PersistentVolumeClaim/shop/orders]", "Retain": "[]"} {
		volume := object.Parse("{apiVersion: v1, kind: PersistentVolume, spec: {claimRef: {namespace: shop, name: orders}, persistentVolumeReclaimPolicy: " + policy + "}}")
		if got := fmt.Sprint(ownersOf(volume.Unstructured)); got != want {
			t.Errorf("%s: got %s", policy, got)
		}
	}
}

func TestGapsOfAProtectedObjectInARelease(t *testing.T) {
	var result verb.Result
	claim := object.Core("PersistentVolumeClaim", "orders").Patch("helm", "metadata: {annotations: {meta.helm.sh/release-name: pay}}")
	explainGaps(&result, claim.Unstructured, []objmeta.ID{object.Deployment("").ID()})
	must.Match(t, result.Warnings, "To prevent it: kubectl fluxguard protect deployment/web -n shop", "helm.sh/resource-policy=keep in the chart")
}
