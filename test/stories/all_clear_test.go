package stories_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// partialReaders are a user who reads all but Deployments, and one who has edit in shop.
const partialReaders = `
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: prod}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: dev}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: partial}
rules:
  - {apiGroups: ["", batch, fluxguard.io, kustomize.toolkit.fluxcd.io, helm.toolkit.fluxcd.io], resources: ["*"], verbs: [get, list]}
  - {apiGroups: [apps], resources: [statefulsets, daemonsets, replicasets], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: partial}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: partial}
subjects: [{kind: User, name: partial}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: tenant, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{kind: User, name: tenant}]
---
{apiVersion: fluxguard.io/v1alpha1, kind: PoisonImage, metadata: {name: bad}, spec: {image: "acme/web:bad"}}
`

// Each command first gives its all-clear, so that what takes it away is the one thing that it could not see.
func TestAnAllClearMeansThatItLookedEverywhere(t *testing.T) {
	t.Parallel()
	sandbox.Program(t, "kubectl-fluxguard")
	box := sandbox.New(t, sandbox.Options{WebhookArgs: []string{"--shutdown-delay=0s"}})
	must.Succeed(t, box.Apply(t.Context(), partialReaders))
	exits := func(want int, line, saying string) {
		t.Helper()
		sandbox.Eventually(t, func() error {
			out, err := box.Run(t, "", "kubectl-fluxguard", strings.Fields(line)...)
			var got int
			if exit, failed := errors.AsType[*exec.ExitError](err); failed {
				got = exit.ExitCode()
			}
			givesAllClear := strings.Contains(out, "No conflicts found") || strings.Contains(out, ": clean") || strings.Contains(out, "is open") || strings.Contains(out, "Nothing runs")
			if got != want || !strings.Contains(out, saying) || givesAllClear != (want == 0) {
				return fmt.Errorf("%s exits %d, want %d and %q:\n%s", line, got, want, saying, out)
			}
			return nil
		})
	}

	chart := t.TempDir()
	writeChart(t, chart, map[string]string{"Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}", "templates/web.yaml": fluxsim.Deployment("shop", "web", "acme/web:1")})
	if out, err := box.Run(t, "", "helm", "install", "web", chart, "--namespace=shop"); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for line, unseen := range map[string]string{"conflicts -A": "Deployment", "drift -A": "unknown", "poison list --running": "Deployment"} {
		exits(0, line, "")
		exits(2, line+" --as partial", unseen)
		exits(2, line+" --as tenant", "")
	}

	// A manager that is not Ready may have dropped what it does not list.
	flux := must.Value(fluxsim.New(box.Config))
	must.Succeed(t, box.Apply(t.Context(), fluxsim.Kustomization("dev", "apps", "repo")))
	must.Succeed(t, flux.Reconcile(t.Context(), "dev", "apps", fluxsim.Deployment("dev", "api", "acme/api:1")))
	setStatus := func(status string) {
		box.Kubectl(t, "patch", "ks/apps", "--namespace=dev", "--subresource=status", "--type=json", "--patch=["+status+"]")
	}
	setStatus(`{"op":"replace","path":"/status/conditions/0/status","value":"Unknown"}`)
	exits(0, "conflicts -n dev --orphans", "")
	setStatus(`{"op":"replace","path":"/status/inventory/entries","value":[]}`)
	exits(2, "conflicts -n dev --orphans", "whether Kustomization/dev/apps has dropped")
	exits(0, "conflicts -n dev", "")
	setStatus(`{"op":"replace","path":"/status/conditions/0/status","value":"True"}`)
	exits(1, "conflicts -n dev --orphans", "Deployment/dev/api")

	exits(0, "freeze check -n shop", "")
	exits(0, "freeze check -n shop --as tenant", "")
	exits(2, "freeze check -n shop --as tenant --at 2100-01-01", "fluxguard-viewer")
	exits(1, "poison add acme/web:2 --as partial", "ask for the ClusterRole fluxguard-poisoner")

	// Without the webhook, marks go out of date, and malformed resources get in.
	box.Kubectl(t, "fluxguard", "lock", "ns/dev", "--for=3s")
	must.Succeed(t, box.Replicas[0].Kill())
	exits(1, "freeze check -n dev", "a lock that has expired")
	exits(2, "freeze check -n shop --as tenant", "may be out of date")
	must.Succeed(t, box.Apply(t.Context(), `
{apiVersion: fluxguard.io/v1alpha1, kind: Freeze, metadata: {name: bad}, spec: {namespaceSelector: {matchLabels: {tier: prod}}, timeZone: Berlin, weekly: [Sat]}}
---
{apiVersion: fluxguard.io/v1alpha1, kind: PoisonImage, metadata: {name: registry}, spec: {image: ghcr.io}}`))
	exits(2, "freeze check -n shop", "Freeze/bad is malformed")
	exits(0, "freeze check -n default", "")
	exits(2, "poison list --running", "PoisonImage/registry is malformed")
}

func writeChart(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		must.Succeed(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o750))
		must.Succeed(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
}
