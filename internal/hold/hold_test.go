package hold

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

// How holds behave in a cluster, with locks coming and going at once, is in test/holds.

func reconciler() *Reconciler {
	return &Reconciler{Tools: owners.BuiltinTools(), Now: func() time.Time { return time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC) }}
}

func lockOn(name string) flux.HoldCause {
	return ForLock(objmeta.ID{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: name})
}

func heldBy(obj object.Object, cause flux.HoldCause, switches flux.Switches) object.Object {
	return must.Value(obj.Edited(reconciler().edit(cause, &Step{Switches: switches})))
}

func TestTheLastCauseRestoresTheSwitch(t *testing.T) {
	release := object.Manager(flux.HelmRelease, "pay")
	for name, tc := range map[string]struct {
		before object.Object
		paused bool
	}{
		"it was running":        {release, false},
		"a person suspended it": {release.Patch("flux", "spec: {suspend: true}"), true},
		"by an annotation":      {object.Manager(flux.ResourceSet, "set"), false},
	} {
		t.Run(name, func(t *testing.T) {
			one := heldBy(heldBy(heldBy(tc.before, lockOn("a"), flux.Pause), lockOn("b"), flux.Pause), lockOn("a"), 0)
			if !flux.IsPaused(one.Unstructured) || HeldFor(one, lockOn("a")) != 0 || HeldFor(one, lockOn("b")) != flux.Pause {
				t.Errorf("with one lock left: %v", one.Object)
			}
			none := heldBy(one, lockOn("b"), 0)
			if flux.IsPaused(none.Unstructured) != tc.paused || none.GetLabels()[v1alpha1.HeldLabel] != "" {
				t.Errorf("with no lock left: %v", none.Object)
			}
			if flux.LastRequest(none) == "" {
				t.Error("the write that resumes does not ask for a reconcile")
			}
		})
	}
}

func TestAnOptOutThatGitHasDeclaredMeanwhileStays(t *testing.T) {
	const manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: settings, labels: {%s}}}"
	held := heldBy(object.Apply("kustomize-controller", fmt.Sprintf(manifest, "")), lockOn("web"), flux.KeepFromKustomization)
	if got := Without(held.Unstructured, lockOn("web")).GetLabels(); len(got) > 0 {
		t.Errorf("without the lock it has %v", got)
	}
	declared := held.Apply("kustomize-controller", fmt.Sprintf(manifest, flux.PruneKey+": disabled"))
	if got := Without(declared.Unstructured, lockOn("web")).GetLabels(); !maps.Equal(got, map[string]string{flux.PruneKey: "disabled"}) {
		t.Errorf("once Git declares it, it has %v", got)
	}
}

func TestWhoMayChangeALock(t *testing.T) {
	r := reconciler()
	lock := func(user string, force bool) kube.Edit {
		return r.Edit(&LockOptions{Lock: guard.Lock{Scope: guard.ScopeAll, By: user, Expires: r.Now().Add(time.Hour)}, Force: force})
	}
	alices := must.Value(object.Deployment("web:1").Edited(lock("alice", false)))
	expired := alices.Patch("fluxguard", "metadata: {annotations: {fluxguard.io/lock-expires: '2026-01-01T00:00:00Z'}}")
	declared := object.Deployment("web:1").Labelled("kustomize-controller", "fluxguard.io/locked: all")
	for name, tc := range map[string]struct {
		object object.Object
		edit   kube.Edit
		want   string
	}{
		"its author replaces it":       {alices, lock("alice", false), ""},
		"another user does not":        {alices, lock("bob", false), "override with --force"},
		"unless forced":                {alices, lock("bob", true), ""},
		"or it has expired":            {expired, lock("bob", false), ""},
		"nor lifts it":                 {alices, r.UnlockEdit("bob", false), "override with --force"},
		"nor extends it":               {alices, r.ExtendEdit(time.Hour, "bob", false), "override with --force"},
		"an expired one is not longer": {expired, r.ExtendEdit(time.Hour, "alice", false), "lock it again"},
		"Git's is changed in Git":      {declared, lock("alice", true), "declared in the manifests of Kustomization/flux-system/apps"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := tc.object.Edited(tc.edit)
			must.Error(t, err, tc.want)
		})
	}
}
