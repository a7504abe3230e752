package flux_test

import (
	"fmt"
	"strings"
)

// rivals has the Kustomization apps own the shop, and then the Kustomization rival render its Namespace.
func (s *scene) rivals() (survived func()) {
	s.t.Helper()
	s.deploy(shop)
	survived = s.remember(shopObjects()...)
	s.commit("other", tree{"rival": namespaceNamed("NS-shop")})
	s.apply(kustomization("rival", "other"))
	s.awaitPart("ks/rival", message, "is owned by Kustomization/NS/apps")
	s.expect("ns/NS-shop", appliedBy, "apps")
	return survived
}

func secondKustomization(s *scene) {
	survived := s.rivals()
	s.fails("kubectl fluxguard conflicts -A", "NS-shop")
	s.reconcile("ks/apps")
	s.expect("ks/apps", ready, "True")

	s.run("kubectl fluxguard transfer ns/NS-shop --to ks/NS/rival")
	s.await("ks/rival", ready, "True")
	s.expect("ns/NS-shop", appliedBy, "rival")

	// The old owner is the second manager now, until Git catches up.
	s.reconcile("ks/apps")
	s.awaitPart("ks/apps", message, "is owned by Kustomization/NS/rival")
	s.deploy(shopContents)
	s.await("ns/NS-shop", appliedBy+contest+kept, "rival")
	survived()
}

func sharedNamespace(s *scene) {
	survived := s.rivals()
	s.run("kubectl fluxguard share ns/NS-shop")
	s.await("ks/rival", ready, "True")
	s.reconcile("ks/apps")
	s.reconcile("ks/rival")
	s.expect("ks/apps", ready, "True")
	s.expect("ns/NS-shop", appliedBy, "rival")

	// Without the protection of data, only the owner rule keeps the Namespace.
	s.run("kubectl label ks/rival" + optOut)
	s.commit("other", tree{"rival": configMap("NS", "rest")})
	s.awaitPart("ks/rival", message, "NS/apps")
	survived()

	s.run("kubectl label ks/rival fluxguard.io/protected-")
	s.reconcile("ks/rival")
	s.await("ks/rival", ready, "True")
	survived()
}

// The old owner does not reconcile until the new one is Ready, so it cannot drop the Namespace first.
func moveToADependency(s *scene) {
	s.needs(kustomizeController)
	s.commit("repo", tree{"infra": configMap("NS", "infra"), "apps": configMap("NS", "apps") + shop})
	s.apply(kustomization("infra", "repo") + kustomization("apps", "repo") + "  dependsOn: [{name: infra}]\n")
	s.awaitReady("ks/apps")
	survived := s.remember(shopObjects()...)

	revision := s.commit("repo", tree{"infra": configMap("NS", "infra") + shop, "apps": configMap("NS", "apps")})
	s.await("ks/apps", applied, "True "+revision)
	survived()
	s.await("ns/NS-shop", appliedBy+contest, "infra")
}

func moveBetweenSources(s *scene) {
	s.deploy(shop + configMap("NS", "stays") + configMap("NS", "goes"))
	survived := s.remember(shopObjects()...)
	s.commit("other", tree{"heir": shop})
	s.apply(kustomization("heir", "other"))
	s.awaitPart("ks/heir", message, "is owned by Kustomization/NS/apps")

	s.deploy(configMap("NS", "stays"))
	s.await("ks/heir", ready, "True")
	survived()
	s.await("ns/NS-shop", appliedBy+contest, "heir")
	s.expect("cm/NS-shop/settings", appliedBy, "heir")
	s.expect("ks/apps", inventory, "NS_stays__ConfigMap")
	s.await("cm/goes", uid, absent)
}

// What Git removes is removed, also while other Kustomizations work on the same commit.
func teardown(s *scene) {
	s.needs(kustomizeController)
	s.commit("repo", tree{"a": shop + configMap("NS", "a"), "b": namespaceNamed("NS-b") + configMap("NS", "b"), "c": namespaceNamed("NS-c")})
	s.apply(kustomization("a", "repo") + kustomization("b", "repo") + kustomization("c", "repo"))
	for _, target := range []string{"ks/a", "ks/b", "ks/c"} {
		s.awaitReady(target)
	}
	s.fails("kubectl delete ns/NS-shop --wait=false", "belongs to Kustomization/NS/a")

	s.run("kubectl label ks/a" + optOut)
	s.commit("repo", tree{"a": configMap("NS", "a"), "b": configMap("NS", "b"), "c": namespaceNamed("NS-c")})
	s.await("ns/NS-shop", uid, absent)
	s.await("ns/NS-b", uid, absent)
	s.run("kubectl delete ks/c --wait=false")
	s.await("ns/NS-c", uid, absent)
}

// A Secret is a kind that only the plugin can free, so transfer is run again after the move.
func transferLeavesOrphans(s *scene) {
	const secret = "---\n{apiVersion: v1, kind: Secret, metadata: {namespace: NS-shop, name: token}}\n"
	const transfer = "kubectl fluxguard transfer ns/NS-shop --to ks/NS/heir"
	s.deployTree(tree{"apps": shop + secret + configMap("NS-shop", "forgotten") + configMap("NS", "apps"), "heir": configMap("NS", "heir")})
	s.apply(kustomization("heir", "repo") + "  dependsOn: [{name: apps}]\n")
	s.awaitReady("ks/heir")
	survived := s.remember(append(shopObjects(), "secret/NS-shop/token", "cm/NS-shop/forgotten")...)

	s.says(transfer, "the webhook cannot lift the hold on Secret/NS-shop/token", "run this again")
	revision := s.commit("repo", tree{"apps": configMap("NS", "apps"), "heir": shop + secret})
	s.await("ks/heir", applied, "True "+revision)
	s.awaitSaying("kubectl get events -n NS-shop --field-selector=reason=Orphaned", "dropped ConfigMap/NS-shop/forgotten")
	s.fails("kubectl fluxguard conflicts -n NS-shop --orphans", "ConfigMap/NS-shop/forgotten")
	s.run(transfer)
	survived()

	s.commit("repo", tree{"apps": configMap("NS", "apps"), "heir": shop})
	s.await("secret/NS-shop/token", uid, absent)
}

// targetNamespace renames any Namespace object. A decoy stands in for flux-system, in case the rule fails.
func fluxKeepsItsNamespace(s *scene) {
	s.needs(kustomizeController)
	decoy := strings.NewReplacer("name: decoy, namespace: NS", "name: kustomize-controller, namespace: NS-flux")
	s.apply(namespaceNamed("NS-flux") + decoy.Replace(deployment("decoy", "1")))
	survived := s.remember("ns/NS-flux", "deploy/NS-flux/kustomize-controller")
	s.commit("repo", tree{"apps": namespaceNamed("NS-team") + configMap("NS", "settings")})
	s.apply(kustomization("apps", "repo") + "  targetNamespace: NS-flux\n")
	s.await("ns/NS-flux", appliedBy, "apps")

	s.commit("repo", tree{"apps": configMap("NS", "settings")})
	s.awaitPart("ks/apps", message, "Flux's own controllers run in it")
	s.run(s.remedyOf("ks/apps"))
	s.await("ks/apps", ready+" "+inventory, "True NS-flux_settings__ConfigMap")
	survived()
}

func generator(name, artifact string) string {
	return fmt.Sprintf(`---
apiVersion: source.extensions.fluxcd.io/v1beta1
kind: ArtifactGenerator
metadata: {name: %[1]s, namespace: NS}
spec:
  sources: [{alias: repo, kind: OCIRepository, name: repo}]
  artifacts: [{name: %[2]s, copy: [{from: "@repo/%[1]s/**", to: "@artifact/"}]}]
`, name, artifact)
}

func secondGenerator(s *scene) {
	s.needs(sourceWatcher)
	const source, digest = "{.spec.sourceRef.name}", "{.status.artifact.digest}"
	s.commit("repo", tree{"first": configMap("NS", "one"), "second": configMap("NS", "two")})
	s.apply(generator("first", "bundle"))
	s.awaitReady("ag/first")
	survived, content := s.remember("ea/bundle"), s.get("ea/bundle", digest)

	s.apply(generator("second", "bundle"))
	s.awaitPart("ag/second", message, "is owned by ArtifactGenerator/NS/first")
	s.expect("ea/bundle", source+" "+digest, "first "+content)

	s.commit("repo", tree{"first": configMap("NS", "three"), "second": configMap("NS", "two")})
	s.awaitChange("ea/bundle", digest, content)
	s.reconcile("ag/first") // source-watcher can miss a change of spec that comes while it is at work

	// source-watcher deletes what it no longer generates, whoever has it by then.
	s.apply(generator("first", "renamed"))
	s.await("ea/bundle", source, "second")
	s.awaitReady("ag/first")
	s.awaitReady("ag/second")
	survived()
}
