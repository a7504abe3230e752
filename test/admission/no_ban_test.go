package admission_test

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// noBanCostsNoCondition starts and ends with no ban.
func noBanCostsNoCondition(c cluster) {
	const image = "example.com/first:1"
	banAndLift := func() {
		c.t.Helper()
		c.kubectl("fluxguard poison add --strict " + image)
		// A person's write goes to the entry that fails closed. Helm's and a controller's go to the entry that fails open.
		for _, writer := range []string{"", " --field-manager=helm", " --as=system:serviceaccount:kube-system:replicaset-controller"} {
			c.refused("run probe --dry-run=server --image="+image+writer, "uses the poison image")
		}
		c.kubectl("fluxguard poison remove " + image)
		c.awaitNoPoisonCondition()
	}
	c.awaitNoPoisonCondition()
	banAndLift()

	// A restore from a backup makes another field manager an owner of the selector.
	selector := c.kubectl("get validatingwebhookconfiguration/fluxguard -o jsonpath={.webhooks[?(@.name=='" + match.PoisonOpenWebhook + "')].objectSelector}")
	applyOpenEntry := func(fields string, flags ...string) {
		c.t.Helper()
		manifest := fmt.Sprintf("{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: fluxguard}, webhooks: [{name: %s, %s}]}",
			match.PoisonOpenWebhook, fields)
		if out, err := c.Run(c.t, manifest, "kubectl", append([]string{"apply", "--server-side", "-f", "-"}, flags...)...); err != nil {
			c.t.Fatalf("%v: %s", err, out)
		}
	}
	applyOpenEntry("objectSelector: "+selector, "--field-manager=restore")
	banAndLift()

	// During an upgrade an older replica may lead. It knows of no selector, and its filter must take effect all the same.
	must.Succeed(c.t, c.Replicas[0].Stop())
	applyOpenEntry("matchConditions: [{name: "+match.FilterCondition+", expression: 'true'}]",
		"--field-manager="+v1alpha1.FieldManager, "--force-conflicts", "--as=system:serviceaccount:fluxguard-system:fluxguard")
	sandbox.Eventually(c.t, func() error { return c.expectPoisonConditions(true) })
	must.Succeed(c.t, c.Replicas[0].Start(c.t.Context()))
	c.awaitNoPoisonCondition()
}

func (c cluster) awaitNoPoisonCondition() {
	c.t.Helper()
	sandbox.Eventually(c.t, func() error { return c.expectPoisonConditions(false) })
}

// expectPoisonConditions says whether the API server is to evaluate the match conditions of a poison entry for a new Pod.
func (c cluster) expectPoisonConditions(want bool) error {
	series := regexp.MustCompile(`apiserver_admission_(match_condition_evaluation_seconds_count|webhook_request_total)\{.*name="poison(-open)?\.fluxguard\.io".*`)
	counts := func() string { return strings.Join(series.FindAllString(c.kubectl("get --raw /metrics"), -1), "\n") }
	before := counts()
	must.Succeed(c.t, c.dryRun(pod("example.com/harmless:1")))
	if after := counts(); (after != before) != want {
		return fmt.Errorf("want an evaluation: %t, and the counts went from\n%s\nto\n%s", want, before, after)
	}
	return nil
}
