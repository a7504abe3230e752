package flux_test

import (
	"fmt"
	"os"
	"strings"

	"github.com/fluxguard/fluxguard/test/must"
)

func rollbackScenarios() []scenario {
	return []scenario{
		{"release", rollbackOfRelease},
		{"interrupted", interruptedRollback},
		{"refusals", refusedRollbacks},
		{"what-stays", rollbackOfWhatStays},
		{"after-remediation", rollbackAfterRemediation},
		{"status", statusOfStall},
		{"abandoned", rollbackPassesOverTheAbandoned},
		{"unavailable", rollbackPassesOverTheUnavailable},
		{"health-expressions", rollbackWaitsAsFluxDoes},
		{"hanging-upgrade", rollbackOfAHangingUpgrade},
		{"hanging-upgrade-uninstalled", rollbackAfterAnUninstall},
		{"hanging-upgrade-workload", workloadRollbackInAHangingUpgrade},
		{"outdated-release", releaseRollbackIsPlannedAgain},
		{"outdated-workload", workloadRollbackIsPlannedAgain},
	}
}

func idleWeb(tag string) string { return idle("web", tag) }

// upgradeTo deploys the HelmRelease app through the Kustomization apps, and waits for a revision.
func (s *scene) upgradeTo(manifests string, revision int) {
	s.t.Helper()
	s.deploy(helmRelease(manifests))
	s.await("hr/app", ready+" {.status.history[0].version}", fmt.Sprint("True ", revision))
}

func rollbackOfRelease(s *scene) {
	const variables = " {.spec.template.spec.containers[0].env[*].name}"
	const hook = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: migrate, annotations: {helm.sh/hook: pre-rollback}}}\n"
	s.serveChart()
	s.upgradeTo(strings.Replace(idleWeb("1"), "name: main", "name: main, env: [{name: OLD, value: x}]", 1)+hook, 1)
	s.upgradeTo(idleWeb("2")+configMap("NS", "extra"), 2)
	s.says("kubectl fluxguard lock deploy/web --rollback --dry-run=server", "kubectl fluxguard lock helmrelease")
	s.fails("kubectl fluxguard lock hr/app --rollback --for 1h", "would redeploy what it abandons")
	plan := []string{"container main, goes from " + imageOf("web", "2") + " to " + imageOf("web", "1"), "ConfigMap/NS/extra is deleted", "pre-rollback hook ConfigMap/NS/migrate runs"}
	s.says("kubectl fluxguard lock hr/app --rollback --dry-run", plan...)
	s.expect("hr/app", locked+suspended, "")

	s.says("kubectl fluxguard lock hr/app --rollback -m INC-1", append(plan, "rolled back to revision 1 and locked")...)
	s.reconcile("ks/apps")
	s.says("kubectl fluxguard lock hr/app --rollback", "stays rolled back to revision 1")
	s.expect("deploy/web", image+variables, imageOf("web", "1")+" OLD")
	s.expect("cm/extra", uid, absent)
	s.remember("cm/migrate")
	s.says("kubectl fluxguard status", "1 lock", "INC-1")
	s.says("kubectl fluxguard unlock hr/app --dry-run", "Git still has "+imageOf("web", "2"))

	s.deploy(helmRelease(idleWeb("3")))
	s.expect("deploy/web", image, imageOf("web", "1"))
	s.run("kubectl fluxguard unlock hr/app")
	s.await("deploy/web", image+variables, imageOf("web", "3")+" ")
	s.await("hr/app", ready+" {.status.history[0].version}", "True 4")
}

// The rollback waits for a claim whose volume comes only later.
func interruptedRollback(s *scene) {
	const claim = "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: late}," +
		" spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: NS-disk, volumeName: NS-late}}\n"
	s.serveChart()
	s.upgradeTo(idleWeb("1")+claim, 1)
	s.upgradeTo(idleWeb("2")+claim, 2)

	first := s.begin("lock hr/app --rollback")
	s.await("deploy/web", image, imageOf("web", "1"))
	must.Succeed(s.t, first.Process.Signal(os.Interrupt))
	first.awaitSaying("Run the same command again")
	must.Error(s.t, first.Wait(), "exit status")

	s.apply("{apiVersion: v1, kind: PersistentVolume, metadata: {name: NS-late}, spec: {storageClassName: NS-disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /tmp/NS-late}}}")
	defer s.run("kubectl delete pv/NS-late --wait=false")
	s.says("kubectl fluxguard lock hr/app --rollback", "rolled back to revision 1 and locked")
	s.expect("secret/sh.helm.release.v1.app.v3", "{.metadata.labels.status}", "deployed")
	s.expect("secret/sh.helm.release.v1.app.v4", uid, absent)

	// Git has not changed, and Flux goes back to it.
	s.fails("kubectl fluxguard unlock hr/app", "unlock helmrelease/app -n NS --yes")
	s.run("kubectl fluxguard unlock hr/app --yes")
	s.await("deploy/web", image, imageOf("web", "2"))
}

func refusedRollbacks(s *scene) {
	const claim = "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: new}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n"
	s.serveChart()
	s.upgradeTo(idleWeb("1"), 1)
	s.fails("kubectl fluxguard lock hr/app --rollback", "it has no earlier revision")
	s.upgradeTo(idleWeb("2"), 2)
	s.upgradeTo(idleWeb("3")+claim, 3)
	s.poison(imageOf("web", "1"), "it leaks")
	s.fails("kubectl fluxguard lock hr/app --rollback=1 --force", "revision 1 has the poison image")
	s.fails("kubectl fluxguard lock hr/app --rollback=9", "it has no revision 9, only [1 2 3]")
	s.fails("kubectl fluxguard lock hr/app --rollback", "would delete data, with PersistentVolumeClaim/NS/new")
	s.fails("kubectl fluxguard lock hr/app --rollback --no-hold", "Flux would undo the rollback")
	s.expect("hr/app", locked+suspended, "")
	s.expect("deploy/web", image, imageOf("web", "3"))

	s.says("kubectl fluxguard lock hr/app --rollback --force", "rolled back to revision 2")
	s.await("pvc/new", uid, absent)
	s.run("kubectl fluxguard unlock hr/app --yes")
}

func rollbackOfWhatStays(s *scene) {
	database := func(replicas int) string {
		return fmt.Sprintf("---\n{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: %d, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete},"+
			" selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: main, image: '%s'}]}},"+
			" volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}\n", replicas, imageOf("web", "1"))
	}
	s.serveChart()
	s.upgradeTo(database(0), 1)
	s.upgradeTo(database(1), 2)
	s.fails("kubectl fluxguard lock hr/app --rollback", "would delete data, with StatefulSet/NS/db")
	s.poison(imageOf("web", "1"), "it leaks")
	s.fails("kubectl fluxguard lock hr/app --rollback --force", "revision 1 has the poison image "+imageOf("web", "1")+". To go to one of those all the same")
	s.says("kubectl fluxguard lock hr/app --rollback=1 --force --dry-run", "still runs the poison image")
}

func rollbackAfterRemediation(s *scene) {
	withRollback := func(manifests string) string {
		return strings.Replace(helmRelease(manifests), "retries: 1, strategy: uninstall", "remediateLastFailure: true", 1)
	}
	s.serveChart()
	s.upgradeTo(idleWeb("1"), 1)
	s.deploy(withRollback(idleWeb("2") + "---\n{apiVersion: v1, kind: Service, metadata: {name: invalid}}\n"))
	s.await("secret/sh.helm.release.v1.app.v3", "{.metadata.labels.status}", "deployed")
	s.says("kubectl fluxguard lock hr/app --rollback", "stays rolled back to revision 1")
	s.expect("deploy/web", image, imageOf("web", "1"))
	s.expect("secret/sh.helm.release.v1.app.v4", uid, absent)
	s.run("kubectl fluxguard unlock hr/app --yes")
}

// The unlock deploys the abandoned revision again, and the next release is bad too.
func rollbackPassesOverTheAbandoned(s *scene) {
	s.serveChart()
	s.upgradeTo(idleWeb("1"), 1)
	s.upgradeTo(idleWeb("2"), 2)
	s.run("kubectl fluxguard lock hr/app --rollback")
	s.run("kubectl fluxguard unlock hr/app --yes")
	s.await("hr/app", ready+" "+lastRelease, "True 4")
	s.upgradeTo(idleWeb("3"), 5)
	s.says("kubectl fluxguard lock hr/app --rollback", "rolled back to revision 3", "passes over revision 4, which was abandoned by an earlier rollback")
	s.expect("deploy/web", image, imageOf("web", "1"))
}

// Helm is told not to wait, so it calls each revision deployed.
func rollbackPassesOverTheUnavailable(s *scene) {
	unschedulable := func(tag string) string {
		return strings.Replace(deployment("web", tag), "containers:", "nodeSelector: {node: none}, containers:", 1)
	}
	s.serveChart()
	s.upgradeTo(deployment("web", "1"), 1)
	if !s.hasNodes() {
		s.awaitSaying("kubectl get pods --output=name", "pod/web")
		s.run("kubectl patch --subresource=status "+s.run("kubectl get pods --output=name"), `--patch={"status":{"conditions":[{"type":"Ready","status":"True"}]}}`)
	}
	s.await("deploy/web", "{.status.availableReplicas}", "1")
	s.upgradeTo(unschedulable("2"), 2)
	s.await("deploy/web", rollouts, "2")
	s.upgradeTo(unschedulable("3"), 3)
	s.says("kubectl fluxguard lock hr/app --rollback", "rolled back to revision 1", "passes over revision 2, which never became available")
}

func rollbackWaitsAsFluxDoes(s *scene) {
	s.serveChart()
	s.deploy(gated(idleWeb("1") + gate("")))
	s.await("hr/app", ready+" "+lastRelease, "True 1")
	s.deploy(gated(idleWeb("2")) + "  rollback: {timeout: 3s}\n")
	s.await("hr/app", ready+" "+lastRelease, "True 2")
	s.fails("kubectl fluxguard lock hr/app --rollback", "ConfigMap/NS/gate not ready")
}

func statusOfStall(s *scene) {
	s.deploy(deployment("web", "1"))
	s.says("kubectl fluxguard status", "the webhook answers", "0 locks")
	s.poison(imageOf("web", "2"), "it leaks")
	s.commit("repo", tree{"apps": deployment("web", "2")})
	s.awaitPart("ks/apps", message, "poison image")
	s.fails("kubectl fluxguard status", "Stalled:    Kustomization/NS/apps: Deployment/NS/web uses the poison image")
	s.deploy(deployment("web", "1") + namespaceNamed("NS-shop") + configMap("NS-shop", "settings"))
	s.run("kubectl fluxguard lock ks/apps")
	s.says("kubectl fluxguard status -n NS-shop", "Paused:     Kustomization/NS/apps, for the lock on Kustomization/NS/apps")
	s.run("kubectl fluxguard unlock ks/apps")
	s.run("kubectl patch ocirepository/repo --type=merge --patch={\"spec\":{\"suspend\":true}}")
	s.says("kubectl fluxguard status", "Suspended:  OCIRepository/NS/repo, by hand")
}
