package stories

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// TestBreakGlass grants the on-call role and breaks glass, with the commands of the docs. It has a cluster of its own, since it stops the webhook.
func TestBreakGlass(t *testing.T) {
	t.Parallel()
	sandbox.Program(t, "flux")
	box := sandbox.New(t, sandbox.Options{})
	commandsUnder := func(path, heading string) []string {
		page := string(must.Value(os.ReadFile("../../docs/" + path)))
		block := regexp.MustCompile("(?s)\n## " + heading + "\n.*?```sh\n(.*?)\n```").FindStringSubmatch(page)
		if block == nil {
			t.Fatalf("%s has no commands under %q", path, heading)
		}
		return strings.Split(regexp.MustCompile(` +#.*`).ReplaceAllString(block[1], ""), "\n")
	}
	run := func(line, saying string, succeeds bool) error {
		args := strings.Fields(line)
		if out, err := box.Run(t, "", args[0], args[1:]...); (err == nil) != succeeds || !strings.Contains(out, saying) {
			return fmt.Errorf("%s: want %q, got %v:\n%s", line, saying, err, out) //nolint:errorlint // err may be nil
		}
		return nil
	}
	const asOnCall = " --as alice --as-group on-call"

	must.Succeed(t, box.Apply(t.Context(), "{apiVersion: v1, kind: Namespace, metadata: {name: flux-system}}\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}}\n---\n"+
		fluxsim.Deployment("shop", "web", "acme/web:1")+"\n---\n"+fluxsim.Kustomization("flux-system", "fluxguard", "fluxguard")))
	box.Kubectl(t, "apply", "-f", "../../manifests/components/oncall/role.yaml")
	for _, line := range commandsUnder("how-to/give-on-call-engineers-access.md", "Grant the role") {
		must.Succeed(t, run(line, "created", true))
	}
	sandbox.Eventually(t, func() error { return run("kubectl fluxguard lock deploy/web -n shop"+asOnCall, "locked", true) })
	must.Succeed(t, run("kubectl auth can-i create pods --subresource=portforward -n flux-system"+asOnCall, "yes", true))

	must.Succeed(t, box.Replicas[0].Stop())
	const unlock = "kubectl fluxguard unlock deploy/web -n shop" + asOnCall
	must.Succeed(t, run(unlock, "The webhook is down", false))
	must.Succeed(t, run("kubectl fluxguard status -n shop"+asOnCall, "the webhook does not answer", false))
	for _, line := range commandsUnder("runbook.md", "Break glass") {
		must.Succeed(t, run(line+asOnCall, "", true))
	}
	sandbox.Eventually(t, func() error { return run(unlock, "web unlocked", true) })
	must.Succeed(t, run("kubectl set image deploy/web -n shop *=acme/web:2"+asOnCall, "updated", true))
}
