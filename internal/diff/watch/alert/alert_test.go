package alert_test

import (
	"context"
	"errors"
	"reflect"
	"testing"

	"github.com/fluxguard/fluxguard/internal/diff/watch/alert"
	"github.com/fluxguard/fluxguard/internal/diff/watch/trigger"
	"github.com/fluxguard/fluxguard/test/must"
)

func TestOnlyNewsIsReported(t *testing.T) {
	var tracker alert.Tracker[int]
	expect := func(detail string, want ...string) {
		t.Helper()
		var current []alert.Alert[int]
		if detail != "" {
			current = append(current, alert.Alert[int]{Name: "web", Details: []string{detail}})
		}
		appeared, cleared := tracker.Update(current)
		var got []string
		for _, a := range appeared {
			got = append(got, "appeared "+a.Message())
		}
		for _, a := range cleared {
			got = append(got, "cleared "+a.Message())
		}
		must.Match(t, got, want...)
	}
	expect("3 replicas", "appeared web: 3 replicas")
	expect("3 replicas")
	expect("5 replicas", "appeared web: 5 replicas")
	expect("", "cleared web: 5 replicas")
}

func TestAFailedPassClearsNothing(t *testing.T) {
	var tracker alert.Tracker[int]
	tracker.Update([]alert.Alert[int]{{Name: "web"}})
	var passes []alert.Pass[int]
	err := tracker.Run(t.Context(), trigger.Oneoff,
		func(context.Context, trigger.Scope) ([]alert.Alert[int], error) {
			return nil, errors.New("connection refused")
		},
		func(pass alert.Pass[int]) { passes = append(passes, pass) })
	must.Error(t, err, "connection refused")
	if len(passes) != 1 || passes[0].Err == nil || len(passes[0].Cleared) > 0 {
		t.Errorf("got %+v", passes)
	}
}

func TestChangesComeInOrder(t *testing.T) {
	var tracker alert.Tracker[int]
	tracker.Update([]alert.Alert[int]{{Name: "a"}, {Name: "b"}})
	appeared, cleared := tracker.Update([]alert.Alert[int]{{Name: "b"}, {Name: "d"}, {Name: "c"}})
	if !reflect.DeepEqual(appeared, []alert.Alert[int]{{Name: "c"}, {Name: "d"}}) || !reflect.DeepEqual(cleared, []alert.Alert[int]{{Name: "a"}}) {
		t.Errorf("appeared %v, cleared %v; want c and d, and a", appeared, cleared)
	}
}
