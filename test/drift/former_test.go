package drift_test

import (
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// An app moves from Helm to a Kustomization. Helm's field manager keeps its fields, so one that Git drops keeps running.
func TestAFieldThatAFormerManagerStillOwns(t *testing.T) {
	t.Parallel()
	c := newCluster(t, sandbox.Options{NoWebhook: true})
	for _, helm := range []string{"helm", "helm3"} {
		t.Run(helm, func(t *testing.T) {
			sandbox.Program(t, helm)
			n := c.tenant(t, helm)
			without := fluxsim.Deployment("NS", "api", "acme/api:1") + "---\n{apiVersion: v1, kind: Service, metadata: {namespace: NS, name: api}, spec: {ports: [{port: 80}]}}\n"
			with := strings.Replace(without, "name: app,", "name: app, env: [{name: OLD_FLAG, value: 'on'}],", 1)
			n.run(helm + " install pay " + n.files("-- Chart.yaml --\n{apiVersion: v2, name: pay, version: 1.0.0}\n-- templates/api.yaml --\n"+with))
			n.run("kubectl delete secret --selector=owner=helm")
			before, after := n.deploy("-- api.yaml --\n"+with, ""), n.files("-- api.yaml --\n"+without)
			expect := func(line, saying string, mustSay bool) {
				t.Helper()
				out, _ := n.Run(t, "", "kubectl-fluxguard", append(strings.Fields(line), "--namespace="+n.name)...) // The output tells.
				if strings.Contains(out, saying) != mustSay {
					t.Errorf("%s: want %q to be there: %t\n%s", line, saying, mustSay, out)
				}
			}

			// Helm's marks and the defaults that it is credited with are no finding.
			expect("drift ks/app", "app: clean", true)
			expect("diff ks/app --path "+before, "former manager", false)

			const field = "spec.template.spec.containers[name=app].env[name=OLD_FLAG]"
			expect("diff ks/app --path "+after, "a former manager still owns them: "+field+" (helm).", true)
			n.publish("gitrepo/repo", after, "v2")
			n.reconcile("app", after, "v2")
			expect("drift ks/app", "added "+field, true)
			expect("drift ks/app --ignore-writer helm", "app: clean", true)

			n.run("kubectl set env deploy/api OLD_FLAG-")
			expect("drift ks/app", "app: clean", true)
		})
	}
}
