package stories_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/cert"

	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// ward is a cluster that is put into one bad state after another. status is run by an on-call engineer.
type ward struct {
	*sandbox.Sandbox
	t    *testing.T
	flux *fluxsim.Controller
}

func (w ward) run(lines ...string) {
	w.t.Helper()
	for _, line := range lines {
		args := strings.Fields(line)
		if out, err := w.Run(w.t, "", args[0], args[1:]...); err != nil {
			w.t.Fatalf("%s: %v\n%s", line, err, out)
		}
	}
}

func (w ward) statusAs(user string, want int, pattern string) {
	w.t.Helper()
	sandbox.Eventually(w.t, func() error {
		out, err := w.Run(w.t, "", "kubectl-fluxguard", "status", "-A", "--as="+user)
		var got int
		if exit, failed := errors.AsType[*exec.ExitError](err); failed {
			got = exit.ExitCode()
		}
		if got != want || !regexp.MustCompile("(?m)"+pattern).MatchString(out) {
			return fmt.Errorf("status exits %d, want %d and %q:\n%s", got, want, pattern, out)
		}
		return nil
	})
}

func (w ward) status(want int, pattern string) { w.t.Helper(); w.statusAs("oscar", want, pattern) }

func (w ward) deploy(manifests string) error {
	return w.flux.Reconcile(w.t.Context(), "shop", "apps", fluxsim.Deployment("shop", "web", "acme/web:1")+"\n---\n"+manifests)
}

func (w ward) setReady(name, reason, message string) {
	w.Kubectl(w.t, "patch", "ks/"+name, "-n", "shop", "--subresource=status", "--type=merge", "-p", fmt.Sprintf(
		`{"status":{"conditions":[{"type":"Ready","status":"False","reason":%q,"message":%q,"lastTransitionTime":"2026-01-01T00:00:00Z"}]}}`, reason, message))
}

func TestStatusNamesEachBadState(t *testing.T) {
	t.Parallel()
	sandbox.Program(t, "kubectl-fluxguard")
	box := sandbox.New(t, sandbox.Options{WebhookArgs: []string{"--shutdown-delay=0s"}})
	w := ward{box, t, must.Value(fluxsim.New(box.Config))}
	w.run("kubectl create namespace shop", "kubectl create clusterrolebinding oscar --clusterrole=fluxguard-oncall --user=oscar",
		"kubectl create rolebinding oscar -n shop --clusterrole=edit --user=oscar")
	must.Succeed(t, box.Apply(t.Context(), fluxsim.Kustomization("shop", "apps", "repo")))
	must.Succeed(t, w.deploy(""))

	// These show in no object. Only a metric or a comparison with Git finds them.
	sections := sets.New("Decisions fail or are slow", "A release passed unjudged", "Drift lasts", "Metrics and logs")
	for _, state := range []struct {
		// section is the runbook's, if it has one.
		section, name string
		play          func(ward)
	}{
		{"A Kustomization is stalled by a denial", "", stalledByADenial},
		{"Data is left behind", "", dataIsLeftBehind},
		{"A lock is about to expire", "", lockIsExpiring},
		{"The certificate is about to expire", "", certificateIsExpiring},
		{"Flux stays paused after an unlock", "", pausedAfterAnUnlock},
		{"A hold outlives its cause", "", holdIsStale},
		{"A manager is stuck", "", managerIsStuck},
		{"The drift watcher has stopped", "", watcherHasStopped},
		{"", "a manager waits behind a lock", waitingBehindALock},
		{"", "a rollback is unfinished", rollbackIsUnfinished},
		{"", "a transfer is pending", transferIsPending},
		{"", "a lock is in kube-system", lockIsNotEnforced},
		{"", "it cannot look", cannotLook},
		{"The webhook is down", "", webhookIsDown},
		{"Break glass", "", glassIsBroken},
	} {
		sections.Insert(state.section)
		if !t.Run(state.section+state.name, func(t *testing.T) {
			w.t = t
			w.status(0, `^Guard: +the webhook answers, and every rule is enforced\nIn force: +0 locks`)
			state.play(w)
		}) {
			return
		}
	}
	for _, heading := range regexp.MustCompile(`(?m)^## (.*)`).FindAllStringSubmatch(string(must.Value(os.ReadFile("../../docs/runbook.md"))), -1) {
		if !sections.Has(heading[1]) {
			t.Errorf("no state is played for the runbook's section %q", heading[1])
		}
	}
}

func stalledByADenial(w ward) {
	w.run("kubectl fluxguard poison add acme/api:bad")
	sandbox.Eventually(w.t, func() error {
		if w.deploy(fluxsim.Deployment("shop", "api", "acme/api:bad")) == nil {
			return errors.New("the ban is not enforced")
		}
		return nil
	})
	w.status(1, `^Stalled: +Kustomization/shop/apps: Deployment/shop/api uses the poison image`)
	w.run("kubectl fluxguard poison remove acme/api:bad")
	must.Succeed(w.t, w.deploy(""))
}

func dataIsLeftBehind(w ward) {
	must.Succeed(w.t, w.deploy("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: shop, name: orders}, "+
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"))
	sandbox.Eventually(w.t, func() error { return w.deploy("") })
	w.status(0, `^Left behind: PersistentVolumeClaim/shop/orders .* kubectl delete persistentvolumeclaim/orders -n shop$`)
	sandbox.Eventually(w.t, func() error {
		const series = `fluxguard_left_behind_objects{kind="PersistentVolumeClaim",object_namespace="shop"} 1`
		if !strings.Contains(must.Value(w.Replicas[0].Metrics(w.t.Context())), series) {
			return errors.New("the metrics lack " + series)
		}
		return nil
	})
	w.run("kubectl delete persistentvolumeclaim/orders -n shop --as=oscar")
}

func lockIsExpiring(w ward) {
	w.run("kubectl fluxguard lock deploy/web -n shop --for=10m")
	w.status(0, `^Expiring: +the lock on Deployment/shop/web .* --extend 4h$`)
	w.run("kubectl fluxguard unlock deploy/web -n shop --yes")
}

func certificateIsExpiring(w ward) {
	const bundle = "/webhooks/1/clientConfig/caBundle"
	setBundle := func(encoded string) {
		w.Kubectl(w.t, "patch", "validatingwebhookconfiguration/fluxguard", "--type=json", "-p", fmt.Sprintf(`[{"op":"replace","path":%q,"value":%q}]`, bundle, encoded))
	}
	before := w.Kubectl(w.t, "get", "validatingwebhookconfiguration/fluxguard", "-o=jsonpath={.webhooks[1].clientConfig.caBundle}")
	expiring, _, err := cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{Host: "example.com", MaxAge: 48 * time.Hour})
	must.Succeed(w.t, err)
	setBundle(base64.StdEncoding.EncodeToString(expiring))
	w.status(1, `^Guard: +certificate: its CA is valid until`)
	setBundle(before)
}

// child has the Kustomization apps apply another.
func (w ward) child() string {
	child := fluxsim.Kustomization("shop", "child", "repo")
	must.Succeed(w.t, w.deploy(child))
	return child
}

func (w ward) removeChild() {
	w.run("kubectl delete ks/child -n shop --wait=false")
	must.Succeed(w.t, w.deploy(""))
}

func pausedAfterAnUnlock(w ward) {
	w.child()
	w.run("kubectl fluxguard lock ks/child -n shop", `kubectl patch ks/apps -n shop --type=merge -p {"spec":{"suspend":true}}`,
		"kubectl fluxguard unlock ks/child -n shop --yes --timeout=1s")
	w.status(1, `^Waiting: +Kustomization/shop/child: it stays paused after its unlock until Kustomization/shop/apps applies it`)
	w.run("kubectl fluxguard unlock ks/child -n shop --now --yes", `kubectl patch ks/apps -n shop --type=merge -p {"spec":{"suspend":false}}`)
	w.removeChild()
}

func holdIsStale(w ward) {
	w.run("kubectl create secret generic key -n shop", "kubectl fluxguard protect secret/key -n shop", "kubectl label secret/key -n shop fluxguard.io/protected-")
	w.status(1, `^Stale hold: Namespace/shop: it is still held for the protection of Secret/shop/key, which is over`)
	w.run("kubectl fluxguard protect secret/key -n shop --undo")
}

func managerIsStuck(w ward) {
	w.setReady("apps", "BuildFailed", "kustomize build failed")
	w.status(1, `^Failing: +Kustomization/shop/apps: kustomize build failed$`)
	must.Succeed(w.t, w.deploy(""))
}

func watcherHasStopped(w ward) {
	w.run("kubectl create deployment fluxguard-drift-watcher -n fluxguard-system --image=acme/watcher:1")
	w.status(1, `^Guard: +drift watcher: it is not ready`)
	w.run("kubectl delete deployment fluxguard-drift-watcher -n fluxguard-system")
}

func waitingBehindALock(w ward) {
	must.Succeed(w.t, w.Apply(w.t.Context(), fluxsim.Kustomization("shop", "later", "repo")+"  dependsOn: [{name: apps}]\n"))
	w.run("kubectl fluxguard lock ks/apps -n shop")
	w.status(0, `1 lock`)
	w.setReady("later", "DependencyNotReady", "dependency 'shop/apps' revision is not up to date")
	w.status(1, `^Waiting: +Kustomization/shop/later: it waits for Kustomization/shop/apps, which is paused for the lock on Kustomization/shop/apps$`)
	w.run("kubectl fluxguard unlock ks/apps -n shop --yes", "kubectl delete ks/later -n shop")
}

// The lock is as a plugin leaves it that is killed before Helm starts.
func rollbackIsUnfinished(w ward) {
	chart := w.t.TempDir()
	writeChart(w.t, chart, map[string]string{"Chart.yaml": "{apiVersion: v2, name: pay, version: 1.0.0}", "templates/pay.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: pay}, data: {a: v{{ .Release.Revision }} }}"})
	w.run("helm install pay "+chart+" -n shop", "helm upgrade pay "+chart+" -n shop")
	must.Succeed(w.t, w.Apply(w.t.Context(), `{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {namespace: shop, name: pay},
  spec: {interval: 1h, chartRef: {kind: OCIRepository, name: pay}}}`))
	w.run("kubectl fluxguard lock hr/pay -n shop", "kubectl annotate hr/pay -n shop fluxguard.io/lock-rollback=true fluxguard.io/lock-rollback-revision=1")
	const finish = "kubectl fluxguard lock helmrelease/pay -n shop --rollback"
	w.status(1, `^Unfinished: HelmRelease/shop/pay: its rollback to revision 1 has not finished.* `+finish+`$`)
	w.run(finish)
	w.status(0, `1 lock`)
	w.run("kubectl fluxguard unlock hr/pay -n shop --yes")
}

func transferIsPending(w ward) {
	w.run("kubectl fluxguard transfer deploy/web -n shop --to ks/shop/heir --force")
	w.status(0, `^Transfer: +Deployment/shop/web is on its way from Kustomization/shop/apps to Kustomization/shop/heir`)
	w.run("kubectl fluxguard transfer deploy/web -n shop --undo")
}

func lockIsNotEnforced(w ward) {
	w.run("kubectl create configmap dns -n kube-system", "kubectl fluxguard lock configmap/dns -n kube-system")
	w.status(1, `^Unenforced: ConfigMap/kube-system/dns: it is locked, but fluxguard guards nothing in kube-system$`)
	w.run("kubectl delete configmap dns -n kube-system")
}

func cannotLook(w ward) {
	w.run("kubectl create clusterrolebinding vic --clusterrole=fluxguard-viewer --user=vic")
	w.statusAs("vic", 2, `^Not seen: +could not list`)
	w.statusAs("nobody", 2, `^Not seen: +could not list`)
}

func webhookIsDown(w ward) {
	must.Succeed(w.t, w.Replicas[0].Stop())
	w.status(1, `(?s)the webhook does not answer.*replicas: [^\n]*\nIn force`)
	must.Succeed(w.t, w.Replicas[0].Start(w.t.Context()))
}

func glassIsBroken(w ward) {
	w.run("kubectl fluxguard lock deploy/web -n shop", "kubectl delete validatingwebhookconfiguration fluxguard --as=oscar")
	w.status(1, `(?s)nothing is enforced.*^Unenforced: Deployment/shop/web: it is locked, but no webhook refuses`)
}
