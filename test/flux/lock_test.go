package flux_test

import "strings"

func lockSparesSiblings(s *scene) {
	s.deploy(pair("1"))
	s.run("kubectl fluxguard lock deploy/web -m incident")
	s.deploy(pair("2"))
	s.expect("deploy/api", image, imageOf("api", "2"))
	s.expect("deploy/web", image+" "+locked+` {.metadata.annotations.fluxguard\.io/lock-reason}`, imageOf("web", "1")+" all incident")
	s.awaitPart("ks/apps", inventory, "NS_web_apps_Deployment")

	s.run("kubectl fluxguard unlock deploy/web")
	s.await("deploy/web", image+held, imageOf("web", "2"))
}

// Flux erases what kubectl has written, and a lock must be the exception.
func lockByHand(s *scene) {
	s.deploy(pair("1"))
	s.run("kubectl label deploy/web fluxguard.io/locked=true")
	s.deploy(pair("2"))
	s.reconcile("ks/apps")
	s.expect("deploy/api", image, imageOf("api", "2"))
	s.expect("deploy/web", image+" "+locked, imageOf("web", "1")+" true")

	s.run("kubectl label deploy/web fluxguard.io/locked-")
	s.await("deploy/web", image+held, imageOf("web", "2"))
}

func lockInGit(s *scene) {
	lockedWeb := func(tag string) string {
		return strings.Replace(deployment("web", tag), "namespace: NS", "namespace: NS, labels: {fluxguard.io/locked: all}", 1)
	}
	s.deploy(lockedWeb("1"))
	s.fails("kubectl scale deploy/web --replicas=3", "is locked")
	s.commit("repo", tree{"apps": lockedWeb("2")})
	s.awaitPart("ks/apps", message, "is locked")
	s.expect("deploy/web", image+held, imageOf("web", "1"))

	s.deploy(deployment("web", "2"))
	s.expect("deploy/web", image+locked+held, imageOf("web", "2"))
}

func lockExpires(s *scene) {
	s.deploy(pair("1"))
	s.run("kubectl fluxguard lock deploy/web --for=20s")
	s.deploy(pair("2"))
	s.expect("deploy/web", image, imageOf("web", "1"))
	s.await("deploy/web", image+locked+held, imageOf("web", "2"))
}

func lockKustomization(s *scene) {
	s.needs(kustomizeController)
	content := func(tag string) tree {
		return tree{"apps": kustomization("web", "repo") + deployment("api", tag), "web": deployment("web", tag)}
	}
	s.commit("repo", content("1"))
	s.apply(kustomization("apps", "repo"))
	s.await("ks/web", ready, "True")

	s.run("kubectl fluxguard lock ks/web")
	s.commit("repo", content("2"))
	s.await("deploy/api", image, imageOf("api", "2"))
	s.reconcile("ks/apps")
	s.expect("ks/apps", ready, "True")
	s.expect("ks/web", suspended, "true")
	s.fails("flux resume kustomization web --timeout=5s", "kubectl fluxguard unlock")
	s.expect("deploy/web", image, imageOf("web", "1"))

	s.run("kubectl fluxguard unlock ks/web")
	s.await("deploy/web", image, imageOf("web", "2"))
	s.expect("ks/web", suspended+held, "")
}

func lockSource(s *scene) {
	const revision = "{.status.artifact.revision}"
	s.serveChart()
	s.run("kubectl fluxguard lock helmrepo/charts")
	s.expect("helmrepo/charts", suspended, "true")
	first := s.get("helmrepo/charts", revision)
	s.fails("flux resume source helm charts --timeout=5s", "kubectl fluxguard unlock")

	s.putIndex("2.0.0")
	s.run("kubectl fluxguard unlock helmrepo/charts")
	s.awaitChange("helmrepo/charts", revision, first)
}

// generated has the Deployment web take its environment from a ConfigMap with a hash in its name.
func generated(web, colour string) tree {
	return tree{
		"apps":                    strings.Replace(web, "name: main", "name: main, envFrom: [{configMapRef: {name: env}}]", 1),
		"apps/kustomization.yaml": "{resources: [all.yaml], configMapGenerator: [{namespace: NS, name: env, literals: [COLOUR=" + colour + "]}]}",
	}
}

const environment = "{.spec.template.spec.containers[0].envFrom[0].configMapRef.name}"

func lockKeepsGeneratedConfigMap(s *scene) {
	s.deployTree(generated(deployment("web", "1"), "red"))
	old := s.get("deploy/web", environment)
	survived := s.remember("cm/" + old)
	s.says("kubectl fluxguard lock deploy/web", "if Git drops ConfigMap/NS/"+old)
	s.deployTree(generated(deployment("web", "1"), "blue"))
	survived()

	s.says("kubectl fluxguard unlock deploy/web", "dropped ConfigMap/NS/"+old+" while it was held")
	s.awaitChange("deploy/web", environment, old)
	s.expect("cm/"+old, kept, "")
}

func lockedClaimLeavesGit(s *scene) {
	s.deploy(shop + configMap("NS", "stays"))
	s.letEdit("NS-shop")
	survived := s.remember("ns/NS-shop", "pvc/NS-shop/orders")
	s.run("kubectl fluxguard lock pvc/orders -n NS-shop")
	s.deploy(configMap("NS", "stays"))
	s.says("kubectl fluxguard unlock pvc/orders -n NS-shop",
		"dropped Namespace/NS-shop while it was held, and will not prune it",
		"dropped PersistentVolumeClaim/NS-shop/orders while it was held, and will not prune it")
	s.awaitLeftBehind(orders)
	s.reconcile("ks/apps")
	survived()
}

func lockedClaimLeavesGitWithoutHold(s *scene) {
	s.deploy(shop + configMap("NS", "stays"))
	s.letEdit("NS-shop")
	s.run("kubectl label ks/apps" + optOut) // Otherwise the claim would be left behind, lock or not.
	s.run("kubectl fluxguard lock pvc/orders -n NS-shop --no-hold")
	s.commit("repo", tree{"apps": configMap("NS", "stays")})
	s.awaitPart("ks/apps", message, "Namespace/NS-shop cannot be deleted")
	s.says("kubectl fluxguard unlock pvc/orders -n NS-shop", "will prune Namespace/NS-shop, which deletes all that is in it")
	s.reconcile("ks/apps")
	s.await("ns/NS-shop", uid, absent)
}

func rollback(s *scene) {
	const revision = `{.metadata.annotations.deployment\.kubernetes\.io/revision}`
	const variables = "{.spec.template.spec.containers[0].env[*].name}"
	s.deploy(strings.Replace(deployment("web", "1"), "name: main", "name: main, env: [{name: OLD, value: x}]", 1))
	s.await("deploy/web", revision, "1")
	s.deploy(deployment("web", "2"))
	s.await("deploy/web", revision, "2")

	s.run("kubectl fluxguard lock deploy/web --rollback")
	s.await("deploy/web", revision, "3")
	s.reconcile("ks/apps")
	s.expect("ks/apps", ready, "True")
	s.expect("deploy/web", image+" "+variables, imageOf("web", "1")+" OLD")
	s.fails("kubectl rollout undo deploy/web", "is locked")

	s.deploy(deployment("web", "3"))
	s.run("kubectl fluxguard unlock deploy/web")
	s.await("deploy/web", image+variables, imageOf("web", "3"))

	// The old ReplicaSet has a copy of the lock's annotations, and an undo brings those back.
	s.await("deploy/web", revision, "4")
	s.run("kubectl rollout undo deploy/web")
	s.expect("deploy/web", image+locked+held, imageOf("web", "1"))
	s.reconcile("ks/apps")
	s.expect("deploy/web", image, imageOf("web", "3"))
}

// The Kustomization deploys elsewhere too, and must go on doing that.
func freeze(s *scene) {
	content := func(tag string) string {
		return shop + deployment("api", tag) + strings.Replace(deployment("web", tag), "namespace: NS", "namespace: NS-shop", 1)
	}
	s.deploy(content("1"))
	s.letEdit("NS-shop")
	s.run("kubectl fluxguard lock ns/NS-shop")
	s.deploy(content("2"))
	s.expect("deploy/api", image, imageOf("api", "2"))
	s.expect("deploy/NS-shop/web", image, imageOf("web", "1"))
	s.expect("ns/NS-shop", locked, "all")

	s.run("kubectl fluxguard unlock ns/NS-shop")
	s.await("deploy/NS-shop/web", image+held, imageOf("web", "2"))
	s.expect("ns/NS-shop", locked+held, "")
}

// Under force, Flux deletes an object whose denial sounds like one about an immutable field.
func forceDeletesNothing(s *scene) {
	const reason = "this field is immutable, an immutable field"
	s.deploy(pair("1"))
	s.apply(kustomization("apps", "repo") + "  force: true\n")
	s.awaitReady("ks/apps")
	survived := s.remember("deploy/api", "deploy/web")

	s.poison(imageOf("api", "bad"), reason)
	s.commit("repo", tree{"apps": deployment("api", "bad") + deployment("web", "1")})
	s.awaitPart("ks/apps", message, "uses the poison image")
	survived()

	// Without a hold, one refused object stalls its siblings.
	s.run("kubectl fluxguard lock deploy/web --no-hold", "-m", reason)
	s.commit("repo", tree{"apps": pair("2")})
	s.awaitPart("ks/apps", message, "is locked")
	s.expect("deploy/api", image, imageOf("api", "1"))
	survived()
}

// A variable under another field manager is one that Flux neither reverts nor reports.
