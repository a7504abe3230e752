package stories_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/history"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

func TestNobodyPushesOutAnothersHistory(t *testing.T) {
	t.Parallel()
	sandbox.Program(t, "kubectl-fluxguard")
	box := sandbox.New(t, sandbox.Options{NoWebhook: true, NoControllerManager: true})
	store := history.Store{Client: must.Value(kube.New(box.Config, box.Client.RESTMapper()))}
	start, stored := time.Now().Add(-time.Hour), 0
	add := func(count int, object v1alpha1.FactObject, reason string) {
		for range count {
			stored++
			at := metav1.NewMicroTime(start.Add(time.Duration(stored) * time.Second))
			_, _, err := store.Add(t.Context(), history.Fact{
				Name: fmt.Sprint("entry-", stored), Fact: v1alpha1.Fact{Time: at, Action: v1alpha1.Locked, Object: object, Reason: reason, Detail: fmt.Sprint("#", stored)},
			})
			must.Succeed(t, err)
		}
	}
	expect := func(args string, counts map[string]int) {
		t.Helper()
		out := box.Kubectl(t, strings.Fields("fluxguard history "+args)...)
		for text, want := range counts {
			if got := strings.Count(out, text); got != want {
				t.Errorf("history %s says %q %d times, want %d:\n%s", args, text, got, want, out)
			}
		}
	}
	ban, noisy := v1alpha1.FactObject{Group: v1alpha1.Group, Kind: "PoisonImage", Name: "web"}, v1alpha1.FactObject{Kind: "ConfigMap", Namespace: "noisy", Name: "c"}
	add(1, v1alpha1.FactObject{Kind: "ConfigMap", Namespace: "shop", Name: "c"}, "INC-1")
	add(1, ban, "INC-2")
	add(5, noisy, "toggle")
	add(5, ban, "CVE-1")
	must.Succeed(t, store.Prune(t.Context(), time.Time{}, 3))
	expect("-A", map[string]int{"INC-1": 1, "INC-2": 1, "toggle": 3, "#7": 1, "#4": 0, "were dropped": 2, `the bans with the reason "CVE-1"`: 1})
	expect("configmap/c -n shop", map[string]int{"were dropped": 0})
	expect("configmap/c -n noisy", map[string]int{"The entries of the namespace noisy up to": 1})
	expect("-n noisy -o json", map[string]int{`"gaps"`: 1, `"action": "dropped"`: 0})
	expect("-A --since 1m", map[string]int{"were dropped": 0})

	// A later notice takes the place of the earlier one.
	add(2, noisy, "toggle")
	must.Succeed(t, store.Prune(t.Context(), time.Time{}, 3))
	expect("-A", map[string]int{"toggle": 3, "namespace noisy": 1})

	for range 2 {
		must.Succeed(t, store.Prune(t.Context(), time.Now(), history.MaxEntries))
		expect("-n shop", map[string]int{"No history found": 1, "were dropped": 1, "for their age": 1})
	}
}
