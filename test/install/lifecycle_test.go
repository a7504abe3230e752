package install_test

import (
	"io"
	"log"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// One cluster goes from nothing to guarded and back, so each step needs those before it.
func TestLifecycle(t *testing.T) {
	t.Parallel()
	cluster := sandbox.New(t, sandbox.Options{NoInstall: true, WebhookArgs: []string{"--shutdown-delay=0s"}})
	s := &site{Sandbox: cluster, front: newFront(t, cluster)}
	for _, step := range []step[*site]{
		{"nothing is installed", nothingIsInstalled},
		{"preflight", preflight},
		{"conflicts", conflicts},
		{"interrupted install", interruptedInstall},
		{"warn mode", warnMode},
		{"enforce with own certificate", enforce},
		{"check finds rules that are not enforced", unenforcedRules},
		{"the drift watcher", driftWatcher},
		{"a configuration file", configurationFile},
		{"settings are kept", settingsAreKept},
		{"a certificate that install makes", madeCertificate},
		{"the webhook's NetworkPolicy", networkPolicy},
		{"notifications isolate nothing", notifyIsolatesNothing},
		{"a mark is missing", markIsMissing},
		{"a tag that is pushed anew", tagPushedAnew},
		{"the nodes' network on one node", hostNetworkOnOneNode},
		{"run by Flux", runByFlux},
		{"check finds an outage", outage},
		{"uninstall", uninstall},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.run(t, s) }) {
			return
		}
	}
}

func nothingIsInstalled(t *testing.T, s *site) {
	s.plugin(t, "check").expect(t, 1, `^webhooks +failed +none is registered`, `-> kubectl fluxguard install$`)
	s.plugin(t, "version").expect(t, 0, `^Webhook Version: not installed$`)
	s.plugin(t, "uninstall").expect(t, 0, `not installed, and nothing is held`)
	s.expectNoWrites(t)
}

func preflight(t *testing.T, s *site) {
	refused := func(cause string, args ...string) {
		t.Helper()
		s.plugin(t, append([]string{"install", "--image", image}, args...)...).expect(t, 1, oneLine(cause))
		s.expectNoWrites(t)
	}
	s.plugin(t, "install", "--image", image, "--dry-run").expect(t, 0, `^Secret/fluxguard-system/fluxguard-tls applied`).lacks(t, "Certificate")
	refused("cert-manager is not installed", "--cert-manager")
	refused("needs your certificate in the Secret fluxguard-system/fluxguard-tls", "--ca-bundle", writeFile(t, "ca.crt", string(s.Config.CAData)))
	applyFile(t, s.Sandbox, sandbox.Program(t, "cert-manager-crds.yaml"))
	refused("does not serve PrometheusRule", "--component", "monitoring")
	refused("you may not create Namespace/fluxguard-system", "--as", "nobody")
	refused(`namespace flux-system does not exist`, "--component", "drift-watcher")
	s.play(fault{version: "v1.29.4"})
	refused("runs Kubernetes v1.29.4, and fluxguard needs 1.30")

	// Who may write every object may still not grant what they lack.
	applyFile(t, s.Sandbox, "testdata/deployer.yaml")
	awaitKubectl(t, s.Sandbox, "^yes", "auth", "can-i", "create", "services", "--as", "deployer")
	refused("you may not grant the rights in ClusterRole/fluxguard", "--as", "deployer")

	applyFile(t, s.Sandbox, "testdata/cert-manager-down.yaml")
	awaitKubectl(t, s.Sandbox, "cert-manager is not ready", "fluxguard", "install", "--dry-run")
	refused("cert-manager is not ready")
	s.Kubectl(t, "delete", "-f", "testdata/cert-manager-down.yaml")
	awaitKubectl(t, s.Sandbox, `^ValidatingWebhookConfiguration/fluxguard applied \(dry run\)$`, "fluxguard", "install", "--dry-run", "--kubeconfig", s.kubeconfig)
	s.expectNoWrites(t)
}

func conflicts(t *testing.T, s *site) {
	must.Succeed(t, reconcile(t, s.Sandbox, "rival", "shop"))
	must.Succeed(t, reconcile(t, s.Sandbox, "shop", "shop"))
	// The Deployment is claimed twice as well, but only the component would guard it.
	s.plugin(t, "install").expect(t, 1, `Namespace/shop .*kubectl fluxguard transfer`, `^error: nothing was installed.* 1 conflict\..*--mode warn`).lacks(t, "Deployment/shop/web")
	s.plugin(t, "install", "--component", "owner-all-kinds").expect(t, 1, `Deployment/shop/web`, `2 conflicts`)
	s.plugin(t, "install", "--mode", "owner=warn", "--dry-run").expect(t, 0)
	s.expectNoWrites(t)
}

func interruptedInstall(t *testing.T, s *site) {
	s.play(fault{cutAfter: 5})
	s.plugin(t, "install", "--mode", "warn").expect(t, 1, `^error: .*the connection is cut.*run install again`)
	s.play(fault{})

	interrupt := func(t *testing.T, p *os.Process) { must.Succeed(t, p.Signal(os.Interrupt)) }
	s.install(t, interrupt, "--mode", "warn").expect(t, 1, `^error: the webhook did not become ready: .*run install again$`)
	kubectl(t, s.Sandbox, "get", "validatingwebhookconfiguration", "fluxguard").expect(t, 1, "NotFound")
}

func warnMode(t *testing.T, s *site) {
	s.install(t, s.rollOut, "--mode", "warn").expect(t, 0, `^fluxguard is installed and answers`, `^  kubectl create clusterrolebinding fluxguard-oncall .*\n\z`)
	must.Succeed(t, reconcile(t, s.Sandbox, "rival", "shop"))
	must.Succeed(t, reconcile(t, s.Sandbox, "shop", "shop"))
	s.plugin(t, "check").expect(t, 1,
		`^lock rule +failed .*admitted with a warning`, `^poison rule +failed .*with a warning`, `^owner rule +failed .*with a warning`, `-> take the webhook out of warn mode`)
	s.plugin(t, "version").expect(t, 0, `^Webhook Version: v0.0.0-dev \(`+image+`\)$`)
}

func enforce(t *testing.T, s *site) {
	s.Kubectl(t, "patch", "kustomization", "rival", "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
	s.Kubectl(t, "delete", "kustomization", "rival")
	s.install(t, s.rollOut, "--mode", "enforce", "--ca-bundle", writeFile(t, "ca.crt", string(s.Config.CAData))).
		expect(t, 0, `^Certificate/fluxguard-system/fluxguard deleted$`, `^fluxguard is installed and answers`)
	s.plugin(t, "poison", "add", "example.com/bad:1").expect(t, 0)

	s.play(fault{})
	s.plugin(t, "check").expect(t, 0,
		`^webhooks +ok`, `^lock rule +ok`, `^poison rule +ok +a Job that runs example.com/bad:1 is refused`, `^owner rule +ok .*Namespace/shop`,
		`^release rule +ok`, `^replicas +ok +2 of 2`, `^certificate +ok`, `^holds +ok`)
	s.expectNoWrites(t)
}

func unenforcedRules(t *testing.T, s *site) {
	replica := s.Replicas[0]
	enforcing := replica.Args
	for modes, want := range map[string][]string{
		"lock=off,release=off": {`^lock rule +failed .* is admitted$`, `^poison rule +ok`, `^owner rule +ok`, `^release rule +failed`},
		"poison=off,owner=off": {`^lock rule +ok`, `^poison rule +failed`, `^owner rule +failed`},
		"release=warn":         {`^owner rule +ok`, `^release rule +failed .*with a warning`},
	} {
		s.restart(t, append(slices.Clone(enforcing), "--mode="+modes))
		awaitKubectl(t, s.Sandbox, want[1], "fluxguard", "check").expect(t, 1, want...)
	}
	s.restart(t, enforcing)

	s.Kubectl(t, "patch", "validatingwebhookconfiguration", "fluxguard", "-p", `{"webhooks": [{"name": "freeze.fluxguard.io", "$patch": "delete"}]}`)
	s.plugin(t, "check").expect(t, 1, `^webhooks +failed .*freeze.fluxguard.io`)
	s.install(t, s.rollOut).expect(t, 0)
	awaitKubectl(t, s.Sandbox, `^poison rule +ok`, "fluxguard", "check").expect(t, 0)
}

func driftWatcher(t *testing.T, s *site) {
	s.plugin(t, "check").expect(t, 0).lacks(t, "watcher")
	s.Kubectl(t, "create", "namespace", "flux-system")
	s.install(t, s.rollOut, "--component", "drift-watcher", "--timeout=15s").
		expect(t, 1, `^Service/fluxguard-system/fluxguard-drift-watcher applied$`, `^error: the webhook is installed, but the drift watcher did not become ready: `)
	s.plugin(t, "check").expect(t, 0, `^drift watcher +warning +it is not ready`)

	pod := awaitKubectl(t, s.Sandbox, "^pod/", "-n", "fluxguard-system", "get", "pods", "-o", "name", "-l", "app.kubernetes.io/component=drift-watcher").output
	s.Kubectl(t, "-n", "fluxguard-system", "patch", strings.TrimSpace(pod), "--subresource=status", "--type=merge", "-p", readyStatus)
	s.install(t, s.rollOut, "--component", "drift-watcher").expect(t, 0, `drift-watcher is starting\nfluxguard is installed`, `^  kubectl create rolebinding fluxguard-oncall -n flux-system`)
	s.plugin(t, "check").expect(t, 0, `^drift watcher +ok`)
	s.install(t, s.rollOut, "--component", "drift-watcher=false").expect(t, 0, `^Deployment/fluxguard-system/fluxguard-drift-watcher deleted$`)
}

func tagPushedAnew(t *testing.T, s *site) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag := strings.TrimPrefix(server.URL, "http://") + "/fluxguard:v0.0.0-dev"
	target, err := name.NewTag(tag)
	must.Succeed(t, err)
	installed := func() string {
		return s.Kubectl(t, "-n", "fluxguard-system", "get", "deploy/fluxguard", "-o", "jsonpath={.spec.template.spec.containers[0].image}")
	}
	for range 2 {
		content, err := random.Image(16, 1)
		must.Succeed(t, err)
		must.Succeed(t, remote.Write(target, content))
		digest, err := content.Digest()
		must.Succeed(t, err)
		s.install(t, s.rollOut, "--image", tag).expect(t, 0).lacks(t, "Warning: cannot ask")
		if got, want := installed(), tag+"@"+digest.String(); got != want {
			t.Errorf("installed %s, want %s", got, want)
		}
	}

	revision := func() string {
		return s.Kubectl(t, "-n", "fluxguard-system", "get", "deploy/fluxguard", "-o", `jsonpath={.metadata.annotations.deployment\.kubernetes\.io/revision}`)
	}
	before := revision()
	s.install(t, s.rollOut, "--image", tag).expect(t, 0)
	if after := revision(); before == "" || after != before {
		t.Errorf("installing the same digest again went from revision %q to %q", before, after)
	}

	// An image that was loaded onto the nodes is in no registry.
	s.install(t, s.rollOut, "--image", tag+"-loaded").expect(t, 0, `^Warning: cannot ask the registry for the digest of .*not found`)
	if got := installed(); got != tag+"-loaded" {
		t.Errorf("installed %s, want the tag as it was given", got)
	}
	s.install(t, s.rollOut).expect(t, 0)
}

func hostNetworkOnOneNode(t *testing.T, s *site) {
	const warning = "each replica needs a node of its own"
	try := func() outcome { return s.plugin(t, "install", "--image", image, "--host-network", "--dry-run=client") }
	must.Succeed(t, s.Apply(t.Context(), `{apiVersion: v1, kind: Node, metadata: {name: one}}`))
	try().expect(t, 0, warning)
	must.Succeed(t, s.Apply(t.Context(), `{apiVersion: v1, kind: Node, metadata: {name: two}}`))
	try().expect(t, 0).lacks(t, warning)
	s.Kubectl(t, "delete", "node/one", "node/two")
}

func runByFlux(t *testing.T, s *site) {
	must.Succeed(t, s.Apply(t.Context(), fluxsim.Kustomization("default", "guard", "guard")))
	s.Kubectl(t, "-n", "fluxguard-system", "label", "deploy/fluxguard", "kustomize.toolkit.fluxcd.io/name=guard", "kustomize.toolkit.fluxcd.io/namespace=default")
	s.play(fault{})
	s.plugin(t, "install", "--image", image).expect(t, 1, oneLine("installed by Kustomization/default/guard.*change it in Git"))
	s.plugin(t, "uninstall").expect(t, 1, oneLine("flux suspend kustomization -n default guard"))
	s.expectNoWrites(t)
	s.Kubectl(t, "patch", "kustomization", "guard", "--type=merge", "-p", `{"spec": {"suspend": true}}`)
}

func outage(t *testing.T, s *site) {
	must.Succeed(t, reconcile(t, s.Sandbox, "pay", "pay"))
	s.plugin(t, "lock", "-n", "shop", "deploy/web").expect(t, 0)
	s.plugin(t, "lock", "ks/pay", "ks/guard").expect(t, 0)
	s.plugin(t, "check").expect(t, 0, `^holds +ok .*3 locks`)
	s.Kubectl(t, "-n", "shop", "create", "secret", "generic", "key")
	s.plugin(t, "protect", "-n", "shop", "secret/key").expect(t, 0)

	must.Succeed(t, s.Replicas[0].Kill())
	s.plugin(t, "check").expect(t, 1, `^lock rule +failed .*failed calling webhook`, `^poison rule +failed`, `^owner rule +failed`, `^release rule +failed`, `^protect rule +failed`)
	kubectl(t, s.Sandbox, "-n", "shop", "delete", "secret/key").expect(t, 1, `failed calling webhook "protect.fluxguard.io"`)
}

func uninstall(t *testing.T, s *site) {
	s.play(fault{})
	s.plugin(t, "uninstall", "--as", "nobody").expect(t, 1, oneLine("forbidden"))
	s.plugin(t, "uninstall", "--dry-run").expect(t, 0, `^2 holds for the lock on Deployment/shop/web lifted \(dry run\)$`, `^\d holds? for the protection of Secret/shop/key lifted`)
	s.expectNoWrites(t)

	s.play(fault{cutAfter: 1})
	s.plugin(t, "uninstall").expect(t, 1, `run uninstall again`)
	if writes := s.play(fault{cutAfter: 2}); len(writes) != 1 || !strings.HasSuffix(writes[0], "/validatingwebhookconfigurations/fluxguard") {
		t.Errorf("wrote %q, want the webhook configuration deleted first", writes)
	}
	s.plugin(t, "uninstall").expect(t, 1, `hold on .*run uninstall again`)
	s.play(fault{})
	s.plugin(t, "uninstall").expect(t, 0, `^The CRD stays, with 1 PoisonImage\.`)
	kubectl(t, s.Sandbox, "get", "deploy,ks,ns", "-A", "-o", "yaml").expect(t, 0, "fluxguard.io/locked").lacks(t, `fluxguard.io/(held|kept|contains)|(reconcile|prune): disabled`)
	kubectl(t, s.Sandbox, "get", "ks", "-o", "custom-columns=:metadata.name,:spec.suspend").expect(t, 0, `^guard +true$`, `^pay +<none>$`)
	s.plugin(t, "poison", "list").expect(t, 0, `NotRegistered`)
	s.Kubectl(t, "-n", "shop", "set", "image", "deploy/web", "app=example.com/bad:1")

	awaitKubectl(t, s.Sandbox, "NotFound", "get", "namespace", "fluxguard-system")
	s.plugin(t, "install", "--image", image, "--dry-run").expect(t, 0,
		`^Warning: Deployment/shop/web has a lock, .* kubectl fluxguard unlock deployment/web -n shop$`, `^Warning: Kustomization/default/pay has a lock`, `^Warning: Secret/shop/key has a protection`)

	s.plugin(t, "uninstall", "--purge", "--dry-run").expect(t, 0, `^Secret/shop/key cleared of fluxguard's keys \(dry run\)$`)
	s.plugin(t, "uninstall", "--purge").expect(t, 0, `^CustomResourceDefinition/poisonimages.fluxguard.io deleted$`)
	kubectl(t, s.Sandbox, "get", "deploy,rs,pods,ks,ns,secrets,pvc", "-A", "-o", "yaml").expect(t, 0, "name: key").lacks(t, `fluxguard.io/`)
	s.plugin(t, "install", "--image", image, "--dry-run").expect(t, 0).lacks(t, "counts from now on")
	s.plugin(t, "uninstall").expect(t, 0, `not installed, and nothing is held`)
	kubectl(t, s.Sandbox, "get", "-o", "name", "clusterroles,clusterrolebindings,priorityclasses,flowschemas,validatingadmissionpolicies,validatingadmissionpolicybindings").
		expect(t, 0).lacks(t, "fluxguard")
}
