package rollback

import (
	"fmt"
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

// historyFrom takes MANIFEST/STATUS/DESCRIPTION for each revision.
func historyFrom(revisions ...string) (h history) {
	for i, revision := range revisions {
		parts := strings.SplitN(revision+"/", "/", 3)
		h = append(h, &release.Release{Version: i + 1, Manifest: parts[0], Info: &release.Info{Status: common.Status(parts[1]), Description: parts[2]}})
	}
	return h
}

func TestLastGood(t *testing.T) {
	withHook := func(h history, number int, event release.HookEvent, phase release.HookPhase) history {
		h.find(number).Hooks = []*release.Hook{{Manifest: "job", Events: []release.HookEvent{event}, LastRun: release.HookExecution{Phase: phase}}}
		return h
	}
	failedTest := withHook(historyFrom("a/superseded", "b/superseded", "c/deployed"), 2, release.HookTest, release.HookPhaseFailed)
	for name, tc := range map[string]struct {
		history  history
		criteria criteria
		want     int
	}{
		"the one before":                 {history: historyFrom("a/superseded", "b/superseded", "c/deployed"), want: 2},
		"none":                           {history: historyFrom("a/deployed")},
		"behind failed upgrades":         {history: historyFrom("a/deployed", "b/failed", "c/pending-upgrade"), want: 1},
		"that were superseded":           {history: historyFrom("a/superseded", `b/superseded/Upgrade "app" failed`, "c/deployed"), want: 1},
		"behind a failed test":           {history: failedTest, want: 1},
		"unless Flux ignores that":       {history: failedTest, criteria: criteria{ignoresTests: true}, want: 2},
		"behind a forced upgrade":        {history: historyFrom("a/superseded", "b/superseded", "b/deployed"), want: 1},
		"that is still running":          {history: historyFrom("a/superseded", "b/deployed", "b/pending-upgrade"), want: 1},
		"before a hook that hangs":       {history: withHook(historyFrom("a/superseded", "b/deployed", "b/pending-upgrade"), 3, release.HookPreUpgrade, release.HookPhaseRunning), want: 2},
		"after Flux's remediation":       {history: historyFrom("a/superseded", "b/superseded", "c/failed", "b/deployed/Rollback to 2"), want: 2},
		"after someone's rollback":       {history: historyFrom("a/superseded", "b/superseded", "c/superseded", "b/deployed/Rollback to 2"), want: 1},
		"during an unfinished one":       {history: historyFrom("a/superseded", "b/deployed", "a/pending-rollback/Rollback to 1"), want: 1},
		"in the incident after a past":   {history: historyFrom("a/superseded", "b/superseded", "a/superseded/Rollback to 1", "c/deployed"), want: 3},
		"behind an abandoned one again":  {history: historyFrom("a/superseded", "b/superseded", "a/superseded/Rollback to 1", "b/superseded", "c/deployed"), want: 3},
		"one that worked at a later try": {history: historyFrom("a/superseded", "b/failed", "a/superseded/Rollback to 1", "b/superseded", "c/deployed"), want: 4},
		"not what ran at the start":      {history: historyFrom("a/superseded", "b/superseded", "c/deployed"), criteria: criteria{atMost: 1}, want: 1},
		"behind a banned one":            {history: historyFrom("a/superseded", "banned/superseded", "c/deployed"), want: 1},
		"that Flux has gone back to":     {history: historyFrom("a/superseded", "banned/superseded", "c/failed", "banned/deployed/Rollback to 2"), want: 1},
	} {
		tc.criteria.faultOf = func(revision *release.Release) string {
			return map[string]string{"banned": faultBanned}[revision.Manifest]
		}
		if got, _, err := tc.history.lastGood(tc.criteria); got != tc.want || (err != nil) != (tc.want == 0) {
			t.Errorf("%s: got %d and %v, want %d", name, got, err, tc.want)
		}
	}
}

func TestWhatAHelmReleaseSaysOfRollbacks(t *testing.T) {
	for spec, want := range map[string]string{
		"{}":                             "watcher false",
		"{waitStrategy: {name: poller}}": "watcher false",
		"{waitStrategy: {name: legacy}}": "legacy false",
		"{waitStrategy: {name: legacy}, rollback: {disableWait: true}}":                       "hookOnly false",
		"{test: {ignoreFailures: true}}":                                                      "watcher true",
		"{test: {ignoreFailures: true}, upgrade: {remediation: {ignoreTestFailures: false}}}": "watcher false",
	} {
		read := &helmv2.HelmRelease{Spec: must.Value(render.Spec[helmv2.HelmReleaseSpec](object.Manager(flux.HelmRelease, "pay").Patch("flux", "spec: "+spec).Unstructured))}
		if got := fmt.Sprintf("%s %t", waitStrategy(read), ignoresTests(read)); got != want {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}
