package flux_test

import (
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/test/must"
)

const sourceName = "{.spec.sourceRef.name}{.spec.chart.spec.sourceRef.name}"

func pinScenarios() []scenario {
	return slices.Concat(inBothKinds("bad-commit", badCommitIsRolledBack), inBothKinds("applies-itself", rollbackOfARoot), pinConflictScenarios(), []scenario{
		{"values", rollbackOfValues},
		{"child-files", rollbackOfAChildsFiles},
		{"added-child", rollbackOfAnAddedChild},
		{"chart", rollbackOfAChart},
		{"health-checks", rollbackDuringHealthChecks},
		{"choice", choiceOfARevision},
		{"approve", pinIsMovedByApproval},
		{"killed", pinOfAKilledPlugin},
	})
}

// idle is a Deployment without Pods.
func idle(name, tag string) string {
	return strings.Replace(deployment(name, tag), "\nspec:\n", "\nspec:\n  replicas: 0\n", 1)
}

// rollBack rolls back the Kustomization apps, and logs how long that takes.
func (s *scene) rollBack(sayings ...string) {
	s.t.Helper()
	began := time.Now()
	s.says("kubectl fluxguard lock ks/apps --rollback", sayings...)
	s.t.Logf("the rollback took %s", time.Since(began))
}

// expectNoPin wants no copy of the source, and nothing of fluxguard's on some managers.
func (r repository) expectNoPin(managers ...string) {
	r.t.Helper()
	for _, manager := range managers {
		r.await(manager, sourceName+suspended+held+locked, "repo")
		if metadata := r.get(manager, "{.metadata}"); strings.Contains(metadata, "fluxguard.io/") || r.ownsSpec(manager) {
			r.t.Errorf("%s keeps a field of fluxguard's: %s", manager, metadata)
		}
	}
	r.awaitSaying("kubectl get gitrepositories,ocirepositories --selector=fluxguard.io/copy", "No resources found")
}

func (s *scene) ownsSpec(manager string) bool {
	return strings.Contains(s.get(manager, `{.metadata.managedFields[?(@.manager=="fluxguard")].fieldsV1}`), "f:spec")
}

func badCommitIsRolledBack(r repository) {
	managers := kustomization("apps", "repo") + kustomization("other", "repo") + "  dependsOn: [{name: apps}]\n"
	content := func(apps, other string) tree {
		return tree{"root": managers, "apps": apps, "other": idle("other", other)}
	}
	good := r.deploy(content(idle("api", "1")+idle("web", "1"), "1"), "root", "apps", "other")
	broken := idle("api", "2") + idle("web", "2") + shop + configMap("NS", "new")
	bad := r.deploy(content(broken, "2"), "root", "apps", "other")
	r.letEdit("NS-shop")
	survived := r.remember(shopData()...)

	r.fails("kubectl fluxguard lock ks/apps --rollback --for=1h", "a pin takes no expiry")
	r.rollBack("goes from "+bad+" to "+good, "+      - image: "+imageOf("web", "1"), "PersistentVolumeClaim/NS-shop/orders",
		"rolled back to "+good+" and locked", "will run ahead with each new revision: Kustomization/NS/other")
	r.expect("deploy/web", image, imageOf("web", "1"))
	r.expect("deploy/api", image, imageOf("api", "1"))
	r.await("cm/new", uid, absent)
	r.awaitApplied(good, "apps")
	r.awaitLeftBehind(shopData()...)
	survived()

	// The others keep deploying, and drift is still corrected.
	r.deploy(content(broken, "3"), "root", "other")
	r.run("kubectl set image deploy/web main=" + imageOf("web", "edited"))
	r.reconcile("ks/apps")
	r.expect("deploy/web", image, imageOf("web", "1"))
	r.run("kubectl fluxguard drift ks/root")
	r.says("kubectl fluxguard lock ks/apps --rollback", "stays pinned at "+good)
	r.awaitSaying("kubectl fluxguard status", "Kustomization/NS/apps is at "+good)
	r.awaitSaying("kubectl fluxguard history ks/apps", "pinned at "+good+" and rolled back from "+bad)
	r.fails("kubectl fluxguard unlock ks/apps", "Git still has "+imageOf("web", "2"))

	fixed := r.push(content(idle("api", "1")+idle("web", "3"), "3"))
	r.says("kubectl fluxguard unlock ks/apps", "is at revision "+fixed, "+      - image: "+imageOf("web", "3"))
	r.awaitApplied(fixed, "apps")
	r.expect("deploy/web", image, imageOf("web", "3"))
	r.expectNoPin("ks/apps")
}

func rollbackOfARoot(r repository) {
	content := func(tag string) tree { return tree{"apps": kustomization("apps", "repo") + idle("web", tag)} }
	good := r.deploy(content("1"), "apps")
	r.deploy(content("2"), "apps")
	r.rollBack()
	r.commit(content("2a"))
	r.reconcile("ks/apps")
	r.awaitApplied(good, "apps")
	r.expect("deploy/web", image, imageOf("web", "1"))

	fixed := r.push(content("3"))
	r.run("kubectl fluxguard unlock ks/apps")
	r.awaitApplied(fixed, "apps")
	r.expectNoPin("ks/apps")
}

func rollbackOfValues(s *scene) {
	r := s.inRegistry()
	s.serveChart()
	for _, tag := range []string{"1", "2"} {
		r.deploy(tree{"apps": helmRelease(idle("web", tag))}, "apps")
		s.await("deploy/web", image, imageOf("web", tag))
		s.awaitReady("hr/app")
	}
	s.rollBack("HelmRelease/NS/app will apply this next")
	s.await("deploy/web", image, imageOf("web", "1"))

	r.push(tree{"apps": helmRelease(idle("web", "3"))})
	s.run("kubectl fluxguard unlock ks/apps")
	s.await("deploy/web", image, imageOf("web", "3"))
	r.expectNoPin("ks/apps")
}

// The parent's own build is the same at every revision.
func rollbackOfAChildsFiles(s *scene) {
	r := s.inGit()
	content := func(tag string) tree {
		return tree{"apps": kustomization("team", "repo"), "team": kustomization("child", "repo"), "child": idle("web", tag)}
	}
	all := []string{"apps", "team", "child"}
	r.deploy(content("0"), all...)
	good := r.deploy(content("1"), all...)
	r.deploy(content("2"), all...)
	s.rollBack("rolled back to "+good, "+      - image: "+imageOf("web", "1"), "pinned with it: Kustomization/NS/child, Kustomization/NS/team")
	r.commit(content("2"))
	for _, name := range all {
		s.reconcile("ks/" + name)
	}
	r.awaitApplied(good, all...)
	s.expect("deploy/web", image, imageOf("web", "1"))
	s.run("kubectl fluxguard status")

	fixed := r.push(content("3"))
	s.says("kubectl fluxguard unlock ks/apps", "+      - image: "+imageOf("web", "3"))
	r.awaitApplied(fixed, all...)
	r.expectNoPin("ks/apps", "ks/team", "ks/child")
}

func rollbackOfAnAddedChild(s *scene) {
	r := s.inRegistry()
	r.deploy(tree{"apps": idle("web", "1")}, "apps")
	r.deploy(tree{"apps": idle("web", "1") + kustomization("child", "repo"), "child": idle("api", "2") + shop}, "apps", "child")
	survived := s.remember(shopData()...)
	s.rollBack()
	s.await("ks/child", uid, absent)
	s.await("deploy/api", uid, absent)
	s.awaitLeftBehind(shopData()...)
	survived()
	s.fails("kubectl fluxguard unlock ks/apps", "Git is still at")
	s.run("kubectl fluxguard unlock ks/apps --yes")
	s.awaitAdopted(shopData()...)
	r.expectNoPin("ks/apps", "ks/child")
}

// The release takes its chart from the pinned repository.
func rollbackOfAChart(s *scene) {
	s.needs(helmController)
	r := s.inGit()
	release := strings.Replace(helmRelease(""), "chart: echo, sourceRef: {kind: HelmRepository, name: charts}",
		"chart: ./chart, reconcileStrategy: Revision, sourceRef: {kind: GitRepository, name: repo}", 1)
	content := func(tag string) tree {
		return tree{"apps": release, "chart/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}", "chart/templates": idle("web", tag)}
	}
	var revisions []string
	for _, tag := range []string{"1", "2"} {
		revisions = append(revisions, r.deploy(content(tag), "apps"))
		s.await("deploy/web", image, imageOf("web", tag))
		s.awaitReady("hr/app")
	}
	s.fails("kubectl fluxguard lock ks/apps --rollback", "its last good revision is unclear")
	s.says("kubectl fluxguard lock ks/apps --rollback="+flux.HashOf(revisions[0]), "+      - image: "+imageOf("web", "1"), "pinned with it: HelmRelease/NS/app")
	s.await("deploy/web", image, imageOf("web", "1"))

	r.push(content("3"))
	s.run("kubectl fluxguard unlock ks/apps")
	s.await("deploy/web", image, imageOf("web", "3"))
	r.expectNoPin("ks/apps", "hr/app")
}

func choiceOfARevision(s *scene) {
	r := s.inGit()
	deploy := func(tag string) string { return r.deploy(tree{"apps": idle("web", tag)}, "apps") }
	first := deploy("1")
	s.fails("kubectl fluxguard lock ks/apps --rollback", "its last good revision is unclear")
	second := deploy("2")
	deploy("3")
	s.poison(imageOf("web", "2"), "has a CVE")
	s.fails("kubectl fluxguard lock ks/apps --rollback="+flux.HashOf(second)[:8], "has a banned image")
	s.fails("kubectl fluxguard lock ks/apps --rollback="+strings.Repeat("a", 40), "has not fetched")
	s.says("kubectl fluxguard lock ks/apps --dry-run --rollback="+flux.HashOf(first)[:8], "rolled back to "+first)
	r.expectNoPin("ks/apps")

	// Without the role of a pinner, nothing is left half done. Flux's install lets the role edit create sources too.
	s.run("kubectl delete clusterrolebinding/NS-fluxguard-pinner rolebinding/NS-edit")
	s.awaitSaying("kubectl auth can-i create gitrepositories --as="+s.user, "no")
	s.fails("kubectl fluxguard lock ks/apps --pin", "fluxguard-pinner")
	r.expectNoPin("ks/apps")
}

func pinIsMovedByApproval(s *scene) {
	r := s.inGit()
	content := func(tag string) tree { return withChild(tag, "") }
	first := r.deploy(content("1"), "apps", "child")
	s.says("kubectl fluxguard lock ks/apps --pin", "pinned at "+first)
	second := r.commit(content("2"))
	r.commit(content("3"))
	s.reconcile("ks/child")
	s.expect("deploy/web", image, imageOf("web", "1"))

	s.fails("kubectl fluxguard approve ks/apps", "+      - image: "+imageOf("web", "3"))
	s.says("kubectl fluxguard approve ks/apps -m CHG-1 --revision="+flux.HashOf(second), "+      - image: "+imageOf("web", "2"), "Kustomization/NS/child is ready")
	s.expect("deploy/web", image, imageOf("web", "2"))
	s.awaitSaying("kubectl fluxguard history ks/apps", "CHG-1")
	s.run("kubectl fluxguard unlock ks/apps")
	s.await("deploy/web", image, imageOf("web", "3"))
	r.expectNoPin("ks/apps", "ks/child")
}

// The plugin is killed once it has locked the parent, and before it has pinned the child.
func pinOfAKilledPlugin(s *scene) {
	r := s.inRegistry()
	content := func(tag string) tree { return withChild(tag, "") }
	good := r.deploy(content("1"), "apps", "child")
	r.deploy(content("2"), "apps", "child")
	plugin := s.begin("lock ks/apps --rollback")
	must.Succeed(s.t, wait.PollUntilContextTimeout(s.t.Context(), 5*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		return s.get("ks/apps", locked) != "", nil
	}))
	must.Succeed(s.t, plugin.Process.Kill())
	_ = plugin.Wait() // It was killed.
	s.run("kubectl fluxguard lock ks/apps --rollback")
	r.awaitApplied(good, "apps", "child")

	// A plugin that is killed while it unlocks leaves the pin without its lock.
	s.run("kubectl label ks/apps fluxguard.io/locked- --as=" + s.user)
	s.awaitSaying("kubectl fluxguard status", "it is unlocked, and still pinned")
	s.awaitSaying("kubectl fluxguard check --lift-stale-holds", "removed OCIRepository/NS/repo-pin-")
	s.await("ks/child", sourceName, "repo")
	s.await("deploy/web", image, imageOf("web", "2"))
}

// pinUntilUninstall pins a Kustomization on a source of its own. It returns a function that uninstalls fluxguard, and wants the pin gone.
func (s *scene) pinUntilUninstall() (uninstall func()) {
	content := func(tag string) tree {
		return tree{"pinned": kustomization("child", "other"), "child": idle("pinned", tag)}
	}
	s.commit("other", content("1"))
	s.apply(kustomization("pinned", "other"))
	s.await("deploy/pinned", image, imageOf("pinned", "1"))
	s.awaitReady("ks/pinned")
	s.run("kubectl fluxguard lock ks/pinned --pin")
	s.commit("other", content("2"))
	return func() {
		s.expect("deploy/pinned", image, imageOf("pinned", "1"))
		s.says("kubectl fluxguard uninstall --yes", "OCIRepository/NS/other-pin-")
		s.await("deploy/pinned", image, imageOf("pinned", "2"))
		for _, manager := range []string{"ks/pinned", "ks/child"} {
			s.await(manager, sourceName+suspended+held, "other")
		}
		s.awaitSaying("kubectl get ocirepositories --selector=fluxguard.io/copy", "No resources found")
	}
}

// The bad revision never becomes healthy, and kustomize-controller is still waiting for it.
func rollbackDuringHealthChecks(s *scene) {
	r := s.inGit()
	s.apply(r.ofKind(kustomization("apps", "repo")) + "  wait: true\n  timeout: 20s\n")
	good := r.deploy(tree{"apps": idle("web", "1")}, "apps")
	r.commit(tree{"apps": strings.Replace(deployment("web", "2"), "\nspec:\n", "\nspec:\n  minReadySeconds: 500\n", 1)})
	s.await("deploy/web", image, imageOf("web", "2"))
	s.rollBack("Flux cannot be made to cancel that", "rolled back to "+good)
	s.expect("deploy/web", image, imageOf("web", "1"))
}
