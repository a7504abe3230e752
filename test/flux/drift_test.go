package flux_test

import (
	"os"
	"path/filepath"

	"github.com/fluxguard/fluxguard/test/must"
)

func driftScenarios() []scenario {
	return []scenario{
		{"added-field", driftOfAddedField},
		{"notification", driftReachesAnAlert},
		{"upper-case-extension", upperCaseExtension},
		{"source-not-ready", sourceNotReady},
		{"helm-rollback", helmRollbackByHand},
		{"helm-upgrade", helmUpgradeByHand},
		{"helm-uninstall", helmUninstallByHand},
		{"helm-failed-upgrade", helmFailedUpgrade},
		{"helm-values-from", helmValuesNotApplied},
		{"helm-without-detection", helmEditStays},
		{"locked-with-variables", lockedWithVariables},
	}
}

const (
	checkApps    = "kubectl fluxguard drift ks/apps --pending-for=0s"
	checkRelease = "kubectl fluxguard drift hr/app --pending-for=0s"
)

func driftOfAddedField(s *scene) {
	s.deploy(pair("1"))
	s.await("deploy/web", "{.status.observedGeneration}", "1")
	s.run(checkApps)

	s.run("kubectl set env deploy/web DEBUG=1 --field-manager=dashboard")
	s.reconcile("ks/apps")
	s.fails(checkApps, "DEBUG")
}

func upperCaseExtension(s *scene) {
	s.deployTree(tree{"apps": configMap("NS", "lower"), "apps/more.YAML": configMap("NS", "upper")})
	s.expect("cm/upper", uid, absent)
	s.says(checkApps, "clean (1 object,")
}

func sourceNotReady(s *scene) {
	s.deploy(pair("1"))
	s.run("kubectl patch ocirepo/repo --type=merge -p", `{"spec":{"ref":{"tag":"absent"}}}`)
	s.await("oci/repo", ready, "False")
	s.says("kubectl fluxguard drift ks/apps", "apps: pending", "OCIRepository/NS/repo is not ready")
	s.fails(checkApps, "(for ")
}

// upgradeOnce leaves the release app at revision 2, with the images 1 and then 2.
func (s *scene) upgradeOnce() {
	s.serveChart()
	s.release(pair("1"))
	s.release(pair("2"))
	s.awaitSaying(checkRelease, "clean (2 objects, against app.v2")
}

func helmRollbackByHand(s *scene) {
	s.upgradeOnce()
	s.run("helm rollback app 1 --force-conflicts")
	s.fails(checkRelease, "app.v3 was not made by Flux: Rollback to 1")
	s.fails(checkRelease, `wanted "`+imageOf("web", "2")+`", is "`+imageOf("web", "1"))
	s.fails("kubectl fluxguard diff hr/app", "+      - image: "+imageOf("web", "2"))

	s.reconcile("hr/app")
	s.await("deploy/web", image, imageOf("web", "2"))
	s.awaitSaying(checkRelease, "clean (2 objects, against app.v4")
}

func helmUpgradeByHand(s *scene) {
	s.upgradeOnce()
	chart := filepath.Join(s.t.TempDir(), "echo.tgz")
	must.Succeed(s.t, os.WriteFile(chart, s.chart(), 0o600))
	const upgrade = "helm upgrade app --reuse-values --force-conflicts --set replicas=2,password=hunter2"
	s.run(upgrade, chart)
	s.fails(checkRelease, "app.v3 was not made by Flux")
	s.fails(checkRelease, "added values.replicas: 2")
	s.fails(checkRelease, `added values.password: "***"`)

	s.run(upgrade+" --history-max=2", chart)
	s.run(upgrade+" --history-max=2", chart)
	s.expect("secret/sh.helm.release.v1.app.v2", uid, absent)
	s.fails(checkRelease, "Helm no longer stores app.v2")
	s.fails(checkRelease, "added values.replicas")
}

func helmUninstallByHand(s *scene) {
	s.upgradeOnce()
	s.run("helm uninstall app")
	s.fails(checkRelease, "app: drifted")
	s.fails(checkRelease, "the release was uninstalled, and not by Flux")
	s.fails(checkRelease, "Deployment/NS/web: missing")

	s.reconcile("hr/app")
	s.awaitSaying(checkRelease, "clean (2 objects, against app.v1")
}

func helmFailedUpgrade(s *scene) {
	s.upgradeOnce()
	s.apply(helmRelease("not: [yaml"))
	s.awaitPart("hr/app", message, "upgrade failed")
	s.awaitSaying(checkRelease, "it is not ready: ")
	s.fails(checkRelease, "app: pending")
}

func helmValuesNotApplied(s *scene) {
	s.serveChart()
	s.apply(valuesOf("app", pair("1")) + helmReleaseFromConfigMap("app"))
	s.awaitReady("hr/app")
	s.says(checkRelease, "clean")

	s.apply(valuesOf("app", pair("2")))
	s.fails(checkRelease, "a change to its values is not released yet (for ")
	s.reconcile("hr/app")
	s.await("deploy/web", image, imageOf("web", "2"))
	s.awaitSaying(checkRelease, "clean")
}

func helmEditStays(s *scene) {
	s.upgradeOnce()
	s.run("kubectl set image deploy/web main=" + imageOf("web", "fix"))
	s.says("kubectl fluxguard diff hr/app", "stays so until the next upgrade")
	s.reconcile("hr/app")
	s.expect("deploy/web", image, imageOf("web", "fix"))
}

func lockedWithVariables(s *scene) {
	s.commit("repo", tree{"apps": pair("1")})
	s.apply(configMap("NS", "vars") + kustomization("apps", "repo") + takesVariables)
	s.awaitReady("ks/apps")
	s.run("kubectl fluxguard lock deploy/web")
	s.deploy(pair("2"))
	s.fails("kubectl fluxguard drift ks/apps", "apps: drifted (1 of 2 objects")
}
