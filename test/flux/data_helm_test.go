package flux_test

import (
	"fmt"
	"strings"
)

func helmDataScenarios() []scenario {
	return []scenario{
		{"helm-upgrade", dataInAnUpgrade},
		{"helm-deleted-and-reverted", dataInAnUninstall},
		{"helm-chart-renamed", dataOfARenamedChart},
		{"helm-remediation", dataInARemediation},
		{"helm-failed-install", dataOfAFailedInstall},
		{"helm-spoke", helmDataOnASpoke},
	}
}

// unapplicable passes Helm's own checks, and fails once the rest of the release is applied.
const unapplicable = "---\n{apiVersion: batch/v1, kind: Job, metadata: {namespace: NS, name: broken}, spec: {template: {spec: {containers: []}}}}\n"

func dataInAnUpgrade(s *scene) {
	s.serveChart()
	s.release(shop + pair("1"))
	survived := s.remember(shopData()...)
	s.release(pair("2"))
	s.expect("hr/app", failures, "")
	s.awaitLeftBehind(shopData()...)
	s.expect("cm/NS-shop/settings", uid, absent)

	s.release(shop + pair("3"))
	s.awaitAdopted(shopData()...)
	survived()

	s.run("kubectl label hr/app" + optOut)
	s.release(pair("4"))
	s.await("ns/NS-shop", uid, absent)
}

// The revert comes while the uninstall still waits for the claim to go.
func dataInAnUninstall(s *scene) {
	s.serveChart()
	release := strings.Replace(helmRelease(shop+pair("1")), "uninstall: {disableWait: true}", "uninstall: {timeout: 10s}", 1)
	s.deploy(release + configMap("NS", "stays"))
	s.awaitReady("hr/app")
	survived, first := s.remember(shopData()...), s.get("hr/app", uid)

	s.deploy(configMap("NS", "stays"))
	s.await("deploy/web", uid, absent)
	s.deploy(release + configMap("NS", "stays"))
	s.awaitChange("hr/app", uid, first)
	s.await("hr/app", ready, "True")
	s.expect("deploy/web", image, imageOf("web", "1"))
	s.awaitAdopted(shopData()...)

	s.deploy(configMap("NS", "stays"))
	s.await("hr/app", uid, absent)
	s.awaitLeftBehind(shopData()...)
	survived()
	s.run("kubectl delete ns/NS-shop --wait=false")
}

func dataOfARenamedChart(s *scene) {
	s.serveChart()
	s.release(shop + pair("1"))
	survived, web := s.remember(shopData()...), s.get("deploy/web", uid)

	s.put("/NS/other.tgz", "application/gzip", s.archive(map[string]string{
		"other/Chart.yaml": "{apiVersion: v2, name: other, version: 1.0.0}", "other/templates/all.yaml": "{{ .Values.manifests }}",
	}))
	s.put("/NS/index.yaml", "text/yaml", fmt.Appendf(nil, "apiVersion: v1\nentries: {other: [{apiVersion: v2, name: other, version: 1.0.0, urls: [other.tgz]}]}"))
	s.reconcile("helmrepo/charts")
	s.apply(strings.Replace(helmRelease(shop+pair("1")), "chart: echo", "chart: other", 1))
	s.await("hr/app", ready+" {.status.history[0].chartName}", "True other")
	s.awaitChange("deploy/web", uid, web) // So the release was uninstalled.
	s.awaitAdopted(shopData()...)
	survived()
}

func dataInARemediation(s *scene) {
	s.serveChart()
	s.release(shop + pair("1"))
	survived, web := s.remember(shopData()...), s.get("deploy/web", uid)
	s.apply(helmRelease(shop + pair("2") + unapplicable))
	s.awaitChange("deploy/web", uid, web)
	s.awaitPart("hr/app", `{.status.conditions[?(@.type=="Stalled")].status}`, "True")
	survived()

	s.release(shop + pair("3"))
	s.awaitAdopted(shopData()...)
	survived()
}

// Between its retries, a first install is uninstalled. It has adopted the claim, which must outlast that.
func dataOfAFailedInstall(s *scene) {
	s.serveChart()
	s.deploy(shop + configMap("NS", "stays"))
	survived := s.remember(shopData()...)
	s.deploy(configMap("NS", "stays"))
	s.awaitLeftBehind(shopData()...)

	s.apply(helmRelease(shop+pair("1")+unapplicable) + "    remediation: {retries: 2}\n")
	s.await("hr/app", "{.status.installFailures}", "3")
	survived()
	s.apply(helmRelease(shop+pair("2")) + "    remediation: {retries: 2}\n")
	s.awaitReady("hr/app")
	s.awaitAdopted(shopData()...)
	survived()
}

func helmDataOnASpoke(s *scene) {
	s.serveChart()
	s.makeSpoke()
	release := func(manifests string) {
		s.apply(helmRelease(manifests) + viaKubeConfig)
		s.awaitReady("hr/app")
	}
	release(shop + pair("1"))
	survived := s.remember(shopData()...)
	release(pair("2"))
	s.awaitLeftBehind(shopData()...)
	release(shop + pair("3"))
	s.awaitAdopted(shopData()...)

	s.run("kubectl delete hr/app --wait=false")
	s.await("hr/app", uid, absent)
	s.awaitLeftBehind(shopData()...)
	survived()
	s.says("kubectl fluxguard status -n NS-shop", "kubectl label namespace/NS-shop fluxguard.io/protected=false --overwrite && kubectl delete namespace/NS-shop")
	s.run("kubectl label ns/NS-shop" + optOut)
	s.run("kubectl delete ns/NS-shop --wait=false")
}
