package history_test

import (
	"strings"
	"testing"
	"time"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/history"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/owners"
	"github.com/fluxguard/fluxguard/test/object"
)

func lockedBy(fieldManager, annotations string) object.Object {
	return object.Deployment("web:1").Patch(fieldManager, "metadata: {labels: {fluxguard.io/locked: all}, annotations: {"+annotations+"}}")
}

func TestWhoLocks(t *testing.T) {
	const flux = "system:serviceaccount:flux-system:kustomize-controller"
	for name, tc := range map[string]struct{ user, fieldManager, want string }{
		"a person":                 {"alice", "kubectl-label", "alice locked"},
		"Flux":                     {flux, "kustomize-controller", "Kustomization/"},
		"a person in Flux's guise": {"alice", "kustomize-controller", "alice locked"},
		"another account":          {"system:serviceaccount:ci:deploy", "fluxguard", "system:serviceaccount:ci:deploy locked"},
	} {
		request := &guard.Request{
			Old: object.Deployment("web:1").Unstructured, New: lockedBy(tc.fieldManager, "").Unstructured, User: guard.User{Username: tc.user}, FieldManager: tc.fieldManager,
		}
		if fact, _ := history.Locks().Of(request, owners.BuiltinTools()); !strings.HasPrefix(history.Sentence(fact.Fact), tc.want) {
			t.Errorf("%s: %s", name, history.Sentence(fact.Fact))
		}
	}
}

func TestWhatTheClockBringsAbout(t *testing.T) {
	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	lockedFor := func(period time.Duration) object.Object {
		return lockedBy("fluxguard", "fluxguard.io/locked-at: '"+noon.Add(-period).Format(time.RFC3339)+"', fluxguard.io/lock-expires: '"+noon.Format(time.RFC3339)+"'")
	}
	for name, tc := range map[string]struct {
		period, afterExpiry time.Duration
		want                string
	}{
		"long before":         {time.Hour, -16 * time.Minute, ""},
		"15 minutes before":   {time.Hour, -15 * time.Minute, "ending"},
		"of a short lock":     {10 * time.Minute, -time.Minute, ""},
		"at the expiry":       {time.Hour, 0, "expired"},
		"long after, for Git": {time.Hour, 25 * time.Hour, ""},
	} {
		if fact, _ := history.OfClock(lockedFor(tc.period), owners.BuiltinTools(), noon.Add(tc.afterExpiry)); string(fact.Action) != tc.want {
			t.Errorf("%s: got %q, want %q", name, fact.Action, tc.want)
		}
	}
}

func TestWhatAWriteDoesToALock(t *testing.T) {
	free, alices := object.Deployment("web:1"), lockedBy("fluxguard", "fluxguard.io/locked-by: alice")
	for want, tc := range map[v1alpha1.Action]struct {
		user          string
		before, after object.Object
	}{
		v1alpha1.Locked:   {"alice", free, alices},
		v1alpha1.Unlocked: {"alice", alices, free},
		v1alpha1.Overrode: {"admin", alices, free},
	} {
		request := &guard.Request{Old: tc.before.Unstructured, New: tc.after.Unstructured, User: guard.User{Username: tc.user}, FieldManager: "fluxguard"}
		if fact, _ := history.Locks().Of(request, owners.BuiltinTools()); fact.Action != want {
			t.Errorf("got %q, want %q", fact.Action, want)
		}
	}
}
