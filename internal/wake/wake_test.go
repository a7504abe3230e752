package wake_test

import (
	"errors"
	"fmt"
	"maps"
	"testing"

	"github.com/fluxguard/fluxguard/internal/wake"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

const (
	applyDenied = `dry-run failed: admission webhook "owner.fluxguard.io" denied the request: `
	pruneDenied = `delete failed: admission webhook "prune.fluxguard.io" denied the request: `
	applying    = `status: {conditions: [{type: Reconciling, status: "True"}]}`
)

func kustomization(name string) object.Object { return object.Manager(flux.Kustomization, name) }

func refOfA() objmeta.Ref { return kustomization("a").ID().Ref() }

func cluster(managers ...object.Object) wake.Cluster {
	c := wake.Cluster{Managers: map[objmeta.Ref]*flux.Manager{}}
	for _, m := range managers {
		c.Managers[m.ID().Ref()] = flux.ReadManager(m.Unstructured)
	}
	return c
}

func with(c wake.Cluster, change func(*wake.Cluster)) wake.Cluster {
	change(&c)
	return c
}

// Each case shows the states of a cluster in turn. want has a letter for each: w if the Kustomization a is woken, and - if not.
func TestWhenARefusedManagerIsWoken(t *testing.T) {
	b, failingB, busyB := kustomization("b"), kustomization("b").Failing("build failed"), kustomization("b").Patch("controller", applying)
	refused := func(failure string) object.Object { return kustomization("a").Failing(failure) }
	prunes := refused(pruneDenied + "[MayBeMoving] Service/shop/web cannot be pruned while Kustomization/flux-system/b, on the same source, is stalled")
	claims := refused(applyDenied + "[OwnedByAnother] Namespace/shop is owned by Kustomization/flux-system/b, so")
	frozen := refused(applyDenied + "[Frozen] Deployment/shop/web is frozen: Namespace/shop is under Freeze/nights.")
	data := refused(pruneDenied + "[StoresData] PersistentVolumeClaim/shop/orders holds data")
	free := func(c *wake.Cluster) {
		c.Free = []guard.Contest{{Object: objmeta.NamespaceID("shop").Ref(), Claimant: refOfA()}}
	}
	under := func(terms string) wake.Cluster {
		return with(cluster(frozen), func(c *wake.Cluster) { c.Frozen = map[string]string{"shop": terms} })
	}
	drop := func(c *wake.Cluster) { c.Drops = []flux.Drop{{Object: objmeta.NamespaceID("shop"), By: refOfA()}} }
	child := kustomization("child")
	parent := object.Manager(flux.Kustomization, "a", child.ID().InventoryID()).
		Failing(pruneDenied + "[MayBeMoving] Kustomization/flux-system/child cannot be pruned while Kustomization/flux-system/b, on the same source, is stalled")
	family := cluster(parent, child, failingB)
	contested := func(c *wake.Cluster) {
		c.Contests = []guard.Contest{{Object: objmeta.NamespaceID("shop").Ref(), Owner: child.ID().Ref(), Claimant: kustomization("c").ID().Ref()}}
	}
	outage := cluster(refused(`failed calling webhook "lock.fluxguard.io": timeout`))
	for name, tc := range map[string]struct {
		states []wake.Cluster
		want   string
	}{
		"a prune, at once and when its blocker changes": {[]wake.Cluster{cluster(prunes, failingB), cluster(prunes, failingB), cluster(prunes, b)}, "w-w"},
		"or when the child that it prunes is contested": {[]wake.Cluster{family, family, with(family, contested)}, "w-w"},
		"not while that blocker applies":                {[]wake.Cluster{cluster(prunes, busyB), cluster(prunes, b)}, "-w"},
		"nor for a manager that it does not name":       {[]wake.Cluster{cluster(prunes, kustomization("c")), cluster(prunes)}, "--"},
		"a claim, only after a change":                  {[]wake.Cluster{cluster(claims, b), cluster(claims, b), cluster(claims, failingB)}, "--w"},
		"or once when the object is free":               {[]wake.Cluster{with(cluster(claims, busyB), free), with(cluster(claims, busyB), free)}, "w-"},
		"a freeze, when it narrows and when it ends":    {[]wake.Cluster{under("all"), under("all"), under("images"), under(""), under("")}, "--ww-"},
		"also if it has ended before the refusal shows": {[]wake.Cluster{under("")}, "w"},
		"data, once its drop is on record":              {[]wake.Cluster{with(cluster(data), drop), with(cluster(data), drop)}, "w-"},
		"also if an heir has ended that drop already":   {[]wake.Cluster{cluster(data), cluster(data)}, "w-"},
		"and again if the record comes late":            {[]wake.Cluster{cluster(data), with(cluster(data), drop)}, "ww"},
		"an outage, once":                               {[]wake.Cluster{outage, outage}, "w-"},
		"and again after a success":                     {[]wake.Cluster{outage, cluster(kustomization("a")), outage}, "w-w"},
		"a denial without a code, once":                 {[]wake.Cluster{cluster(refused(applyDenied + "It is old")), cluster(refused(applyDenied + "It is old"))}, "w-"},
		"never a suspended manager":                     {[]wake.Cluster{cluster(prunes.Patch("flux", "spec: {suspend: true}"), b)}, "-"},
		"nor one that fails by itself":                  {[]wake.Cluster{cluster(refused("build failed"))}, "-"},
	} {
		retries, got := wake.Retries{}, ""
		for _, state := range tc.states {
			letter := "-"
			must.Succeed(t, retries.Wake(state, func(manager objmeta.Ref) error {
				letter = map[bool]string{true: "w", false: manager.String()}[manager == refOfA()]
				return nil
			}))
			got += letter
		}
		if got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}

	t.Run("a request that fails is made again", func(t *testing.T) {
		retries := wake.Retries{}
		for range 2 {
			must.Error(t, retries.Wake(outage, func(objmeta.Ref) error { return errors.New("no answer") }), "no answer")
		}
	})
}

func TestWhoIsWokenAfterAHoldChanges(t *testing.T) {
	held, release := &flux.HeldSwitch{}, object.Manager(flux.HelmRelease, "pay").ID().Ref()
	for name, tc := range map[string]struct {
		before, after flux.HoldRecord
		want          wake.Owners
	}{
		"a skip ends":           {flux.HoldRecord{Skip: held}, flux.HoldRecord{}, wake.Owners{refOfA(): wake.Always, release: wake.IfRefused}},
		"an opt-out is set":     {flux.HoldRecord{}, flux.HoldRecord{Kustomize: held}, wake.Owners{refOfA(): wake.IfRefused, release: wake.IfRefused}},
		"a pause starts to end": {flux.HoldRecord{Skip: held, Pause: held}, flux.HoldRecord{Pause: held, Resume: &flux.Resume{}}, wake.Owners{}},
	} {
		got := wake.Owners{}
		got.AddFor(tc.before, tc.after, []objmeta.Ref{refOfA(), release})
		if !maps.Equal(got, tc.want) {
			t.Errorf("%s: got %s", name, fmt.Sprint(got))
		}
	}
}
