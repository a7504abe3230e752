package admission_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

func modes(c cluster) {
	defer c.restartWith("--mode=lock=warn,poison=off")()
	if out := c.kubectl("delete deploy/locked -n shop --dry-run=server"); !strings.Contains(out, "Warning: fluxguard would refuse this: Deployment/shop/locked is locked") {
		c.t.Errorf("in warn mode, got:\n%s", out)
	}
	if warned := c.decisions(`rule="lock",verdict="warned"`); warned != 1 {
		c.t.Errorf("the metrics count %d warnings", warned)
	}
	if warned := c.warnings(guard.CodeLocked); warned != 1 {
		c.t.Errorf("the metrics count %d warnings with the reason of the denial", warned)
	}
	if out := c.kubectl("run probe --dry-run=server --image=" + poison); strings.Contains(out, "Warning") {
		c.t.Errorf("with the rule off, got:\n%s", out)
	}
	must.Succeed(c.t, c.dryRun(releaseSecret(pod(poison))))
	c.refused("delete ns shop --dry-run=server", "belongs to Kustomization/default/shop")
	c.refused("fluxguard poison add example.com/unenforced", "stored, but not enforced")
}

func operatorsTool(c cluster) {
	config := filepath.Join(c.t.TempDir(), "config.yaml")
	must.Succeed(c.t, os.WriteFile(config, []byte("tools: [{kind: Stack, fieldManagers: [stacker], name: {label: example.com/stack}}]"), 0o600))
	defer c.restartWith("--config=" + config)()
	claim := func(stack string) (string, error) {
		return c.Run(c.t, "{apiVersion: v1, kind: Namespace, metadata: {name: stacked, labels: {example.com/stack: "+stack+"}}}",
			"kubectl", "apply", "--server-side", "--field-manager=stacker", "-f", "-", "--dry-run="+map[string]string{"blue": "none", "green": "server"}[stack])
	}
	_, err := claim("blue")
	must.Succeed(c.t, err)
	sandbox.Eventually(c.t, func() error {
		if out, _ := claim("green"); !strings.Contains(out, "is owned by Stack/blue, so Stack/green may not claim it") {
			return errors.New(out)
		}
		return nil
	})
}

func TestOwnerRuleForAllKinds(t *testing.T) {
	s := sandbox.New(t, sandbox.Options{Components: []string{"owner-all-kinds"}, NoControllerManager: true})
	flux, err := fluxsim.New(s.Config)
	must.Succeed(t, err)
	c := cluster{s, t, flux}
	must.Succeed(c.t, s.Apply(t.Context(), fluxsim.Kustomization("default", "a", "fleet")+"---\n"+fluxsim.Kustomization("default", "b", "fleet")))
	web := fluxsim.Deployment("default", "web", "example.com/web:1")
	must.Succeed(c.t, flux.Reconcile(t.Context(), "default", "a", web))
	must.Succeed(c.t, flux.Reconcile(t.Context(), "default", "a", fluxsim.Deployment("default", "web", "example.com/web:2")))
	uid := c.kubectl("get deploy/web -o jsonpath={.metadata.uid}")

	c.refused("set image deploy/web app=example.com/web:3", "is owned by Kustomization/default/a")
	c.refused("delete deploy/web", "belongs to Kustomization/default/a")
	c.kubectl("label deploy/web team=blue")
	if err := c.dryRun(releaseSecret(web)); err == nil || !strings.Contains(err.Error(), "Helm/default/pay may not claim it") {
		t.Errorf("a release that claims it: got %v", err)
	}

	// A move needs no command here either.
	if flux.Reconcile(t.Context(), "default", "b", web) == nil || flux.Reconcile(t.Context(), "default", "a", "") == nil {
		t.Fatal("the claim, or the prune after it, was admitted")
	}
	must.Succeed(c.t, flux.Reconcile(t.Context(), "default", "b", web))
	must.Succeed(c.t, flux.Reconcile(t.Context(), "default", "a", ""))
	if now := c.kubectl("get deploy/web -o jsonpath={.metadata.uid}"); now != uid {
		t.Errorf("the Deployment was made anew: %s, then %s", uid, now)
	}
}

func ownWarningsHaveReasons(c cluster) {
	unreadable := c.warnings(guard.CodeReleaseUnreadable)
	must.Succeed(c.t, c.dryRun("{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: corrupt, labels: {owner: helm}}, type: helm.sh/release.v1, stringData: {release: x}}"))
	if got := c.warnings(guard.CodeReleaseUnreadable) - unreadable; got != 1 {
		c.t.Errorf("a corrupt release counts as %d warnings", got)
	}

	// The webhook may not patch a Secret, so it cannot keep Flux from erasing kubectl's label.
	must.Succeed(c.t, c.Apply(c.t.Context(), fluxsim.Kustomization("default", "keys", "keys")))
	must.Succeed(c.t, c.flux.Reconcile(c.t.Context(), "default", "keys", "{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: key}}"))
	c.kubectl("label secret/key fluxguard.io/protected=true")
	if got := c.warnings(guard.CodeProtectionIncomplete); got != 1 {
		c.t.Errorf("a protection that Flux would erase counts as %d warnings", got)
	}
	c.kubectl("fluxguard protect secret/key --undo")
}
