package pin

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/test/object"
)

// historyOf takes entries such as "b 2-3" or "c 4-4 failed": a revision, and the first and the last minute at which its build was reconciled.
func historyOf(entries ...string) *unstructured.Unstructured {
	var history []string
	for _, entry := range entries {
		outcome := "ReconciliationSucceeded"
		if strings.HasSuffix(entry, "failed") {
			outcome = "HealthCheckFailed"
		}
		history = append(history, fmt.Sprintf(`{metadata: {revision: "sha1:%c"}, lastReconciledStatus: %s,
  firstReconciled: "2030-01-01T00:0%c:00Z", lastReconciled: "2030-01-01T00:0%c:00Z"}`, entry[0], outcome, entry[2], entry[4]))
	}
	return object.Manager(flux.Kustomization, "apps").Patch("controller", "status: {history: ["+strings.Join(history, ", ")+"]}").Unstructured
}

func TestTheLastGoodRevision(t *testing.T) {
	for name, tc := range map[string]struct {
		histories [][]string
		abandoned []string
		want      string
	}{
		"the one before":                       {[][]string{{"z 5-5", "b 3-4", "a 1-2"}}, nil, "sha1:b"},
		"not one that failed":                  {[][]string{{"z 5-5", "b 3-4 failed", "a 1-2"}}, nil, "sha1:a"},
		"not one that a rollback abandoned":    {[][]string{{"z 5-5", "b 3-4", "a 1-2"}}, []string{"main@sha1:b"}, "sha1:a"},
		"a child's, newer than the parent's":   {[][]string{{"z 2-6", "a 1-1"}, {"z 6-6", "c 4-5"}}, nil, "sha1:c"},
		"not one at which a child was failing": {[][]string{{"z 5-5", "b 3-4", "a 1-1"}, {"z 2-5 failed"}}, nil, "sha1:a"},
		"none":                                 {[][]string{{"z 5-5", "b 3-4 failed"}}, nil, ""},
	} {
		var managers []*unstructured.Unstructured
		for _, entries := range tc.histories {
			managers = append(managers, historyOf(entries...))
		}
		if got, err := lastGood(managers, "main@sha1:z", tc.abandoned); got != tc.want || (err != nil) != (tc.want == "") {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, tc.want)
		}
	}
}

func TestWhatARevisionMayBeCalled(t *testing.T) {
	unseen := strings.Repeat("c", 40)
	known := []string{"main@sha1:4f2a9c1d0e", "sha1:4f2a9c1d0e", "main@sha1:4f2a9c1ffe"}
	for wanted, want := range map[string]string{
		"4f2a9c1d": known[0], unseen: "sha1:" + unseen, "4f2a9c1": "", "ccccccc": "", "main": "",
	} {
		if got, err := Resolve(flux.GitRepository, wanted, known); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", wanted, got, err, want)
		}
	}
}
