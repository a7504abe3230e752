package flux_test

import (
	"fmt"
	"strings"
	"time"
)

func freezeScenarios() []scenario {
	return []scenario{
		{"whole-window", wholeWindow},
		{"exempt-release", exemptRelease},
		{"exempt-under-a-lock", exemptUnderALock},
		{"rollback", rollbackInAFreeze},
		{"two-namespaces", freezeOfTwoNamespaces},
		{"also-elsewhere", frozenAndElsewhere},
		{"declared-in-git", freezeInGit},
		{"ready-expr", exemptWithReadyExpr},
	}
}

// schedule freezes the scene's namespace between two times from now.
func (s *scene) schedule(from, to time.Duration) {
	s.t.Helper()
	at := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(time.RFC3339) }
	s.run(fmt.Sprintf("kubectl fluxguard freeze add NS --namespace-selector kubernetes.io/metadata.name=NS --from %s --to %s", at(from), at(to)))
}

func settings(value string) string {
	return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS, name: settings}, data: {level: " + value + "}}\n"
}

// In wholeWindow, apps applies the Kustomizations base and shop, and shop depends on base.
func wholeWindow(s *scene) {
	received := s.receiveNotifications()
	content := func(tag string) tree {
		return tree{
			"apps": kustomization("base", "repo") + kustomization("shop", "repo") + "  dependsOn: [{name: base}]\n",
			"base": deployment("db", tag), "shop": pair(tag) + settings("v"+tag),
		}
	}
	s.deployChildren(content("1"), "base", "shop")
	survived := s.remember("deploy/db", "deploy/api", "deploy/web")

	s.schedule(15*time.Second, time.Hour)
	s.await("ks/shop", suspended, "true")
	s.await("ks/base", suspended, "true")
	s.awaitSaying("kubectl set env deploy/web A=1 --dry-run=server", "under Freeze/NS")
	s.await("ks/apps", suspended, "true")
	s.commit("repo", content("2"))
	s.expect("deploy/web", image, imageOf("web", "1"))
	s.expect("ks/shop", ready, "True")

	s.says("kubectl fluxguard exempt deploy/web --for 1h -m INC-1",
		"Kustomization/NS/base resumes", "with it comes: ConfigMap/NS/settings is changed", "the change to Deployment/NS/api waits")
	s.await("deploy/web", image, imageOf("web", "2"))
	s.awaitReady("ks/shop")
	s.expect("deploy/api", image, imageOf("api", "1"))
	s.expect("deploy/db", image, imageOf("db", "1"))

	s.run("kubectl fluxguard exempt deploy/web --for 2s -m INC-1 --timeout 0")
	s.await("ks/shop", suspended, "true")
	s.await("ks/base", suspended, "true")
	s.await("ks/apps", suspended, "true")
	s.commit("repo", content("3"))
	s.expect("deploy/web", image, imageOf("web", "2"))

	s.schedule(-time.Hour, 10*time.Second)
	for _, name := range []string{"db", "api", "web"} {
		s.await("deploy/"+name, image+held+kept, imageOf(name, "3"))
	}
	s.await("ks/shop", ready+held+kept, "True")
	s.await("ns/NS", `{.metadata.labels.fluxguard\.io/freeze}`, "scheduled")
	survived()
	s.awaitSaying("kubectl fluxguard history freeze/NS", "its window has ended")
	if received != nil && !strings.Contains(strings.Join(received(), ","), "shop Exempted,shop Exempted,shop ExemptionExpired") {
		s.t.Errorf("received %q", received())
	}
}

// hookWorkload is a workload that Helm creates and does not wait for.
// hookWorkload stands in for a Job, which Helm would wait for, and which only a kubelet can finish.
const hookWorkload = `---
apiVersion: batch/v1
kind: CronJob
metadata: {namespace: NS, name: migrate, annotations: {helm.sh/hook: "pre-upgrade,pre-rollback"}}
spec:
  schedule: "@yearly"
  suspend: true
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: example.com/NS/migrate:1}]}}}}
`

// In exemptRelease, the release app depends on db, and the fix brings a hook and a new workload.
func exemptRelease(s *scene) {
	s.serveChart()
	releases := func(app, tag string) string {
		return helmRelease(app) + "  dependsOn: [{name: db}]\n" + helmReleaseNamed("db", deployment("db", tag))
	}
	s.deploy(releases(pair("1"), "1"))
	s.await("hr/app", ready+" "+lastRelease, "True 1")
	s.schedule(0, time.Hour)
	s.await("hr/app", suspended, "true")
	s.await("hr/db", suspended, "true")
	s.await("ks/apps", suspended, "true")

	s.commit("repo", tree{"apps": releases(pair("2")+deployment("worker", "2")+hookWorkload, "2")})
	s.says("kubectl fluxguard exempt deploy/web --for 1h -m INC-2", "helmrelease.helm.toolkit.fluxcd.io/app exempt", "with it comes: Deployment/NS/api is changed")
	s.await("hr/app", ready+" "+lastRelease, "True 2")
	s.expect("deploy/worker", image, imageOf("worker", "2"))
	s.expect("deploy/db", image, imageOf("db", "1"))
	s.fails("kubectl set env deploy/api A=1", "is frozen")

	// The next upgrade replaces the hook, and deletes a workload.
	s.deploy(releases(pair("3")+hookWorkload, "2"))
	s.await("hr/app", ready+" "+lastRelease, "True 3")
	s.expect("deploy/worker", uid, absent)

	s.says("kubectl fluxguard exempt deploy/web --undo", "no longer exempt")
	s.await("hr/app", suspended, "true")
	s.run("kubectl fluxguard freeze remove NS")
	s.await("deploy/db", image, imageOf("db", "2"))
	s.await("hr/app", ready+" "+lastRelease+held+kept, "True 3")
}

// In exemptUnderALock, the Kustomization also deploys elsewhere, and a new workload has stalled it.
func exemptUnderALock(s *scene) {
	s.deploy(shop + pair("1"))
	s.run("kubectl fluxguard lock ns/NS deploy/api")
	s.commit("repo", tree{"apps": shop + pair("2") + deployment("worker", "2")})
	s.awaitPart("ks/apps", message, "is frozen")
	s.run("kubectl fluxguard exempt ks/apps --for 1h -m INC-3")
	s.await("deploy/web", image, imageOf("web", "2"))
	s.await("deploy/worker", image, imageOf("worker", "2"))
	s.expect("deploy/api", image, imageOf("api", "1"))

	s.run("kubectl fluxguard exempt ks/apps --undo")
	s.await("deploy/worker", held, "truedisabled")
	s.await("deploy/web", held, "truedisabled")
	s.deploy(shop + pair("3") + deployment("worker", "3"))
	s.expect("deploy/web", image, imageOf("web", "2"))
}

func rollbackInAFreeze(s *scene) {
	s.serveChart()
	s.upgradeTo(idleWeb("1")+hookWorkload, 1)
	s.upgradeTo(idleWeb("2")+hookWorkload, 2)
	s.schedule(0, time.Hour)
	s.await("hr/app", suspended, "true")
	s.run("kubectl fluxguard lock hr/app --rollback")
	s.expect("deploy/web", image, imageOf("web", "1"))
	s.fails("kubectl set env deploy/web A=1", "is frozen")
}

// exposed returns a Service, which can be held, and an autoscaler, which cannot.
func exposed(namespace, port, replicas string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Service, metadata: {namespace: %[1]s, name: web}, spec: {ports: [{port: %[2]s}]}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {namespace: %[1]s, name: web}
spec: {maxReplicas: %[3]s, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
`, namespace, port, replicas)
}

// exposure prints the port and the most replicas of what exposed returns.
const exposure = "kubectl get service/web hpa/web -o jsonpath=({.items[0].spec.ports[0].port},{.items[1].spec.maxReplicas})"

func freezeOfTwoNamespaces(s *scene) {
	content := func(port, replicas string) tree {
		return tree{"apps": namespaceNamed("NS-b") + exposed("NS", port, replicas) + exposed("NS-b", port, replicas)}
	}
	s.deployTree(content("81", "1"))
	s.run("kubectl label namespace NS NS-b frozen-with=NS")
	s.run("kubectl fluxguard freeze add NS --namespace-selector frozen-with=NS --from 2020-01-01T00:00Z --to 2100-01-01T00:00Z")
	s.await("ks/apps", suspended, "true")
	s.commit("repo", content("82", "2"))
	s.says(exposure, "(81,1)")

	// A person's suspend outlasts the freeze.
	s.run("flux suspend kustomization apps")
	s.run("kubectl fluxguard freeze remove NS")
	s.await("ks/apps", suspended+held, "true")
	s.says(exposure, "(81,1)")
	s.run("flux resume kustomization apps")
	s.awaitSaying(exposure, "(82,2)")
	s.awaitSaying(exposure+" -n NS-b", "(82,2)")
}

func frozenAndElsewhere(s *scene) {
	elsewhere := func(port string) string { return namespaceNamed("NS-open") + exposed("NS-open", port, "1") }
	s.deploy(exposed("NS", "81", "1") + elsewhere("81"))
	s.schedule(0, time.Hour)
	s.awaitSaying("kubectl get service web --show-labels", "reconcile=disabled")
	s.deploy(exposed("NS", "82", "1") + elsewhere("82"))
	s.says(exposure+" -n NS-open", "(82,1)")

	s.commit("repo", tree{"apps": elsewhere("82")})
	s.awaitPart("ks/apps", message, "HorizontalPodAutoscaler/NS/web is frozen, so Flux cannot delete it")
	s.commit("repo", tree{"apps": exposed("NS", "83", "3") + elsewhere("83")})
	// The Service may have lost its hold along with its place in the inventory. Then Flux reports either refusal.
	s.awaitPart("ks/apps", message, "/NS/web is frozen, so Flux cannot change spec.")
	s.says(exposure, "(81,1)")

	s.run("kubectl fluxguard freeze remove NS")
	s.awaitSaying(exposure, "(83,3)")
}

// In freezeInGit, the Kustomization of the Freeze depends on one that deploys only to the frozen Namespace.
func freezeInGit(s *scene) {
	content := func(to, port, replicas string) tree {
		return tree{
			"apps": kustomization("shop", "repo") + kustomization("policy", "repo") + "  dependsOn: [{name: shop}]\n",
			"shop": exposed("NS", port, replicas),
			"policy": `{apiVersion: fluxguard.io/v1alpha1, kind: Freeze, metadata: {name: NS},
  spec: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NS}}, dates: [{from: "2020-01-01T00:00Z", to: "` + to + `-01-01T00:00Z"}]}}`,
		}
	}
	s.deployChildren(content("2100", "81", "1"), "shop", "policy")
	s.awaitSaying("kubectl get service web --show-labels", "reconcile=disabled")
	s.says("kubectl fluxguard freeze list", "Kustomization/NS/shop must run for Git to change a Freeze")
	s.deployChildren(content("2100", "82", "2"), "shop", "policy")
	s.says(exposure, "(81,2)")

	s.deployChildren(content("2021", "82", "2"), "shop", "policy")
	s.awaitSaying(exposure, "(82,2)")
}

// In exemptWithReadyExpr, the release app waits until db has the same version.
func exemptWithReadyExpr(s *scene) {
	s.serveChart()
	releases := func(tag string) tree {
		versioned := func(release string) string {
			return strings.Replace(release, "namespace: NS}", "namespace: NS, labels: {version: v"+tag+"}}", 1)
		}
		return tree{"apps": versioned(helmRelease(pair(tag))) + "  dependsOn: [{name: db, readyExpr: dep.metadata.labels.version == self.metadata.labels.version}]\n" +
			versioned(helmReleaseNamed("db", deployment("db", tag)))}
	}
	s.deployTree(releases("1"))
	s.await("hr/app", ready+" "+lastRelease, "True 1")
	s.await("hr/db", ready+" "+lastRelease, "True 1")
	s.schedule(0, time.Hour)
	s.await("hr/db", suspended, "true")
	s.await("ks/apps", suspended, "true")

	s.commit("repo", releases("2"))
	s.says("kubectl fluxguard exempt hr/app --for 1h -m INC-4", "meets its readyExpr", "kubectl fluxguard exempt helmrelease/db -n NS --until ")
	s.awaitPart("hr/app", message, "readyExpr")
	s.run("kubectl fluxguard exempt helmrelease/db --for 1h -m INC-4")
	s.await("deploy/web", image, imageOf("web", "2"))
}
