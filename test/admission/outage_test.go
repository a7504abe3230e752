package admission_test

import (
	"strings"

	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/must"
)

// webhookIsDown has each cell of the table in the runbook.
func webhookIsDown(c cluster) {
	must.Succeed(c.t, c.Replicas[0].Kill())
	const down, asFlux = "failed calling webhook", " --as=" + fluxsim.User

	for _, failsClosed := range []string{
		"set image deploy/locked -n shop app=example.com/web:2",
		"delete deploy/locked -n shop",
		"set image deploy/web -n frozen app=example.com/web:2",
		"run new -n frozen --image=example.com/web:1",
		"set image deploy/free -n shop app=" + poison,
		"run bare --image=" + poison,
		"delete ns shop",
		"delete pvc/data -n shop" + asFlux,
	} {
		c.refused(failsClosed, down)
	}
	if err := c.flux.Reconcile(c.t.Context(), "default", "rival", namespace("shop")); err == nil || !strings.Contains(err.Error(), down) {
		c.t.Errorf("a claim on an owned Namespace: got %v", err)
	}

	// Kubernetes replaces the Pods of what is locked, frozen or poison.
	for _, workload := range [][2]string{{"shop", "locked"}, {"frozen", "web"}, {"default", "tainted"}} {
		c.kubectl("delete pods -n " + workload[0] + " -l app=" + workload[1])
		c.awaitPods(workload[0], workload[1], 1)
	}
	c.kubectl("scale deploy/locked -n shop --replicas=2")
	_, err := c.Run(c.t, `{"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "web"}, "spec": {"replicas": 2}}`, "kubectl", "replace",
		"--raw=/apis/apps/v1/namespaces/frozen/deployments/web/scale", "-f", "-", "--as=system:serviceaccount:kube-system:horizontal-pod-autoscaler")
	must.Succeed(c.t, err)
	must.Succeed(c.t, c.dryRun(releaseSecret(pod(poison))))
	c.kubectl("run by-helm --dry-run=server --field-manager=helm --image=" + poison)
	c.kubectl("create job hook --dry-run=server --field-manager=helm --image=" + poison)
	_, err = c.Run(c.t, ofRelease(poison), "kubectl", "create", "--dry-run=server", "--field-manager=helm", "-f", "-")
	must.Succeed(c.t, err)
	c.kubectl("delete cm/settings -n shop" + asFlux)

	// What no guard concerns goes on, and Flux can repair fluxguard itself.
	c.kubectl("create namespace later")
	must.Succeed(c.t, c.flux.Reconcile(c.t.Context(), "default", "shop", shop("example.com/web:3")))
	c.kubectl("set image deploy/fluxguard -n fluxguard-system *=example.com/fluxguard:fixed" + asFlux)
	c.kubectl("label validatingwebhookconfiguration/fluxguard repaired=yes" + asFlux)
}

// ofRelease returns a Deployment with the label that Helm gives it.
func ofRelease(image string) string {
	return `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: of-release, labels: {app.kubernetes.io/managed-by: Helm}},
  spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "` + image + `"}]}}}}`
}
