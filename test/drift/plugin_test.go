package drift_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// plugin runs the plugin, and checks its exit code and that each pattern matches its output.
func (n tenant) plugin(line string, code int, patterns ...string) string {
	n.t.Helper()
	out, err := n.Run(n.t, "", "kubectl-fluxguard", append(strings.Fields(n.expand(line)), "--namespace="+n.name)...)
	if exitCode(err) != code {
		n.t.Errorf("%s: exit code %d, want %d:\n%s", line, exitCode(err), code, out)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + n.expand(pattern)).MatchString(out) {
			n.t.Errorf("%s: no match for %s in:\n%s", line, pattern, out)
		}
	}
	n.t.Logf("$ kubectl fluxguard %s\n%s", line, out)
	return out
}

// addReader lets the user reader read everything in the namespace.
func (n tenant) addReader() {
	n.apply(`apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader, namespace: NS}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}]`)
	n.run("kubectl create rolebinding reader --role=reader --user=reader")
}

func testReadOnlyUser(t *testing.T, c cluster) {
	n := c.tenant(t, "reader")
	n.addReader()
	n.mutateDeployments(func(*admissionv1.AdmissionRequest) string {
		return `[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"mirror/web"}]`
	})
	dir := n.deploy("-- app.yaml --\n"+app(), "")
	if image := n.run("kubectl get deploy/web -o jsonpath={..image}"); image != "mirror/web" {
		t.Fatalf("the mutating webhook left the image %s", image)
	}
	n.plugin("drift", 0, `\AKustomization/NS/app: clean \(5 objects, against v1\)\n\z`)
	n.plugin("drift --as=reader", 0, "app: clean", "Deployment/NS/web is not compared: only a dry-run could tell")

	n.run("kubectl patch cm/web -p", `{"data":{"colour":"red\u001b[2J"}}`)
	n.run("kubectl delete svc/web")
	n.plugin("drift ks/app --as=reader", 1, `drifted \(2 of 5 objects`, "Service/NS/web: missing",
		`changed data.colour: wanted "blue", is "red\\u001b\[2J" \(kubectl-patch, \w+ ago\)\n    unconfirmed: you may not patch it`)
	n.plugin("drift NS:service/web -o json --trigger oneoff,resource", 1, `"missing": true`)
	n.plugin("drift sa/web --path "+dir, 0, "clean")
	n.plugin("diff ks/app --as=reader --path "+dir, 1, "^\\+  colour: blue", "a dry-run needs the right to write")

	n.plugin("drift -f "+dir, 1, `drifted \(2 of 5 objects`, "Service/NS/web: missing")
	n.run("kubectl create cm unmanaged")
	n.plugin("drift cm --all", 1, `drifted \(1 of 1 object`)

	n.plugin("drift ks/app --path "+dir+"/app.yaml", 2, "app.yaml is not a directory")
	n.plugin("drift cm/absent", 2, "no Kustomization, .* wants ConfigMap/NS/absent")
	n.plugin("drift ns/absent", 2, `"absent" not found`)
	tenant{c, t, "absent"}.plugin("drift", 2, `"absent" not found`)
	n.plugin("drift helm/absent", 2, "unknown", "no such Helm release")
	n.plugin("drift --trigger cron", 2, "choose from oneoff, interval and resource")
	n.apply(fluxsim.Kustomization(n.name, "lost", "absent"))
	n.plugin("drift", 2, "app: drifted", `lost: unknown\n  GitRepository/NS/absent: .* not found`)
}

// await repeats a command until its output has some text.
func (n tenant) await(want, line string) {
	n.t.Helper()
	args := strings.Fields(n.expand(line))
	sandbox.Eventually(n.t, func() error {
		if out, _ := n.Run(n.t, "", args[0], append(args[1:], "--namespace="+n.name)...); !strings.Contains(out, want) {
			return fmt.Errorf("%s printed %s, without %s", line, out, want)
		}
		return nil
	})
}

func testLocked(t *testing.T, c cluster) {
	n := c.tenant(t, "locked")
	n.deploy("-- app.yaml --\n"+app(), "")
	n.plugin("lock deploy/web ks/app", 0)
	n.plugin("drift", 0, `\AKustomization/NS/app: clean \(5 objects, against v1, suspended\)\n\z`)
	n.plugin("unlock deploy/web ks/app", 0)

	n.run("kubectl set image deploy/web web=ghcr.io/acme/web:hotfix")
	n.plugin("lock deploy/web -m incident", 0)
	n.plugin("drift deploy/web", 1, `image: wanted "ghcr.io/acme/web:1.0.0", is "ghcr.io/acme/web:hotfix" \(kubectl-set`, "unconfirmed: .*locked")
	n.plugin("drift deploy/web -o json", 1, `"reason": "Locked"`)

	n.plugin("poison add ghcr.io/acme/bad -m leaks", 0)
	n.await("leaks", "kubectl create deploy probe --image=ghcr.io/acme/bad --dry-run=server")
	n.apply(fluxsim.Kustomization(n.name, "platform", "repo"))
	const namespace = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: NS-owned}}\n"
	n.reconcileTo("platform", namespace, "v1")
	withJob := app() + "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: bad, namespace: NS}," +
		" spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: ghcr.io/acme/bad}]}}}}\n"
	n.plugin("diff ks/app --path "+n.files("-- app.yaml --\n"+withJob), 1,
		"^# Kustomization/NS/app: 1 created, 1 changed, 2 refused$", "^# refused: NS/Deployment/web.yaml: .*incident", "^# refused: NS/Job/bad.yaml: .*leaks")
	n.plugin("diff ks/app -o json --path "+n.files("-- app.yaml --\n"+withJob), 1, `"reason": "Locked"`, `"reason": "ImageBanned"`)
	n.plugin("diff ks/app -o markdown --path "+n.files("-- app.yaml --\n"+namespace), 1,
		"Deployment/NS/web.*Flux will leave it in the cluster", "Refused.*_cluster/Namespace/NS-owned.yaml.*Kustomization/NS/platform", "`NS/Service/web.yaml` pruned")

	playScripts(t, testscript.Params{Files: []string{"testdata/unlock.txtar"}}, c.Env()...)
}

// Flux calls a revision applied although it skipped the locked object.
func testGitMovesOnWhileLocked(t *testing.T, c cluster) {
	n := c.tenant(t, "behind")
	n.deploy("-- app.yaml --\n"+app(), "")
	n.plugin("lock deploy/web", 0)
	next := n.files("-- app.yaml --\n" + strings.Replace(app(), "1.0.0", "1.1.0", 1))
	n.publish("gitrepo/repo", next, "v2")
	n.reconcile("app", next, "v2")

	n.plugin("drift", 1, `drifted \(1 of 5 objects, against v2\)\n.*\n.*wanted "ghcr.io/acme/web:1.1.0", is "ghcr.io/acme/web:1.0.0".*\n +unconfirmed: `)
	n.plugin("unlock deploy/web", 0, `^-.* image: ghcr.io/acme/web:1.0.0\n\+.* image: ghcr.io/acme/web:1.1.0$`)
}
