package install_test

import (
	"encoding/base64"
	"regexp"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"

	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/test/must"
)

func TestExport(t *testing.T) {
	t.Parallel()
	export := func(args ...string) outcome {
		t.Helper()
		return offline(t, "kubectl-fluxguard", append([]string{"install", "--export"}, args...)...)
	}
	export().expect(t, 0, `image: `+manifests.Repository+`:v\d[^:]*$`, `^kind: Certificate$`, `failurePolicy: Fail`)

	pinned := "registry.example.com:5000/guard:v1@sha256:" + strings.Repeat("a", 64)
	export("--image", pinned, "--component", "drift-watcher").expect(t, 0, `(?s)image: `+pinned+`\n.*image: `+pinned+`\n`).lacks(t, manifests.Repository)
	export("--mode", "warn").expect(t, 0, `- --mode=warn$`)
	export("--mode", "owner=warn,poison=warn").expect(t, 0, `- --mode=owner=warn$`, `- --mode=poison=warn$`)

	export("--mode", "warn,lock=enforce,release=off").expect(t, 0, `- --mode=poison=warn\n +- --mode=owner=warn\n +- --mode=release=off\n +- --mode=protect=warn$`, `failurePolicy: Fail`)
	export("--mode", "off").expect(t, 0, `- --mode=off$`).lacks(t, `(?s)webhooks:.*failurePolicy: Fail`)
	export("--host-network", "--image-pull-secret", "mirror").expect(t, 0, `hostNetwork: true`, `imagePullSecrets:\n +- name: mirror$`).lacks(t, "(?m)^status:")

	chain, key, err := cert.GenerateSelfSignedCertKey("example.com", nil, nil)
	must.Succeed(t, err)
	export("--ca-bundle", writeFile(t, "with-key.pem", string(chain)+string(key))).
		expect(t, 0, `caBundle: `+regexp.QuoteMeta(base64.StdEncoding.EncodeToString(chain))+`$`).lacks(t, "cert-manager")

	for cause, args := range map[string][]string{
		`--image "Not An Image"`:               {"--image", "Not An Image"},
		`--component "tea" must be one of`:     {"--component", "tea"},
		`--mode: mode "loud" is not`:           {"--mode", "owner=loud"},
		`--image-pull-secret "A b" is not`:     {"--image-pull-secret", "A b"},
		`does not belong in Git`:               {"--cert-manager=false"},
		`not for one from cert-manager`:        {"--cert-manager", "--ca-bundle", "ca.pem"},
		`network-policy needs --control-plane`: {"--component", "network-policy"},
		`--control-plane "10.0.0.1" is not`:    {"--control-plane", "10.0.0.1"},
		`cannot select Pods on the nodes'`:     {"--control-plane", "10.0.0.0/28", "--host-network"},
		`--ca-bundle: open missing.pem`:        {"--ca-bundle", "missing.pem"},
		`does not contain any valid .* certi`:  {"--ca-bundle", writeFile(t, "key.pem", string(key))},
	} {
		export(args...).expect(t, 1, oneLine(cause))
	}
}

func TestWebhookRefusesBadInput(t *testing.T) {
	t.Parallel()
	config := func(content string) string { return "--config=" + writeFile(t, "config.yaml", content) }
	kubeconfig := "--kubeconfig=" + writeFile(t, "kubeconfig",
		"{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: 'https://127.0.0.1:1'}}]}")
	for cause, args := range map[string][]string{
		`unknown flag: --mdoe`:                   {"--mdoe=warn"},
		`mode "loud" is not enforce`:             {"--mode=loud"},
		`rule "locks" is not lock`:               {"--mode=locks=warn"},
		`user pattern "\[a"`:                     {"--scalers=[a"},
		`--health-address "8081" is not`:         {"--health-address=8081"},
		`--shutdown-delay must not be negative`:  {"--shutdown-delay=-1s"},
		`reading the configuration: .* no such`:  {"--config=missing.yaml"},
		`config.yaml: .*unknown field "tracked"`: {config("tracked: []")},
		`config.yaml: .*"tools" already set`:     {config("tools: []\ntools: []")},
		`never reads Secrets`:                    {config("trackedKinds: [Secret]")},
		`finding the cluster`:                    {"--kubeconfig=missing"},
		`--cert-dir: .*tls.crt`:                  {kubeconfig, "--cert-dir=" + t.TempDir()},
	} {
		offline(t, "webhook", args...).expect(t, 1, oneLine(cause))
	}
}
