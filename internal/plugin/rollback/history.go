package rollback

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/helmrelease"
)

// history is the stored revisions of a Helm release, oldest first. It is never empty.
type history []*release.Release

func (h history) latest() *release.Release { return h[len(h)-1] }

func (h history) find(number int) *release.Release {
	if i := slices.IndexFunc(h, func(r *release.Release) bool { return r.Version == number }); i >= 0 {
		return h[i]
	}
	return nil
}

func (h history) numbers() (numbers []int) {
	for _, revision := range h {
		numbers = append(numbers, revision.Version)
	}
	return numbers
}

// normalized returns copies whose manifests are equal if their objects are. Helm's text also varies with the hooks around them.
func (h history) normalized() (copies history) {
	for _, revision := range h {
		var documents []string
		err := helmrelease.EachObject(revision.Manifest, func(obj *unstructured.Unstructured) {
			encoded, _ := obj.MarshalJSON() // It was decoded from JSON.
			documents = append(documents, string(encoded))
		})
		normal := *revision
		if slices.Sort(documents); err == nil {
			normal.Manifest = strings.Join(documents, "---\n")
		}
		copies = append(copies, &normal)
	}
	return copies
}

// rolledBackTo returns the revision that a rollback went back to, or 0. Older versions of Helm have it only in the description.
func rolledBackTo(revision *release.Release) int {
	var number int
	_, _ = fmt.Sscanf(revision.Info.Description, "Rollback to %d", &number) // Any other description leaves it 0.
	return cmp.Or(revision.Info.RollbackRevision, number)
}

// wasDeployed reports whether a revision was deployed, and its hooks succeeded. A failed one may have been marked as superseded since.
func wasDeployed(revision *release.Release) bool {
	isInstalled := revision.Info.Status == common.StatusDeployed || revision.Info.Status == common.StatusSuperseded
	failedHook := slices.ContainsFunc(revision.Hooks, func(hook *release.Hook) bool { return hasFailed(hook) && !isTest(hook) })
	return isInstalled && !failedHook && !strings.Contains(revision.Info.Description, " failed")
}

func failedTest(revision *release.Release) bool {
	return slices.ContainsFunc(revision.Hooks, func(hook *release.Hook) bool { return hasFailed(hook) && isTest(hook) })
}

func hasFailed(hook *release.Hook) bool { return hook.LastRun.Phase == release.HookPhaseFailed }
func isTest(hook *release.Hook) bool    { return slices.Contains(hook.Events, release.HookTest) }

// isAt reports whether the release has been rolled back to a revision, and that has finished.
func (h history) isAt(number int) bool {
	return h.latest().Info.Status == common.StatusDeployed && rolledBackTo(h.latest()) == number
}

// criteria say what makes a revision good, beyond what the history shows.
type criteria struct {
	ignoresTests bool
	// atMost, unless 0, rules out the revisions after it.
	atMost int
	// faultOf says why a revision is no good, or returns "".
	faultOf func(*release.Release) string
}

// lastGood returns the revision to go back to. After Flux's own remediation that is the one which the release is at already.
func (h history) lastGood(c criteria) (number int, passed []passedOver, err error) {
	latest, earlier := h.latest(), h[:len(h)-1]
	if number := rolledBackTo(latest); number != 0 && (c.atMost == 0 || number <= c.atMost) {
		isRemediation := len(earlier) > 0 && c.failureOf(earlier.latest()) != ""
		if (isRemediation || c.failureOf(latest) != "") && c.faultOf(latest) == "" {
			return number, nil, nil
		}
	}
	for _, revision := range slices.Backward(earlier) {
		fault := h.faultOf(revision, c)
		if c.atMost != 0 && revision.Version > c.atMost {
			fault = cmp.Or(fault, "was running when the rollback began")
		}
		if fault == "" {
			return revision.Version, passed, nil
		}
		passed = append(passed, passedOver{int64(revision.Version), fault})
	}
	if len(passed) == 0 {
		return 0, nil, fmt.Errorf("it has no earlier revision, only %v", h.numbers())
	}
	return 0, nil, noGoodRevision(passed)
}

// faultOf says why a revision is no good to go back to, or returns "".
func (h history) faultOf(revision *release.Release, c criteria) string {
	switch failure := c.failureOf(revision); {
	case failure != "":
		return failure
	case repeats(h.latest(), revision):
		return fmt.Sprintf("is the same as revision %d, the latest", h.latest().Version)
	case h.wasAbandoned(revision):
		return faultAbandoned
	}
	return c.faultOf(revision)
}

func (c criteria) failureOf(revision *release.Release) string {
	switch {
	case !wasDeployed(revision):
		return faultUnavailable
	case failedTest(revision) && !c.ignoresTests:
		return "failed its tests"
	}
	return ""
}

// repeats reports whether the latest revision is the same as an earlier one, and so has the same fault, as after a forced upgrade.
// If the latest revision was not deployed, its fault may be in a hook, so the hooks must then be the same too.
func repeats(latest, earlier *release.Release) bool {
	hasSameHooks := slices.EqualFunc(latest.Hooks, earlier.Hooks, func(a, b *release.Hook) bool { return a.Manifest == b.Manifest })
	return latest.Manifest == earlier.Manifest && (hasSameHooks || latest.Info.Status == common.StatusDeployed)
}

// wasAbandoned reports whether a rollback has left a revision, or another with its manifest, and no later rollback has chosen it.
// A failed upgrade does not count: the same manifest may have worked at the next try.
func (h history) wasAbandoned(revision *release.Release) (abandoned bool) {
	for _, rollback := range h {
		target := rolledBackTo(rollback)
		isLeft := func(left *release.Release) bool {
			return target < left.Version && left.Version < rollback.Version && wasDeployed(left) && left.Manifest == revision.Manifest
		}
		if target != 0 {
			abandoned = rollback.Manifest != revision.Manifest && (abandoned || slices.ContainsFunc(h, isLeft))
		}
	}
	return abandoned
}

// withoutAttemptsAt leaves out the rollbacks to a revision that were interrupted or have failed.
func (h history) withoutAttemptsAt(number int) history {
	for len(h) > 1 && rolledBackTo(h.latest()) == number && h.latest().Info.Status != common.StatusDeployed {
		h = h[:len(h)-1]
	}
	return h
}

func (h history) checkTarget(number int) error {
	switch {
	case h.find(number) == nil:
		return fmt.Errorf("it has no revision %d, only %v", number, h.numbers())
	case number == h.latest().Version:
		return fmt.Errorf("it is at revision %d now: leave out --rollback", number)
	}
	return nil
}
