package flux_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// The scenarios of this file roll back while an upgrade is running.

// gate is a ConfigMap that a gated HelmRelease waits for, until openGate. hook, if set, makes it a hook.
func gate(hook string) string {
	if hook != "" {
		hook = ", annotations: {helm.sh/hook: " + hook + "}"
	}
	return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS, name: gate" + hook + "}, data: {open: 'no'}}\n"
}

// gated is a HelmRelease whose upgrades wait for their objects. It ends inside spec.
func gated(manifests string) string {
	return strings.Replace(helmRelease(manifests), "\n  upgrade: {disableWait: true, ", "\n  upgrade: {", 1) +
		`  healthCheckExprs: [{apiVersion: v1, kind: ConfigMap, current: "metadata.name != 'gate' || data.open == 'yes'"}]` + "\n"
}

func (s *scene) openGate() {
	s.t.Helper()
	s.run(`kubectl patch cm/gate --patch={"data":{"open":"yes"}}`)
}

// hangAfter releases some manifests in turn, and waits until the upgrade to the last has reached its gate.
func (s *scene) hangAfter(spec string, releases ...string) {
	s.t.Helper()
	s.serveChart()
	for i, manifests := range releases[:len(releases)-1] {
		s.deploy(gated(manifests))
		s.await("hr/app", ready+" "+lastRelease, fmt.Sprint("True ", i+1))
	}
	s.deploy(gated(releases[len(releases)-1]) + spec)
	s.await("cm/gate", "{.data.open}", "no")
}

// expectDeployed wants Helm to have one deployed revision, which has an image.
func (s *scene) expectDeployed(tag string) {
	s.t.Helper()
	deployed := strings.Fields(s.run("kubectl get secrets --selector=owner=helm,status=deployed --output=jsonpath={..labels.version}"))
	if len(deployed) != 1 {
		s.t.Fatalf("the deployed revisions are %v", deployed)
	}
	s.says("helm get manifest app --revision "+deployed[0], imageOf("web", tag))
	s.expect("deploy/web", image, imageOf("web", tag))
}

// command is the plugin, running beside a scenario.
type command struct {
	*exec.Cmd
	scene  *scene
	output string
}

func (s *scene) begin(line string) command {
	s.t.Helper()
	c := command{s.Command(s.t.Context(), "kubectl-fluxguard", append(strings.Fields(line), "--namespace="+s.namespace, "--as="+s.user)...), s, filepath.Join(s.t.TempDir(), "output")}
	file := must.Value(os.Create(c.output))
	defer file.Close()
	c.Stdout, c.Stderr = file, file
	must.Succeed(s.t, c.Start())
	return c
}

func (c command) awaitSaying(sayings ...string) {
	c.scene.t.Helper()
	sandbox.Eventually(c.scene.t, func() error { return c.hasSaid(sayings) })
}

func (c command) hasSaid(sayings []string) error {
	out := string(must.Value(os.ReadFile(c.output)))
	for _, saying := range sayings {
		if !strings.Contains(out, c.scene.expand(saying)) {
			return fmt.Errorf("%s does not say %q:\n%s", c.Args, saying, out)
		}
	}
	return nil
}

// finish wants the command to succeed, and say some things.
func (c command) finish(sayings ...string) {
	c.scene.t.Helper()
	err := c.Wait()
	c.scene.t.Logf("%s:\n%s", c.Args[1:], must.Value(os.ReadFile(c.output)))
	must.Succeed(c.scene.t, err)
	must.Succeed(c.scene.t, c.hasSaid(sayings))
}

func withVariable(name, manifests string) string {
	return strings.Replace(manifests, "name: main", "name: main, env: [{name: "+name+", value: x}]", 1)
}

const variableNames = " {.spec.template.spec.containers[0].env[*].name}"

func rollbackOfAHangingUpgrade(s *scene) {
	const cannotCancel = "HelmRelease/NS/app is in the middle of an upgrade, and Flux cannot be made to cancel it"
	good := strings.Replace(withVariable("OLD", idleWeb("1")), "name: main", "name: main, envFrom: [{configMapRef: {name: old}}]", 1) + configMap("NS", "old")
	s.hangAfter("", good, idleWeb("2")+gate(""))
	s.await("deploy/web", image, imageOf("web", "2"))
	s.await("cm/old", uid, absent)
	s.says("kubectl fluxguard lock hr/app --rollback --dry-run", cannotCancel, "rolled back to revision 1")

	// Helm's storage is left to the upgrade, however short the wait.
	began := time.Now()
	s.fails("kubectl fluxguard lock hr/app --rollback --timeout=0", "the pod templates are restored, but its upgrade is still running")
	s.expect("deploy/web", image+variableNames, imageOf("web", "1")+" OLD")
	s.remember("cm/old")
	if s.t.Logf("the pod templates were back after %s", time.Since(began)); time.Since(began) > 30*time.Second {
		s.t.Error("that is more than 30 seconds")
	}
	s.expect("secret/sh.helm.release.v1.app.v3", uid, absent)

	rollback := s.begin("lock hr/app --rollback")
	rollback.awaitSaying(cannotCancel, "hooks of that upgrade may still run, and so may its remediation")
	s.openGate()
	rollback.finish("rolled back to revision 1 and locked")
	s.expectDeployed("1")

	// The restored fields are Helm's, so the next upgrade removes them.
	s.push("repo", tree{"apps": gated(idleWeb("3"))})
	s.run("kubectl fluxguard unlock hr/app")
	s.await("deploy/web", image+variableNames, imageOf("web", "3")+" ")
}

// The HelmRelease is suspended by then, so Flux would not install the release again.
func rollbackAfterAnUninstall(s *scene) {
	s.hangAfter("  timeout: 25s\n", idleWeb("1"), idleWeb("2")+gate(""))
	s.begin("lock hr/app --rollback").finish("has uninstalled the release", "rolled back to revision 1 and locked")
	s.expectDeployed("1")

	s.push("repo", tree{"apps": gated(idleWeb("3"))})
	s.run("kubectl fluxguard unlock hr/app")
	s.await("deploy/web", image, imageOf("web", "3"))
	s.awaitReady("hr/app")
}

func workloadRollbackInAHangingUpgrade(s *scene) {
	s.hangAfter("", idleWeb("1"), idleWeb("2")+gate(""))
	s.await("deploy/web", rollouts, "2")
	s.says("kubectl fluxguard lock deploy/web --rollback --timeout=30s", "Flux cannot be made to cancel it", "rolled back to revision 1 and locked")
	s.openGate()
	s.await("secret/sh.helm.release.v1.app.v2", "{.metadata.labels.status}", "deployed")
	s.expect("deploy/web", image, imageOf("web", "1"))
}

// The running upgrade turns out to be the bad revision again.
func releaseRollbackIsPlannedAgain(s *scene) {
	s.hangAfter("", idleWeb("1"), idleWeb("2"), idleWeb("2")+gate("pre-upgrade"))
	rollback := s.begin("lock hr/app --rollback")
	rollback.awaitSaying("in the middle of an upgrade")
	s.openGate()
	rollback.finish("so this is a new plan", "rolled back to revision 1 and locked")
	s.expectDeployed("1")
	s.says("kubectl fluxguard lock hr/app --rollback", "stays rolled back to revision 1")
	s.fails("kubectl fluxguard unlock hr/app", "Git still has "+imageOf("web", "2"))
}

// The upgrade writes the workload while the lock waits for it.
func workloadRollbackIsPlannedAgain(s *scene) {
	s.hangAfter("", idleWeb("1"), idleWeb("2"), withVariable("NEW", idleWeb("3"))+gate("pre-upgrade"))
	rollback := s.begin("lock deploy/web --rollback-images")
	rollback.awaitSaying("waiting for HelmRelease/NS/app")
	s.openGate()
	rollback.finish("so this is a new plan", "goes from "+imageOf("web", "3")+" to "+imageOf("web", "1"))
	s.expect("deploy/web", image+variableNames, imageOf("web", "1")+" NEW")
	s.fails("kubectl fluxguard unlock deploy/web", "Git still has "+imageOf("web", "3"))
}
