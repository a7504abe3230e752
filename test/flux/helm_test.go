package flux_test

import (
	"os"
	"path/filepath"

	"github.com/fluxguard/fluxguard/test/must"
)

const (
	releasedBy = `{.metadata.labels.helm\.toolkit\.fluxcd\.io/name}`
	// failures counts towards a remediation.
	failures = "{.status.installFailures}{.status.upgradeFailures}"
)

func (s *scene) release(manifests string) {
	s.t.Helper()
	s.apply(helmRelease(manifests))
	s.awaitReady("hr/app")
}

// helm-controller writes to the Namespace that it is to create, and that is no claim.
func helmCreateNamespace(s *scene) {
	s.serveChart()
	s.deploy(shop)
	s.apply(helmRelease(configMap("NS-shop", "app")) + "    createNamespace: true\n  targetNamespace: NS-shop\n")
	s.awaitReady("hr/app")
	s.expect("cm/NS-shop/app", releasedBy, "app")
	s.reconcile("ks/apps")
	s.expect("ks/apps", ready, "True")
	s.expect("ns/NS-shop", appliedBy, "apps")
}

func helmClaimsNamespace(s *scene) {
	s.serveChart()
	s.deploy(shop)
	survived := s.remember(shopObjects()...)
	s.apply(helmRelease(shop + pair("1")))
	s.awaitPart("hr/app", message, "is owned by Kustomization/NS/apps")
	s.expect("ns/NS-shop", appliedBy+releasedBy, "apps")
	s.expect("deploy/api", uid, absent)

	// The release goes ahead once the Kustomization has dropped the Namespace.
	s.commit("repo", tree{"apps": configMap("NS", "stays")})
	s.awaitReady("hr/app")
	s.expect("ns/NS-shop", releasedBy, "app")

	s.await("ks/apps", ready+" "+inventory, "True NS_stays__ConfigMap")
	s.awaitAdopted(shopObjects()...)
	survived()
}

// The HelmRelease comes from Git, which would undo a bare suspension.
func helmLock(s *scene) {
	s.serveChart()
	s.deploy(helmRelease(pair("1")))
	s.awaitReady("hr/app")
	s.run("kubectl fluxguard lock deploy/web")
	s.deploy(helmRelease(pair("2")))
	s.expect("hr/app", suspended, "true")
	s.expect("deploy/api", image, imageOf("api", "1"))
	s.fails("flux resume helmrelease app --timeout=5s", "is held for the lock")
	s.fails("kubectl delete hr/app --wait=false", "is held for the lock")

	s.run("kubectl fluxguard unlock deploy/web")
	s.await("deploy/web", image, imageOf("web", "2"))
	s.await("deploy/api", image, imageOf("api", "2"))
	s.expect("hr/app", suspended+held, "")
}

// refusedWhole checks that an upgrade is refused before any of it is applied, and counts as no failure.
func (s *scene) refusedWhole(manifests, saying string) {
	s.t.Helper()
	survived := s.remember("deploy/api", "deploy/web")
	s.apply(helmRelease(manifests))
	s.awaitPart("hr/app", message, saying)
	s.reconcile("hr/app")
	s.expect("hr/app", failures, "")
	s.expect("deploy/api", image, imageOf("api", "1"))
	s.expect("secret/sh.helm.release.v1.app.v2", uid, absent)
	survived()
}

func helmLockWithoutHold(s *scene) {
	s.serveChart()
	s.release(pair("1"))
	s.run("kubectl fluxguard lock deploy/web --no-hold")
	s.refusedWhole(pair("2"), "is locked")

	s.release(deployment("api", "3") + deployment("web", "1"))
	s.expect("deploy/api", image, imageOf("api", "3"))
	s.expect("deploy/web", locked, "all")
}

func helmPoison(s *scene) {
	s.serveChart()
	s.release(pair("1"))
	s.poison(imageOf("web", "2"), "corrupts the cart")
	s.refusedWhole(pair("2"), "corrupts the cart")

	s.release(pair("3"))
	s.expect("deploy/web", image, imageOf("web", "3"))
}

func helmTeardown(s *scene) {
	s.serveChart()
	s.release(shop + pair("1"))
	s.release(shop + deployment("web", "2"))
	s.await("deploy/api", uid, absent)
	s.fails("kubectl delete ns/NS-shop --wait=false", "belongs to HelmRelease/NS/app")

	s.run("kubectl label hr/app" + optOut)
	s.run("kubectl delete hr/app --wait=false")
	s.await("hr/app", uid, absent)
	s.await("deploy/web", uid, absent)
	s.await("ns/NS-shop", uid, absent)
}

// The chart has a Namespace, so the owner rule sees the handover.
func helmFromCLI(s *scene) {
	s.serveChart()
	dir := s.t.TempDir()
	chart, manifests := filepath.Join(dir, "echo.tgz"), filepath.Join(dir, "manifests.yaml")
	must.Succeed(s.t, os.WriteFile(chart, s.chart(), 0o600))
	must.Succeed(s.t, os.WriteFile(manifests, []byte(s.expand(shop+pair("1"))), 0o600))
	s.run("helm install app", chart, "--set-file=manifests="+manifests)
	survived := s.remember(shopObjects()...)

	s.release(shop + pair("2"))
	s.expect("ns/NS-shop", releasedBy, "app")
	s.expect("deploy/web", image, imageOf("web", "2"))
	survived()
	s.run("kubectl fluxguard conflicts -n NS-shop")
}

const oneRelease = "  releaseName: app\n"

func secondHelmRelease(s *scene) {
	s.serveChart()
	s.release(shop + pair("1"))
	survived := s.remember(append(shopObjects(), "deploy/api")...)
	s.apply(helmReleaseNamed("again", deployment("web", "2")) + oneRelease)
	s.awaitPart("hr/again", message, "Helm/NS/app is owned by HelmRelease/NS/app")
	s.reconcile("hr/app")
	s.reconcile("hr/again")
	s.expect("hr/app", ready, "True")
	s.fails("kubectl fluxguard conflicts", "Give HelmRelease/NS/again a releaseName of its own")
	survived()

	s.apply(helmReleaseNamed("again", configMap("NS", "again")))
	s.awaitReady("hr/again")
	survived()
}

// Without fluxguard, the old HelmRelease uninstalls what the new one has just taken.
func helmReleaseRenamed(s *scene) {
	s.serveChart()
	s.deploy(helmRelease(shop + pair("1")))
	s.awaitReady("hr/app")
	survived := s.remember(append(shopObjects(), "deploy/api")...)
	revision := s.commit("repo", tree{"apps": helmReleaseNamed("renamed", shop+pair("1")) + oneRelease})
	s.awaitPart("ks/apps", message, "that would uninstall Helm/NS/app")
	s.run(s.remedyOf("ks/apps"))
	s.await("ks/apps", applied, "True "+revision)
	s.await("hr/app", uid, absent)
	s.awaitReady("hr/renamed")
	s.expect("deploy/web", releasedBy, "renamed")
	survived()
}
