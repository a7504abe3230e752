package admission_test

import (
	"fmt"
	"regexp"
	"slices"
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
		// A person's write goes to the entry that fails closed. Helm's and a controller's go to the entries that fail open.
		for _, writer := range []string{"", " --field-manager=helm", " --as=system:serviceaccount:kube-system:replicaset-controller"} {
			c.refused("run probe --dry-run=server --image="+image+writer, "uses the poison image")
		}
		c.refused("create deployment probe --dry-run=server --field-manager=helm --image="+image, "uses the poison image")
		if out, _ := c.Run(c.t, ofRelease(image), "kubectl", "create", "--dry-run=server", "--field-manager=helm", "-f", "-"); !strings.Contains(out, "uses the poison image") {
			c.t.Errorf("Helm's Deployment is not refused: %s", out)
		}
		if c.evaluates(`poison-(open|pods)`, func() { c.kubectl("create deployment probe --dry-run=server --image=example.com/harmless:1") }) {
			c.t.Error("the API server converts a Deployment without Helm's label for an entry that fails open")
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
	if c.evaluates(`poison(-open|-pods)?`, func() { must.Succeed(c.t, c.dryRun(pod("example.com/harmless:1"))) }) != want {
		return fmt.Errorf("an evaluation of the poison entries is wanted: %t", want)
	}
	return nil
}

// evaluates reports whether a write makes the API server evaluate the conditions of some entries, whose names match a pattern.
func (c cluster) evaluates(entries string, write func()) bool {
	series := regexp.MustCompile(`apiserver_admission_(match_condition_evaluation_seconds_count|webhook_request_total)\{.*name="` + entries + `\.fluxguard\.io".*`)
	counts := func() []string { return series.FindAllString(c.kubectl("get --raw /metrics"), -1) }
	before := counts()
	write()
	return !slices.Equal(counts(), before)
}
