package flux_test

import (
	"github.com/fluxguard/fluxguard/pkg/flux"
)

// pinConflictScenarios have a pin meet what someone has done before it.
func pinConflictScenarios() []scenario {
	return []scenario{
		{"after-a-lock", rollbackAfterAPlainLock},
		{"after-a-suspend", rollbackAfterASuspend},
		{"suspended-child", rollbackOfASuspendedChild},
		{"locked-child", pinBesideALockedChild},
		{"nested", nestedPins},
		{"declared-running", childThatDeclaresItsSuspend},
		{"twice", secondRollback},
		{"behind-a-gate", pinBehindAGate},
	}
}

// withChild has the Kustomization apps apply the Kustomization child, which has a Deployment. spec has more fields of the child.
func withChild(tag, spec string) tree {
	return tree{"apps": kustomization("child", "repo") + spec, "child": idle("web", tag)}
}

// The lock has stopped the parent, and its child has gone on to the bad revision.
func rollbackAfterAPlainLock(s *scene) {
	r := s.inGit()
	good := r.deploy(withChild("1", ""), "apps", "child")
	s.run("kubectl fluxguard lock ks/apps")
	bad := r.deploy(withChild("2", ""), "child")
	s.rollBack("goes from " + bad + " to " + good)
	s.expect("deploy/web", image, imageOf("web", "1"))
	s.run("kubectl fluxguard unlock ks/apps --yes")

	// The same with a Kustomization that has a parent.
	r.awaitApplied(bad, "apps", "child")
	s.run("kubectl fluxguard lock ks/child")
	s.run("kubectl fluxguard lock ks/child --rollback=" + flux.HashOf(good))
	s.expect("deploy/web", image, imageOf("web", "1"))
}

func rollbackAfterASuspend(s *scene) {
	r := s.inGit()
	good := r.deploy(tree{"apps": idle("web", "1")}, "apps")
	r.deploy(tree{"apps": idle("web", "2")}, "apps")
	s.run("flux suspend kustomization apps")
	r.commit(tree{"apps": idle("web", "3") + configMap("NS", "never")})
	s.rollBack("rolled back to "+good, "a person had suspended it")
	s.expect("deploy/web", image+" {.metadata.generation}", imageOf("web", "1")+" 3")
	s.expect("ks/apps", suspended, "")
}

func rollbackOfASuspendedChild(s *scene) {
	r := s.inGit()
	r.deploy(withChild("1", ""), "apps", "child")
	r.deploy(withChild("2", ""), "apps", "child")
	s.run("flux suspend kustomization child")
	s.fails("kubectl fluxguard lock ks/apps --rollback", "are paused, and keep running what they have: Kustomization/NS/child")
	s.run("flux resume kustomization child")
	s.expect("deploy/web", image, imageOf("web", "1"))
}

func pinBesideALockedChild(s *scene) {
	r := s.inGit()
	r.deploy(withChild("1", ""), "apps", "child")
	s.run("kubectl fluxguard lock ks/child")
	s.fails("kubectl fluxguard lock ks/apps --pin", "kubectl fluxguard unlock kustomization/child")
	s.run("kubectl fluxguard unlock ks/child")
	r.expectNoPin("ks/apps", "ks/child")

	s.run("kubectl fluxguard lock ks/apps --pin")
	s.run("kubectl fluxguard lock ks/child")
	s.fails("kubectl fluxguard unlock ks/apps", "left locked")
	s.run("kubectl fluxguard unlock ks/child")
	s.run("kubectl fluxguard unlock ks/apps")
	r.expectNoPin("ks/apps", "ks/child")
}

func nestedPins(s *scene) {
	r := s.inGit()
	r.deploy(withChild("1", ""), "apps", "child")
	for _, order := range [][2]string{{"apps", "child"}, {"child", "apps"}} {
		s.run("kubectl fluxguard lock --pin ks/" + order[0])
		s.fails("kubectl fluxguard lock --pin ks/"+order[1], "Kustomization/NS/"+order[0]+" is pinned")
		s.run("kubectl fluxguard unlock ks/" + order[0])
		r.expectNoPin("ks/apps", "ks/child")
	}
}

// If the parent applied this child, it would resume the child on the original source.
func childThatDeclaresItsSuspend(s *scene) {
	const running = "  suspend: false\n"
	r := s.inGit()
	r.deploy(withChild("1", running), "apps", "child")
	s.run("kubectl fluxguard lock ks/apps --pin")
	second := r.commit(withChild("2", running+"  timeout: 1m\n"))
	r.commit(withChild("3", running))
	s.says("kubectl fluxguard approve ks/apps --revision="+flux.HashOf(second), "keep the specs that they have: Kustomization/NS/child")
	s.expect("deploy/web", image+" {.metadata.generation}", imageOf("web", "2")+" 2")
	s.run("kubectl fluxguard unlock ks/apps")
	s.await("deploy/web", image, imageOf("web", "3"))
}

func secondRollback(s *scene) {
	r := s.inGit()
	content := func(tag string) tree { return tree{"apps": idle("web", tag)} }
	first := r.deploy(content("1"), "apps")
	r.deploy(content("2"), "apps")
	bad := r.deploy(content("3"), "apps")
	s.rollBack()
	s.run("kubectl fluxguard lock ks/apps --rollback=" + flux.HashOf(first))
	s.fails("kubectl fluxguard unlock ks/apps", "Git is still at "+bad)

	// The fix is bad too.
	r.commit(content("4"))
	s.run("kubectl fluxguard approve ks/apps --yes")
	s.says("kubectl fluxguard approve ks/apps", "Kustomization/NS/apps is ready")
	s.rollBack("rolled back to ")
	s.expect("deploy/web", image, imageOf("web", "1"))
}

func pinBehindAGate(s *scene) {
	r := s.inGit()
	r.commit(tree{"apps": idle("web", "1")})
	s.bind("ClusterRoleBinding", "", "ClusterRole", "fluxguard-approver")
	s.awaitMayApprove(true)
	s.run("kubectl fluxguard approve --yes " + r.addGate())
	s.run("kubectl fluxguard lock ks/apps --pin")
	s.fails("kubectl fluxguard gate remove prod", "would stop deploying: Kustomization/NS/apps")
}

// rollbackOfDependants needs Flux's own pace for dependencies, which is one look in 30 s.
func rollbackOfDependants(s *scene) {
	r := s.inRegistry()
	content := func(tag string) tree {
		return tree{"apps": kustomization("base", "repo") + kustomization("child", "repo") + "  dependsOn: [{name: base}]\n", "base": idle("api", tag), "child": idle("web", tag)}
	}
	for _, tag := range []string{"1", "2"} {
		revision := r.deploy(content(tag), "apps", "base")
		s.reconcile("ks/child")
		r.awaitApplied(revision, "child")
	}
	s.says("kubectl fluxguard lock ks/apps --rollback --timeout=25s", "rolled back to")
	s.expect("deploy/web", image, imageOf("web", "1"))
}
