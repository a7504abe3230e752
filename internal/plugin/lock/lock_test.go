package lock

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/plugin/poison"
	"github.com/fluxguard/fluxguard/internal/plugin/rollback"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/survey"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

const webLock = `{"locks":["shop_web_apps_Deployment"]}`

func TestExplain(t *testing.T) {
	web, secret := object.Deployment("web:1"), object.Core("Secret", "key")
	release := object.Manager(flux.HelmRelease, "pay", "shop_web_apps_Deployment", "shop_web__Service")
	skip := &hold.Step{Object: web.Unstructured, Switches: flux.Skip, SkippedBy: object.Manager(flux.Kustomization, "apps").ID().Ref()}
	pause := &hold.Step{Object: release.Unstructured, Switches: flux.Pause}
	cronJob := object.Parse("{apiVersion: batch/v1, kind: CronJob, metadata: {namespace: shop, name: report}, spec: {jobTemplate: {spec: {template: {spec: {containers: [{image: 'web:1'}]}}}}}}")
	canary := object.Parse("{apiVersion: flagger.app/v1beta1, kind: Canary, metadata: {name: web}, spec: {targetRef: {kind: Deployment, name: web}}}")
	only := func(obj object.Object) []*unstructured.Unstructured {
		return []*unstructured.Unstructured{obj.Unstructured}
	}

	for name, tc := range map[string]struct {
		object            object.Object
		lock              guard.Lock
		steps             []*hold.Step
		around            surroundings
		details, warnings []string
	}{
		"skipped": {object: web, steps: []*hold.Step{skip}, details: []string{"apps skips 1 object, Deployment/shop/web; its other objects keep deploying"}},
		"paused":  {object: web, steps: []*hold.Step{pause}, details: []string{"pauses HelmRelease/flux-system/pay (2 objects)"}},
		"without a hold": {
			object: web, lock: guard.Lock{NoHold: true}, steps: []*hold.Step{pause, skip},
			warnings: []string{"pay (2 objects) stalls when it changes", "apps stalls, and deploys nothing else either"},
		},
		"an opt-out that outlasts the lock": {
			object: web, lock: guard.Lock{Expires: time.Now()}, steps: []*hold.Step{{Object: secret.Unstructured, Switches: flux.Keep}},
			details: []string{"if Git drops Secret/shop/key"}, warnings: []string{"Flux does not prune Secret/shop/key until you run"},
		},
		"an untracked kind": {object: secret, warnings: []string{"the webhook does not track Secret"}},
		"a manager":         {object: release, warnings: []string{"does not cover its objects"}},
		"a CronJob":         {object: cronJob, around: surroundings{cronJobs: only(cronJob)}, details: []string{"keeps starting Jobs"}},
		"with a banned image": {
			object: cronJob, around: surroundings{cronJobs: only(cronJob), bans: poison.Bans{{Repository: "docker.io/library/web"}}},
			warnings: []string{"will not start: web:1 is banned"},
		},
		"under Flagger": {object: web, around: surroundings{canaries: only(canary)}, warnings: []string{"lock deployment/web-primary -n shop"}},
	} {
		t.Run(name, func(t *testing.T) {
			tc.lock.Object = tc.object.ID()
			e := explainer{&verb.Result{}, must.Value(config.Load("")), tc.object.Unstructured, &tc.lock, &hold.Plan{Steps: tc.steps}, tc.around, true}
			e.explainHolds()
			e.explainGaps()
			must.Match(t, e.Details, tc.details...)
			must.Match(t, e.Warnings, tc.warnings...)
		})
	}
}

func TestAReplacementNamesWhatItDrops(t *testing.T) {
	old := &guard.Lock{Scope: guard.ScopeImages, Allow: []string{"sre", "bob"}, NoHold: true}
	must.Match(t, droppedSettings(old, old))
	must.Match(t, droppedSettings(old, &guard.Lock{Scope: guard.ScopeAll, Allow: []string{"sre"}, Expires: time.Now()}),
		"--images-only", "--allow bob", "--for forever", "--no-hold")
}

func TestARollbackExpiresOnlyIfItsImageStaysBanned(t *testing.T) {
	soon := time.Now().Add(time.Hour)
	banUntil := func(until time.Time) poison.Bans {
		return poison.Bans{{Repository: "docker.io/library/web", Tag: "2", Expires: until}}
	}
	for name, tc := range map[string]struct {
		lock guard.Lock
		bans poison.Bans
		want string
	}{
		"no rollback":        {guard.Lock{Expires: soon}, nil, ""},
		"no expiry":          {guard.Lock{Rollback: "web:2"}, nil, ""},
		"not banned":         {guard.Lock{Rollback: "web:2", Expires: soon}, nil, "first run: kubectl fluxguard poison add web:2"},
		"banned for ever":    {guard.Lock{Rollback: "proxy:1,web:2", Expires: soon}, banUntil(time.Time{}), ""},
		"the ban ends first": {guard.Lock{Rollback: "web:2", Expires: soon}, banUntil(soon), "would redeploy what it abandons"},
		"no image to ban":    {guard.Lock{Rollback: rollback.Record(nil), Expires: soon}, banUntil(time.Time{}), "leave out --for and --until"},
	} {
		t.Run(name, func(t *testing.T) {
			must.Error(t, checkExpiry(&tc.lock, func() (poison.Bans, error) { return tc.bans, nil }), tc.want)
		})
	}
}

func TestAListingShowsHoldsFromOtherNamespaces(t *testing.T) {
	const locked = "fluxguard.io/locked: all"
	web := object.Deployment("web:1").Labelled("fluxguard", locked).Held(`{"skip":` + webLock + `}`)
	release := object.Manager(flux.HelmRelease, "pay").Labelled("fluxguard", locked).Held(`{"pause":` + webLock + `}`)
	old := object.Core("ConfigMap", "old").Patch("x", `metadata: {annotations: {fluxcd.io/locked: "true", fluxcd.io/locked_msg: "it's fine"}}`)

	got := listingOf([]objmeta.Object{release, web, old}, owners.BuiltinTools(), "shop", func() *survey.Survey { return nil })
	if len(got.Items) != 1 || fmt.Sprint(got.Items[0].Paused, got.Items[0].Skipped) != "[HelmRelease/flux-system/pay] [Deployment/shop/web]" {
		t.Errorf("the locks are %+v", got.Items)
	}
	if want := []FluxV1Lock{{old.ID(), `kubectl fluxguard lock configmap/old -n shop -m 'it'\''s fine'`}}; !slices.Equal(got.FluxV1, want) {
		t.Errorf("Flux v1's locks are %+v", got.FluxV1)
	}
}
