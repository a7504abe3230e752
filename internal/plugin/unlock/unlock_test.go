package unlock

import (
	"context"
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/plugin/rollback"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

func web() objmeta.ID {
	return objmeta.ID{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}
}

func claimOf(kind string) owners.Claim {
	return owners.Claim{Owner: objmeta.Ref{Kind: kind, Namespace: "shop", Name: "pay"}}
}

// deploys returns the preview of web, which still has the record of a rollback from web:2.
func deploys(title, image string) changeset.Section {
	after := `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    fluxguard.io/lock-rollback: web:2
spec: {template: {spec: {containers: [{name: web, image: "` + image + `"}]}}}`
	return changeset.Section{Title: title, Files: []changeset.File{{Path: changeset.PathOf(web()), Before: "image: web:1", After: after}}}
}

func TestWhatIsPreviewed(t *testing.T) {
	for kind, want := range map[string]string{
		flux.Kustomization: "Deployment/shop/web true",
		flux.HelmRelease:   "HelmRelease/shop/pay true",
		flux.Helm:          "Deployment/shop/web false",
	} {
		if got := fmt.Sprint(previewTarget(web(), []owners.Claim{claimOf(kind)})); got != want {
			t.Errorf("under a %s: got %s", kind, got)
		}
	}
}

func TestAnUnlockSaysIfItUndoesARollback(t *testing.T) {
	for name, tc := range map[string]struct {
		abandoned []string
		section   changeset.Section
		err       error
		want      []string
	}{
		"Git still has the image": {[]string{"web:2"}, deploys("", "web:2"), nil, []string{"Git still has web:2"}},
		"Git has a longer tag":    {[]string{"web:2"}, deploys("", "web:2.1"), nil, nil},
		"no image was abandoned":  {nil, deploys("", "web:3"), nil, []string{"Git differs from that"}},
		"the build fails":         {[]string{"web:2"}, changeset.Section{Errors: []string{"broken"}}, nil, []string{"it cannot be told"}},
		"a part is not compared":  {[]string{"web:2"}, changeset.Section{IsPartial: true}, nil, []string{"it cannot be told"}},
		"the preview times out":   {[]string{"web:2"}, changeset.Section{}, context.DeadlineExceeded, []string{"it cannot be told"}},
	} {
		t.Run(name, func(t *testing.T) {
			var p Preview
			p.fill(&guard.Lock{Object: web(), Rollback: rollback.Record(tc.abandoned)}, []changeset.Section{tc.section}, tc.err)
			must.Match(t, p.Warnings, tc.want...)
			if p.MayUndoRollback != (len(tc.want) > 0) {
				t.Errorf("MayUndoRollback is %t", p.MayUndoRollback)
			}
		})
	}
}

func TestWhatNoPreviewCanForesee(t *testing.T) {
	const paused = `{"pause":{"locks":["shop_web_apps_Deployment"]}}`
	releaseOf := func(fieldManager, kind, name string) object.Object {
		return object.Apply(fieldManager, "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {namespace: shop, name: pay, labels: {"+object.Marks(kind, name)+"}}}").Held(paused)
	}
	for want, held := range map[string]object.Object{
		"[]":                                 releaseOf("kustomize-controller", flux.Kustomization, "apps"),
		"[ResourceSet/flux-system/set]":      releaseOf("flux-operator", flux.ResourceSet, "set"),
		"[HelmRelease/flux-system/umbrella]": releaseOf("helm-controller", flux.HelmRelease, "umbrella"),
		"[ResourceSet/flux-system/other]":    object.Manager(flux.ResourceSet, "other").Held(paused),
	} {
		got := unforeseen(owners.BuiltinTools(), object.Deployment("web:1").Unstructured, []*unstructured.Unstructured{held.Unstructured})
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
		p := Preview{Unforeseen: got}
		if p.fill(&guard.Lock{Object: web(), Rollback: "web:2"}, nil, nil); p.MayUndoRollback != (len(got) > 0) || p.IsComplete() == (len(got) > 0) {
			t.Errorf("with %s: got %+v", want, p)
		}
	}
}

func TestHowARevisionMayBeNamed(t *testing.T) {
	const commit = "main@sha1:4f2a9c1d0e"
	for wanted, want := range map[string]bool{commit: true, "sha1:4f2a9c1d0e": true, "4f2a9c1": true, "4f2a9c": false, "main": false, "": false, "4f2a9c2": false} {
		if got := flux.MeansRevision(wanted, commit); got != want {
			t.Errorf("%q: got %t", wanted, got)
		}
	}
}

func TestOnlyAPreviewWithChangesAsks(t *testing.T) {
	var changing, quiet Preview
	changing.fill(&guard.Lock{Object: web()}, []changeset.Section{{}, deploys("HelmRelease/shop/pay", "web:2")}, nil)
	quiet.fill(&guard.Lock{Object: web()}, []changeset.Section{{Notes: []string{"stays so until the next upgrade"}}}, nil)
	if !changing.HasChanges() || quiet.HasChanges() {
		t.Errorf("got %+v and %+v", changing, quiet)
	}
}

func TestUnlockWaitsOnlyForWhatEndsByItself(t *testing.T) {
	for state, want := range map[hold.WaitState]bool{hold.InProgress: true, hold.Blocked: true, hold.Stuck: false, hold.Forbidden: false} {
		var notices int
		goOn := whileResuming(func(string, ...any) { notices++ })
		outcome := &hold.Outcome{Waiting: []hold.Wait{{Object: &unstructured.Unstructured{}, State: state}}}
		goOn(outcome)
		if got := goOn(outcome); got != want || (notices == 1) != want {
			t.Errorf("in state %d: got %t after %d notices", state, got, notices)
		}
	}
}
