// Package admission_test is about what lies between the API server and the rules: which writes
// reach the webhook, how it answers, and what happens when it cannot.
package admission_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// The parts share a cluster and build on each other.
func TestAdmission(t *testing.T) {
	s := sandbox.New(t, sandbox.Options{NoFluxCRDs: true, WebhookArgs: []string{"--shutdown-delay=0"}})
	flux, err := fluxsim.New(s.Config)
	must.Succeed(t, err)
	for _, part := range []struct {
		name string
		play func(cluster)
	}{
		{"Flux comes later", fluxComesLater},
		{"no ban costs no match condition", noBanCostsNoCondition},
		{"the shop is guarded", guardTheShop},
		{"the table of kinds agrees with the cluster", rowsAgreeWithTheCluster},
		{"custom workloads are guarded", customWorkloadsAreGuarded},
		{"unguarded writes make no call", unguardedWritesMakeNoCall},
		{"the filter passes all poison", filterPassesAllPoison},
		{"denials are harmless", denialsAreHarmless},
		{"malformed reviews", malformedReviews},
		{"oversized releases", oversizedReleases},
		{"a late release", aLateReleaseIsNotPassedInSilence},
		{"the webhook's own warnings", ownWarningsHaveReasons},
		{"modes", modes},
		{"an operator's tool", operatorsTool},
		{"the webhook is down", webhookIsDown},
	} {
		if !t.Run(part.name, func(t *testing.T) { part.play(cluster{s, t, flux}) }) {
			return
		}
	}
}

type cluster struct {
	*sandbox.Sandbox
	t    *testing.T
	flux *fluxsim.Controller
}

const (
	poison = "example.com/web:bad"
	volume = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: shop, name: data},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
)

func namespace(name string) string {
	return "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}"
}

// shop is what Kustomization default/shop applies.
func shop(freeImage string) string {
	return strings.Join([]string{
		namespace("shop"), volume, "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: settings}}",
		fluxsim.Deployment("shop", "locked", "example.com/web:1"), fluxsim.Deployment("shop", "free", freeImage),
	}, "\n---\n")
}

func fluxComesLater(c cluster) {
	claim := func(owner string) error {
		_, err := c.Run(c.t, "{apiVersion: v1, kind: Namespace, metadata: {name: early, labels: {kustomize.toolkit.fluxcd.io/namespace: default, "+
			"kustomize.toolkit.fluxcd.io/name: "+owner+"}}}", "kubectl", "apply", "--server-side", "--field-manager="+fluxsim.FieldManager, "-f", "-")
		return err
	}
	must.Succeed(c.t, claim("gone"))
	must.Succeed(c.t, claim("early"))
	if out := c.kubectl("fluxguard owners ns/early"); !strings.Contains(out, ": orphaned") {
		c.t.Errorf("without Flux, got:\n%s", out)
	}

	must.Succeed(c.t, c.InstallFluxCRDs(c.t.Context()))
	must.Succeed(c.t, c.Apply(c.t.Context(), fluxsim.Kustomization("default", "early", "early")))
	must.Succeed(c.t, c.flux.Reconcile(c.t.Context(), "default", "early", namespace("early")))
	if claim("rival") == nil {
		c.t.Error("once Flux is there, a second manager is still admitted")
	}
	// Only the controller, through its watch on the new kind, can give this lock a hold.
	c.kubectl("label ks/early fluxguard.io/locked=all")
	c.kubectl("wait ks/early --for=jsonpath={.spec.suspend}=true")
}

func guardTheShop(c cluster) {
	must.Succeed(c.t, c.Apply(c.t.Context(), fluxsim.Kustomization("default", "shop", "shop")+"---\n"+fluxsim.Kustomization("default", "rival", "rival")))
	must.Succeed(c.t, c.flux.Reconcile(c.t.Context(), "default", "shop", shop("example.com/web:1")))
	must.Succeed(c.t, c.Apply(c.t.Context(), namespace("frozen")+"\n---\n"+fluxsim.Deployment("frozen", "web", "example.com/web:1")))
	must.Succeed(c.t, c.Apply(c.t.Context(), fluxsim.Deployment("default", "tainted", poison)))
	c.kubectl("fluxguard lock -n shop deploy/locked ns/frozen")
	c.kubectl("fluxguard poison add " + poison)
	c.awaitPods("default", "tainted", 1)
}

// kubectl takes arguments without spaces.
func (c cluster) kubectl(args string) string {
	c.t.Helper()
	return c.Kubectl(c.t, strings.Fields(args)...)
}

func (c cluster) refused(args, cause string) {
	c.t.Helper()
	if out, err := c.Run(c.t, "", "kubectl", strings.Fields(args)...); err == nil || !strings.Contains(out, cause) {
		c.t.Errorf("kubectl %s: got %v, want %q:\n%s", args, err, cause, out)
	}
}

func (c cluster) dryRun(manifest string) error {
	return c.Client.Create(c.t.Context(), object.Parse(manifest).Unstructured, client.DryRunAll)
}

func (c cluster) awaitPods(namespace, app string, want int) {
	c.t.Helper()
	sandbox.Eventually(c.t, func() error {
		if pods := strings.Fields(c.kubectl("get pods -o name -n " + namespace + " -l app=" + app)); len(pods) != want {
			return fmt.Errorf("got %v, want %d Pods", pods, want)
		}
		return nil
	})
}

// decisions sums the webhook's counters of decisions whose labels match a pattern.
func (c cluster) decisions(labels string) int {
	c.t.Helper()
	return c.sum(`fluxguard_decisions_total\{` + labels + `\}`)
}

func (c cluster) warnings(code guard.Code) int {
	c.t.Helper()
	return c.sum(`fluxguard_decision_reasons_total\{reason="` + string(code) + `",verdict="warned"\}`)
}

func (c cluster) sum(pattern string) (sum int) {
	c.t.Helper()
	metrics, err := c.Replicas[0].Metrics(c.t.Context())
	must.Succeed(c.t, err)
	for _, series := range regexp.MustCompile(pattern+` (\d+)`).FindAllStringSubmatch(metrics, -1) {
		n, err := strconv.Atoi(series[1])
		must.Succeed(c.t, err)
		sum += n
	}
	return sum
}

// restartWith gives the webhook further arguments, until restore is called.
func (c cluster) restartWith(args ...string) (restore func()) {
	replica := c.Replicas[0]
	original := replica.Args
	restart := func(args []string) {
		must.Succeed(c.t, replica.Stop())
		replica.Args = args
		must.Succeed(c.t, replica.Start(c.t.Context()))
	}
	restart(append(args, original...))
	return func() { restart(original) }
}
