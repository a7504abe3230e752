package install_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

const controlPlanePatch = `patches: [{target: {kind: NetworkPolicy, name: fluxguard}, patch: '- {op: replace, path: /spec/ingress/0/from, value: [{ipBlock: {cidr: 10.0.0.0/28}}]}'}]`

// TestManifests applies the files with kubectl and flux. A field that the API server does not know is
// an error, and so is its warning about a Pod template that breaks the restricted Pod Security level.
func TestManifests(t *testing.T) {
	t.Parallel()
	s := sandbox.New(t, sandbox.Options{NoInstall: true, NoControllerManager: true})
	applyFile(t, s, sandbox.Program(t, "cert-manager-crds.yaml"))
	applyFile(t, s, "testdata/monitoring-crds.yaml")
	s.Kubectl(t, "create", "namespace", "flux-system")
	tree := t.TempDir()
	must.Succeed(t, os.CopyFS(filepath.Join(tree, "manifests"), os.DirFS("../../manifests")))

	apply := func(t *testing.T, args ...string) outcome {
		t.Helper()
		return kubectl(t, s, append([]string{"apply", "--server-side", "--validate=strict", "--warnings-as-errors"}, args...)...)
	}
	overlay := func(t *testing.T, rest string) string {
		t.Helper()
		must.Succeed(t, os.WriteFile(filepath.Join(tree, "kustomization.yaml"), []byte("resources: [manifests]\n"+rest), 0o600))
		return tree
	}
	apply(t, "-k", "../../manifests").expect(t, 0, `^certificate.cert-manager.io/fluxguard serverside-applied$`)

	t.Run("the certificate fits the Service, the Pods and the injection", func(t *testing.T) {
		get := func(object, path string) string {
			return s.Kubectl(t, "-n", manifests.Namespace, "get", object, "-o", "jsonpath="+path)
		}
		const config = "validatingwebhookconfiguration/fluxguard"
		namespace, name, _ := strings.Cut(get(config, `{.metadata.annotations.cert-manager\.io/inject-ca-from}`), "/")
		got := namespace + " " + get("certificate/"+name, "{.spec.secretName} {.spec.dnsNames[*]}")
		want := manifests.Namespace + " " + get("deploy/fluxguard", "{..secretName}") + " " +
			get(config, "{.webhooks[0].clientConfig.service.name}.{.webhooks[0].clientConfig.service.namespace}.svc")
		if got != want {
			t.Errorf("the injected certificate is %q, want %q", got, want)
		}
	})

	t.Run("the checks can fail", func(t *testing.T) {
		patch := func(kind, path string) string {
			return overlay(t, fmt.Sprintf(`patches: [{target: {kind: %s}, patch: '[{"op": "add", "path": %q, "value": true}]'}]`, kind, path))
		}
		apply(t, "--dry-run=server", "-k", patch("Deployment", "/spec/template/spec/hostPID")).expect(t, 1, `violate PodSecurity "restricted`)
		apply(t, "--dry-run=server", "-k", patch("Certificate", "/spec/misspelt")).expect(t, 1, `misspelt: field not declared`)
	})

	t.Run("a NetworkPolicy without addresses is refused", func(t *testing.T) {
		apply(t, "--dry-run=server", "-k", overlay(t, "components: [manifests/components/network-policy]")).expect(t, 1, `the-addresses-of-the-control-plane`)
	})

	effects := map[string]struct{ has, lacks string }{
		"network-policy":  {has: `cidr: 10.0.0.0/28$`},
		"oncall":          {has: `- pods/portforward$`},
		"drift-watcher":   {has: `name: fluxguard-drift-watcher$`},
		"host-network":    {has: `hostNetwork: true$`},
		"monitoring":      {has: `fluxguard.json: \|`},
		"no-release-rule": {has: `name: lock.fluxguard.io$`, lacks: `name: release.fluxguard.io$`},
		"notify":          {has: `(?s)- --notify-address=.*kind: NetworkPolicy.*\n +- ports:\n +- port: 9292\n`},
		"owner-all-kinds": {has: `- --owner-all-kinds$`},
		"protect-data":    {has: `(?s)- --protect-data=true$.*name: protect-data.fluxguard.io$`},
		"no-protect-data": {has: `- --protect-data=false$`, lacks: `(?s)webhooks:.*name: protect-data`},
		"warn":            {has: `- --mode=warn$`, lacks: `(?s)webhooks:.*failurePolicy: Fail`},
	}
	dryRun := func(t *testing.T, components ...string) outcome {
		t.Helper()
		dir := overlay(t, "components: [manifests/components/"+strings.Join(components, ", manifests/components/")+"]\n"+controlPlanePatch)
		// A dry-run would leave the Namespace at its old Pod Security level.
		apply(t, "-k", dir, "-l", "pod-security.kubernetes.io/enforce").expect(t, 0, "^namespace/fluxguard-system ")
		return apply(t, "--dry-run=server", "-o", "yaml", "-k", dir)
	}
	var all []string
	for _, component := range manifests.Components() {
		if component == manifests.CertManager {
			continue
		}
		all = append(all, component)
		t.Run(component, func(t *testing.T) {
			effect, known := effects[component]
			if !known {
				t.Fatal("say above what this component does")
			}
			applied := dryRun(t, component).expect(t, 0, effect.has)
			if effect.lacks != "" {
				applied.lacks(t, effect.lacks)
			}
		})
	}
	t.Run("all components", func(t *testing.T) {
		dryRun(t, all...).expect(t, 0).lacks(t, `(?s)webhooks:.*failurePolicy: Fail`)
	})

	t.Run("Flux example", func(t *testing.T) {
		apply(t, "-f", "../../examples/flux").expect(t, 0)
		values := s.Kubectl(t, "-n", "flux-system", "get", "helmrelease", "fluxguard", "-o", "jsonpath={.spec.values}")
		offline(t, "helm", templateArgs(t, values)...).expect(t, 0, `- --mode=owner=warn$`)
	})
}
