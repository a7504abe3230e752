package hold

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/object"
)

// chain is a store in which the Kustomization apps applies the HelmRelease pay, which applies the Deployment web.
type chain struct {
	*store
	source, apps, pay, web object.Object
	lock                   flux.HoldCause
}

// lockedChain has web locked, and pay paused for that lock.
func lockedChain(t *testing.T) chain {
	c := chain{
		source: object.Parse("{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {namespace: flux-system, name: fleet}, status: {artifact: {revision: fix}}}"),
		apps:   object.Manager(flux.Kustomization, "apps", "flux-system_pay_helm.toolkit.fluxcd.io_HelmRelease"),
		pay:    appliedBy(flux.Kustomization, "apps", object.Manager(flux.HelmRelease, "pay", "shop_web_apps_Deployment")),
		web:    appliedBy(flux.HelmRelease, "pay", deployment("web")).Patch("fluxguard", locked),
	}
	c.store, c.lock = newStore(t, c.source, c.apps, c.pay, c.web), ForLock(c.web.ID())
	c.sync(c.lock)
	c.expectHolds(c.lock, "pay: skip pause")
	return c
}

func (c chain) unlock() *Outcome {
	c.patch(c.web, "fluxguard", unlocked)
	return c.sync(c.lock)
}

// answer has a manager end an attempt on a revision, for the request that it has now. ready is the rest of its Ready condition.
func (s *store) answer(manager object.Object, revision, ready string) {
	s.patch(manager, "controller", fmt.Sprintf("status: {lastHandledReconcileAt: %q, lastAttemptedRevision: %s, conditions: [{type: Ready, observedGeneration: 1, %s}]}",
		flux.LastRequest(s.get(manager)), revision, ready))
}

const (
	succeeded = `status: "True"`
	isRunning = `status: {conditions: [{type: Ready, status: Unknown}]}`
)

func expectWait(t *testing.T, outcome *Outcome, state WaitState, why string) {
	t.Helper()
	if len(outcome.Waiting) != 1 || outcome.Waiting[0].State != state || !strings.Contains(outcome.Waiting[0].Why, why) {
		t.Fatalf("it waits for %v, want the state %d and %q", outcome.Waiting, state, why)
	}
}

func (c chain) expectResumed(outcome *Outcome) {
	c.t.Helper()
	c.expectHolds(c.lock, "")
	if pay := c.get(c.pay); len(outcome.Waiting) > 0 || flux.IsPaused(pay.Unstructured) || flux.LastRequest(pay) == "" {
		c.t.Fatalf("it waits for %v, and the HelmRelease is %v", outcome.Waiting, pay.Object)
	}
}

func TestAPauseEndsOnlyAfterTheParentHasApplied(t *testing.T) {
	c := lockedChain(t)
	expectWait(t, c.unlock(), InProgress, "it has been asked to reconcile")
	c.expectHolds(c.lock, "pay: pause")
	request := flux.LastRequest(c.get(c.apps))

	// The parent is Ready, but from before the request.
	expectWait(t, c.sync(c.lock), InProgress, "it has been asked to reconcile")
	if again := flux.LastRequest(c.get(c.apps)); request == "" || again != request {
		t.Errorf("the parent got the requests %q and %q, want just one", request, again)
	}
	c.patch(c.apps, "controller", isRunning)
	expectWait(t, c.sync(c.lock), InProgress, "it is applying")
	c.answer(c.apps, "fix", succeeded)
	c.expectResumed(c.sync(c.lock))
}

func TestAnAttemptThatBeganBeforeTheUnlockDoesNotCount(t *testing.T) {
	c := lockedChain(t)
	c.patch(c.apps, "controller", isRunning)
	expectWait(t, c.unlock(), InProgress, "finishing an earlier reconcile")
	c.answer(c.apps, "fix", succeeded)
	expectWait(t, c.sync(c.lock), InProgress, "it has been asked to reconcile")
	c.answer(c.apps, "fix", succeeded)
	c.expectResumed(c.sync(c.lock))
}

func TestWhichAnswersEndAPause(t *testing.T) {
	const failed = `status: "False", message: "it says why", reason: `
	for name, tc := range map[string]struct {
		revision, ready string
		state           WaitState
		why             string
	}{
		"the health checks fail":    {"fix", failed + "HealthCheckFailed", 0, ""},
		"the prune fails":           {"fix", failed + "PruneFailed", 0, ""},
		"the build fails":           {"fix", failed + "BuildFailed", Stuck, "it says why"},
		"a dependency is not ready": {"fix", failed + "DependencyNotReady", Blocked, "it says why"},
		"it applied an old commit":  {"bad", succeeded, InProgress, "it has yet to start on fix"},
	} {
		t.Run(name, func(t *testing.T) {
			c := lockedChain(t)
			c.unlock()
			c.answer(c.apps, tc.revision, tc.ready)
			if tc.why == "" {
				c.expectResumed(c.sync(c.lock))
				return
			}
			expectWait(t, c.sync(c.lock), tc.state, tc.why)
			c.expectHolds(c.lock, "pay: pause")
		})
	}

	t.Run("it waits for the health of the paused release", func(t *testing.T) {
		c := lockedChain(t)
		c.unlock()
		c.patch(c.apps, "controller", `status: {lastAttemptedRevision: fix, conditions: [{type: Ready, status: Unknown}, {type: Reconciling, status: "True", message: Running health checks}]}`)
		c.expectResumed(c.sync(c.lock))
	})
}

func TestAParentThatCannotBeAsked(t *testing.T) {
	t.Run("is suspended", func(t *testing.T) {
		c := lockedChain(t)
		c.patch(c.apps, "flux", "spec: {suspend: true}")
		expectWait(t, c.unlock(), Stuck, "it is suspended")
		c.ResumeNow = true
		c.expectResumed(c.sync(c.lock))
	})
	t.Run("may not be read", func(t *testing.T) {
		c := lockedChain(t)
		c.forbidden = []objmeta.ID{c.apps.ID()}
		expectWait(t, c.unlock(), Forbidden, "the webhook will")
	})
	t.Run("is gone", func(t *testing.T) {
		c := lockedChain(t)
		delete(c.objects, c.apps.ID())
		c.expectResumed(c.unlock())
	})
}

func TestANewLockTakesUpAPauseThatIsEnding(t *testing.T) {
	c := lockedChain(t)
	c.unlock()
	c.patch(c.web, "fluxguard", locked)
	c.sync(c.lock)
	c.answer(c.apps, "fix", succeeded)
	c.sync(c.lock)
	c.expectHolds(c.lock, "pay: skip pause")

	// That answer was to the first unlock, and the parent has passed over the release since.
	expectWait(t, c.unlock(), InProgress, "it has been asked to reconcile")
}

func TestAPauseStaysForAnotherLock(t *testing.T) {
	c := lockedChain(t)
	c.patch(c.pay, "fluxguard", locked)
	c.sync(ForLock(c.pay.ID()))
	if outcome := c.unlock(); len(outcome.Waiting) > 0 || flux.LastRequest(c.get(c.apps)) != "" {
		t.Errorf("it waits for %v, or has asked the parent", outcome.Waiting)
	}
	c.expectHolds(c.lock, "")
	c.expectHolds(ForLock(c.pay.ID()), "pay: skip pause")
}

func TestALockThatWasNeverFinishedEndsAtOnce(t *testing.T) {
	c := lockedChain(t)
	pendingUntil := func(year int) {
		c.patch(c.web, "fluxguard", fmt.Sprintf("metadata: {annotations: {fluxguard.io/lock-pending: '%d-01-01T00:00:10Z'}}", year))
	}
	pendingUntil(2027)
	if c.unlock().PendingUntil.IsZero() {
		t.Error("a lock that is being taken is not pending")
	}
	c.expectHolds(c.lock, "pay: skip pause")
	pendingUntil(2026)
	c.expectResumed(c.sync(c.lock))
}

func TestAnUpgradeIsForcedAfterARollback(t *testing.T) {
	c := lockedChain(t)
	c.patch(c.web, "fluxguard", "metadata: {annotations: {fluxguard.io/lock-rollback: 'web:2'}}")
	c.sync(c.lock)
	c.unlock()
	c.answer(c.apps, "fix", succeeded)
	c.expectResumed(c.sync(c.lock))
	if !flux.AwaitsForcedUpgrade(c.get(c.pay).Unstructured) {
		t.Error("the HelmRelease resumed without an upgrade, so the rollback would stay")
	}
}

func TestPausesEndFromTheTopDown(t *testing.T) {
	c := lockedChain(t)
	set := appliedBy(flux.Kustomization, "apps", object.Manager(flux.ResourceSet, "set", "flux-system_pay_helm.toolkit.fluxcd.io_HelmRelease"))
	c.put(set)
	c.put(appliedBy(flux.ResourceSet, "set", object.Manager(flux.HelmRelease, "pay", "shop_web_apps_Deployment")))
	c.sync(c.lock)
	c.expectHolds(c.lock, "pay: pause; set: skip pause")

	c.unlock()
	c.expectHolds(c.lock, "pay: pause; set: pause")
	c.answer(c.apps, "fix", succeeded)
	c.sync(c.lock)
	c.expectHolds(c.lock, "pay: pause")
	expectWait(t, c.sync(c.lock), InProgress, "it has been asked to reconcile")

	// Flux Operator does not say when it has applied. The new spec shows it.
	c.patch(c.pay, "flux-operator", "metadata: {generation: 2}")
	c.expectResumed(c.sync(c.lock))
}

func TestOfManagersThatApplyEachOtherTheKustomizationResumesFirst(t *testing.T) {
	instance := appliedBy(flux.Kustomization, "apps", object.Manager(flux.FluxInstance, "flux", "flux-system_apps_kustomize.toolkit.fluxcd.io_Kustomization"))
	apps := appliedBy(flux.FluxInstance, "flux", object.Manager(flux.Kustomization, "apps", "flux-system_flux_fluxcd.controlplane.io_FluxInstance"))
	s, lock := newStore(t, instance, apps.Patch("fluxguard", locked)), ForLock(apps.ID())
	s.sync(lock)
	s.expectHolds(lock, "apps: pause; flux: skip pause")

	s.patch(apps, "fluxguard", unlocked)
	s.sync(lock)
	s.expectHolds(lock, "flux: pause")
	s.sync(lock)
	s.answer(apps, "fix", succeeded)
	s.sync(lock)
	s.expectHolds(lock, "")
}
