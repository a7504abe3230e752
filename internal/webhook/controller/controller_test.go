package controller

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/transfer"
	"github.com/fluxguard/fluxguard/internal/webhook/state"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

func manager(obj object.Object) *flux.Manager { return flux.ReadManager(obj.Unstructured) }

func kustomization(name string, inventory ...string) object.Object {
	return object.Manager(flux.Kustomization, name, inventory...)
}

func TestWhenAContestedObjectIsFree(t *testing.T) {
	a := kustomization("a", "_shop__Namespace")
	waitsForB := a.Patch("flux", `{spec: {dependsOn: [{name: b}]}, status: {conditions: [{type: Ready, status: "False", reason: DependencyNotReady}]}}`)
	for name, tc := range map[string]struct {
		owner              object.Object
		ownerDropped, want bool
	}{
		"the owner lists it":          {a, false, false},
		"it has tried to prune it":    {a, true, true},
		"it has dropped it":           {kustomization("a"), false, true},
		"it fails, so may still want": {kustomization("a").Failing("build failed"), false, false},
		"it is being deleted":         {a.Patch("x", "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}"), false, true},
		"it waits for the claimant":   {waitsForB, false, true},
	} {
		contest := guard.Contest{Object: objmeta.NamespaceID("shop").Ref(), Owner: a.ID().Ref(), Claimant: kustomization("b").ID().Ref(), OwnerDropped: tc.ownerDropped}
		if got := isFree(contest, object.Parse("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"), []*flux.Manager{manager(tc.owner)}); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

// The object may be shared before the contest is on record, or by a label from Git.
func TestASharedObjectIsFree(t *testing.T) {
	owner := flux.ReadManager(object.Manager(flux.Kustomization, "old", "_shop__Namespace").Unstructured)
	contest := guard.Contest{Owner: owner.Ref()}
	shared := object.Parse("{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {" + v1alpha1.SharedLabel + ": 'true'}}}")
	if !isFree(contest, shared, []*flux.Manager{owner}) {
		t.Error("a shared Namespace is not free")
	}
	transferred := must.Value(shared.Edited(transfer.Edit(owner.Ref(), nil)))
	if isFree(contest, transferred, []*flux.Manager{owner}) {
		t.Error("the sharing overrides a transfer")
	}
}

func TestAnEntryIsEnforcedOnlyWhenItCanBe(t *testing.T) {
	now := time.Now()
	valid := &state.PoisonEntry{Poison: &guard.Poison{}}
	for want, tc := range map[string]struct {
		entry                *state.PoisonEntry
		registered, enforces bool
	}{
		"Enforced":      {valid, true, true},
		"NotEnforcing":  {valid, true, false},
		"NotRegistered": {valid, false, true},
		"Expired":       {&state.PoisonEntry{Poison: &guard.Poison{Expires: now}}, true, true},
		"Invalid":       {&state.PoisonEntry{Invalid: errors.New("no image")}, true, true},
	} {
		l := &leader{Controller: &Controller{EnforcesPoison: tc.enforces}}
		if got := l.statusOf(tc.entry, tc.registered, now).reason; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestALoopOutlivesAPanic(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var attempts int
	l := newLoop("faulty", func(context.Context, all) (time.Time, error) {
		if attempts++; attempts == 1 {
			panic("a fault")
		}
		stop()
		return time.Time{}, nil
	})
	l.queue.Add(all{})
	var log strings.Builder
	l.work(ctx, slog.New(slog.NewTextHandler(&log, nil)))
	if attempts != 2 || !strings.Contains(log.String(), "panic: a fault") {
		t.Errorf("%d attempts, and the log: %s", attempts, log.String())
	}
}
