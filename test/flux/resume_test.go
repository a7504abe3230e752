package flux_test

import (
	"fmt"
	"strings"
)

const (
	lastRelease = "{.status.history[0].version}"
	rollouts    = `{.metadata.annotations.deployment\.kubernetes\.io/revision}`
)

func resumeScenarios() []scenario {
	fromGit := func(release string) string { return release }
	return []scenario{
		{"resume", func(s *scene) { resumeWithTheFix(s, fromGit, "") }},
		{"resume-under-wait", func(s *scene) { resumeWithTheFix(s, fromGit, "  wait: true\n") }},
		{"resume-declared-in-git", func(s *scene) {
			resumeWithTheFix(s, func(release string) string { return release + "  suspend: false\n" }, "")
		}},
		{"resume-under-a-set", func(s *scene) {
			s.needs(fluxOperator)
			resumeWithTheFix(s, func(release string) string { return resourceSet("set", release) }, "", "--yes")
		}},
		{"resume-after-a-failure", resumeAfterAFailure},
		{"resume-under-an-unhealthy-set", resumeUnderAnUnhealthySet},
		{"resume-behind-a-failed-step", resumeBehindAFailedStep},
		{"resume-under-a-release", func(s *scene) { resumeWithTheFix(s, umbrella, "", "--yes") }},
		{"resume-stalled-under-a-release", resumeStalledUnderAnUmbrella},
		{"resume-on-expiry", resumeOnExpiry},
		{"resume-parent-broken", resumeUnderABrokenParent},
		{"resume-undoes-rollback", resumeUndoesARollback},
	}
}

// hook leaves a ConfigMap for each time that it runs.
func hook(version string) string {
	return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS, name: hook-" + version + ", annotations: {helm.sh/hook: pre-upgrade}}}\n"
}

// releaseTwice has Git release a good version and then a bad one, and waits until that can be rolled back.
func (s *scene) releaseTwice(declare func(string) string) {
	s.t.Helper()
	s.serveChart()
	s.deploy(declare(helmRelease(deployment("web", "1"))))
	s.await("deploy/web", rollouts, "1")
	s.await("hr/app", ready+" "+lastRelease, "True 1")
	s.deploy(declare(helmRelease(deployment("web", "bad") + hook("bad"))))
	s.await("hr/app", ready+" "+lastRelease, "True 2")
	s.await("deploy/web", rollouts, "2")
}

// expectOnlyTheFix fails if the bad version was released again before the fix.
func (s *scene) expectOnlyTheFix(hookRanOnce func()) {
	s.t.Helper()
	s.await("deploy/web", image, imageOf("web", "fixed"))
	s.await("hr/app", ready+" "+lastRelease+held, "True 3")
	hookRanOnce()
}

// The fix is pushed a moment before the unlock, so not even the source has it. Only under a Kustomization can the preview show the fix.
func resumeWithTheFix(s *scene, declare func(string) string, parentSpec string, unlockFlags ...string) {
	s.releaseTwice(declare)
	s.apply(kustomization("apps", "repo") + parentSpec)
	s.awaitReady("ks/apps")
	hookRanOnce := s.remember("cm/hook-bad")
	s.run("kubectl fluxguard lock deploy/web --rollback")
	s.push("repo", tree{"apps": declare(helmRelease(deployment("web", "fixed")))})
	if out := s.run("kubectl fluxguard unlock deploy/web", unlockFlags...); strings.Contains(out, "stays paused") {
		s.t.Fatal(out)
	}
	s.expectOnlyTheFix(hookRanOnce)
}

// unremedied is a HelmRelease that stays failed.
func unremedied(manifests string) string {
	return strings.Replace(helmRelease(manifests), ", remediation: {retries: 1, strategy: uninstall}", "", 1)
}

func failing() string { return deployment("web", "bad") + hook("bad") + configMap("NS", "Not_A_Name") }

// umbrella is a release of a HelmRelease, whose upgrade waits for the health of that.
func umbrella(release string) string {
	return strings.Replace(helmReleaseNamed("umbrella", release), "\n  upgrade: {disableWait: true, ", "\n  upgrade: {", 1)
}

// Left paused, the stalled release would fail its parent's upgrade, and be uninstalled with it.
func resumeStalledUnderAnUmbrella(s *scene) {
	s.serveChart()
	s.deploy(helmReleaseNamed("umbrella", unremedied(deployment("web", "1"))))
	s.await("hr/app", ready+" "+lastRelease, "True 1")
	s.deploy(helmReleaseNamed("umbrella", unremedied(failing())))
	s.await("hr/app", `{.status.conditions[?(@.type=="Stalled")].status}`, "True")
	s.awaitReady("hr/umbrella")
	survived := s.remember("deploy/web", "hr/app")

	s.run("kubectl fluxguard lock deploy/web")
	s.push("repo", tree{"apps": umbrella(unremedied(deployment("web", "fixed")))})
	s.says("kubectl fluxguard unlock deploy/web", "HelmRelease/NS/app is resumed")
	s.await("deploy/web", image, imageOf("web", "fixed"))
	s.await("hr/umbrella", ready+" "+lastRelease, "True 3")
	survived()
}

// A parent that waits for health is never Ready over a suspended release that has failed.
func resumeAfterAFailure(s *scene) {
	s.serveChart()
	s.deploy(unremedied(deployment("web", "1")))
	s.apply(kustomization("apps", "repo") + "  wait: true\n  timeout: 30s\n")
	s.awaitReady("ks/apps")
	s.commit("repo", tree{"apps": unremedied(failing())})
	s.await("hr/app", ready+" "+lastRelease, "False 2")
	s.await("ks/apps", ready, "False")
	hookRanOnce := s.remember("cm/hook-bad")

	s.run("kubectl fluxguard lock deploy/web")
	s.push("repo", tree{"apps": unremedied(deployment("web", "fixed"))})
	s.says("kubectl fluxguard unlock deploy/web", "HelmRelease/NS/app is resumed")
	s.expectOnlyTheFix(hookRanOnce)
}

// neverReady is a claim that no volume binds to.
const neverReady = "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: NS, name: unbound}," +
	" spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: NS-none}}\n"

// The set has nothing new for the release, so only its status shows that it has applied.
func resumeUnderAnUnhealthySet(s *scene) {
	s.needs(fluxOperator)
	s.serveChart()
	s.deploy(strings.Replace(resourceSet("set", helmRelease(idleWeb("1"))+neverReady), "namespace: NS}", "namespace: NS, annotations: {fluxcd.controlplane.io/reconcileTimeout: 2s}}", 1) + "  wait: true\n")
	s.await("hr/app", ready+" "+lastRelease, "True 1")
	s.run("kubectl fluxguard lock hr/app")
	s.run("kubectl fluxguard unlock hr/app")
	s.await("hr/app", suspended+held, "")
}

// The fix is in the set's second step, and its first step fails.
func resumeBehindAFailedStep(s *scene) {
	s.needs(fluxOperator)
	s.serveChart()
	steps := func(first, tag string) string {
		return fmt.Sprintf("---\n{apiVersion: fluxcd.controlplane.io/v1, kind: ResourceSet, metadata: {name: set, namespace: NS},"+
			" spec: {steps: [{name: first, timeout: 2s, resourcesTemplate: %q}, {name: release, resourcesTemplate: %q}]}}\n", first, helmRelease(idleWeb(tag)))
	}
	s.deploy(steps(configMap("NS", "settings"), "bad"))
	s.await("hr/app", ready+" "+lastRelease, "True 1")
	s.run("kubectl fluxguard lock hr/app")
	s.push("repo", tree{"apps": steps(neverReady, "fixed")})
	s.says("kubectl fluxguard unlock hr/app", "HelmRelease/NS/app stays paused until ResourceSet/NS/set has applied", `step "first" health check failed`)
	s.expect("hr/app", suspended, "true")

	s.deploy(steps(configMap("NS", "settings"), "fixed"))
	s.await("deploy/web", image, imageOf("web", "fixed"))
}

func resumeOnExpiry(s *scene) {
	s.releaseTwice(func(release string) string { return release })
	hookRanOnce := s.remember("cm/hook-bad")
	s.poison(imageOf("web", "bad"), "corrupts the cart")
	s.run("kubectl fluxguard lock deploy/web --rollback --for=20s")
	s.deploy(helmRelease(deployment("web", "fixed")))
	s.expectOnlyTheFix(hookRanOnce)
}

func resumeUnderABrokenParent(s *scene) {
	s.releaseTwice(func(release string) string { return release })
	hookRanOnce := s.remember("cm/hook-bad")
	s.run("kubectl fluxguard lock deploy/web --rollback")
	s.commit("repo", tree{"apps": "not: [yaml"})
	s.says("kubectl fluxguard unlock deploy/web --yes", "HelmRelease/NS/app stays paused until Kustomization/NS/apps has applied", "unlock deployment/web -n NS --now")
	s.awaitSaying("kubectl get events --field-selector=reason=StillPaused", "helmrelease/app")
	s.expect("hr/app", suspended, "true")

	s.deploy(helmRelease(deployment("web", "fixed")))
	s.expectOnlyTheFix(hookRanOnce)
}

func resumeUndoesARollback(s *scene) {
	s.releaseTwice(func(release string) string { return release })
	s.run("kubectl fluxguard lock deploy/web --rollback")
	s.expect("deploy/web", image, imageOf("web", "1"))
	s.fails("kubectl fluxguard unlock deploy/web", "left locked, because the unlock may deploy what the rollback abandoned")
	s.says("kubectl fluxguard unlock deploy/web --yes", "Git still has "+imageOf("web", "bad"))
	s.await("deploy/web", image, imageOf("web", "bad"))
	s.await("hr/app", ready+" "+lastRelease, "True 3")
	s.run("kubectl fluxguard drift hr/app")
}
