package flux_test

import (
	"strings"
)

// These are moves in which the timing is forced, and prunes that are no moves. Nobody types a command in any.
func refactorScenarios() []scenario {
	return []scenario{
		{"in-one-commit", moveInOneCommit},
		{"to-a-dependency", moveToADependency},
		{"between-sources", moveBetweenSources},
		{"slow-heir-beside-a-third", moveToASlowHeir},
		{"slow-old-owner", moveFromASlowOwner},
		{"heir-waits-for-a-slow-dependency", moveBehindASlowDependency},
		{"manifests-to-helmrelease", convertToAHelmRelease},
		{"two-pruners", twoPruners},
		{"routine-prune", routinePrune},
	}
}

// deployPeers has a Kustomization apply each directory of one source.
func (s *scene) deployPeers(content tree) {
	s.t.Helper()
	s.needs(kustomizeController)
	revision := s.commit("repo", content)
	for name := range content {
		s.apply(kustomization(name, "repo"))
	}
	s.awaitPeers(content, revision)
}

func (s *scene) awaitPeers(content tree, revision string) {
	s.t.Helper()
	for name := range content {
		s.await("ks/"+name, applied, "True "+revision)
	}
}

func (s *scene) commitToPeers(content tree) {
	s.t.Helper()
	s.awaitPeers(content, s.commit("repo", content))
}

// awaitHeir waits until a Kustomization has all of the shop, and nothing of the move is left on it.
func (s *scene) awaitHeir(name string) {
	s.t.Helper()
	for _, target := range shopObjects() {
		s.await(target, appliedBy+contest+dropRecord, name)
	}
}

// Both Kustomizations start on the commit at once. Each round is another throw of that race.
func moveInOneCommit(s *scene) {
	content := func(holder string) tree {
		content := tree{"a": configMap("NS", "a"), "b": configMap("NS", "b")}
		content[holder] += shop
		return content
	}
	s.deployPeers(content("a"))
	survived := s.remember(shopData()...)
	for _, holder := range []string{"b", "a", "b", "a", "b", "a"} {
		s.commitToPeers(content(holder))
		survived()
		s.awaitHeir(holder)
	}
}

// The third Kustomization ends its apply while the new owner still builds.
func moveToASlowHeir(s *scene) {
	s.deployPeers(tree{"a": configMap("NS", "a") + shop, "b": configMap("NS", "b"), "c": configMap("NS", "c")})
	survived := s.remember(shopData()...)
	s.commitToPeers(tree{"a": configMap("NS", "a"), "b": configMap("NS", "b") + shop + slowToBuild(), "c": configMap("NS", "c") + pair("1")})
	survived()
	s.awaitHeir("b")
}

// The new owner comes first, so without fluxguard the workloads survive too.
func moveFromASlowOwner(s *scene) {
	s.deployPeers(tree{"a": configMap("NS", "a") + shop + till(), "b": configMap("NS", "b")})
	survived := s.remember(moving()...)
	s.commitToPeers(tree{"a": configMap("NS", "a") + slowToBuild(), "b": configMap("NS", "b") + shop + till()})
	survived()
	s.awaitHeir("b")
}

// The Kustomization is renamed, and its successor cannot start until the test lets its dependency go on.
func moveBehindASlowDependency(s *scene) {
	s.deployChildren(tree{"apps": kustomization("old", "repo"), "old": shop}, "old")
	survived := s.remember(shopData()...)
	s.deployTree(tree{
		"apps":  kustomization("infra", "repo") + takesVariables + "  retryInterval: 1s\n" + kustomization("new", "repo") + "  dependsOn: [{name: infra}]\n",
		"infra": configMap("NS", "infra"), "new": shop,
	})
	s.await("ks/old", uid, absent)
	s.awaitLeftBehind(shopData()...)

	s.apply(configMap("NS", "vars"))
	s.awaitReady("ks/new")
	survived()
	s.awaitHeir("new")
}

func convertToAHelmRelease(s *scene) {
	s.serveChart()
	s.deploy(shop + till())
	survived := s.remember(shopData()...)
	s.deploy(helmRelease(shop + till()))
	s.awaitReady("hr/app")
	for _, target := range moving() {
		s.await(target, releasedBy+contest+dropRecord, "app")
	}
	survived()
}

// Each finds the other at work. Neither may wait for the other for ever.
func twoPruners(s *scene) {
	s.deployPeers(tree{
		"a": configMap("NS", "a") + namespaceNamed("NS-a") + configMap("NS-a", "one"),
		"b": configMap("NS", "b") + namespaceNamed("NS-b") + configMap("NS-b", "one"),
	})
	s.commitToPeers(tree{"a": configMap("NS", "a"), "b": configMap("NS", "b")})
	s.await("ns/NS-a", uid, absent)
	s.await("ns/NS-b", uid, absent)
}

func routinePrune(s *scene) {
	content := func(round string) tree {
		return tree{"a": namespaceNamed("NS-a") + configMap("NS-a", "of-"+round) + namespaceNamed("NS-"+round), "b": pair(round), "c": configMap("NS", "c"+round)}
	}
	s.deployPeers(content("1"))
	for _, round := range []string{"2", "3", "4"} {
		s.commitToPeers(content(round))
	}
	s.await("ns/NS-3", uid, absent)
	s.expect("cm/NS-a/of-3", uid, absent)
	if attempts := s.run("kubectl get events --field-selector=type=Warning,involvedObject.kind=Kustomization"); strings.Contains(attempts, "fluxguard") {
		s.t.Errorf("a routine prune has raised an error:\n%s", attempts)
	}
}
