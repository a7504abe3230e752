package install_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/diff"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

const chart = "../../charts/fluxguard"

func templateArgs(t *testing.T, values string) []string {
	return []string{"template", "fluxguard", chart, "--namespace=flux-system", "--kube-version=1.34.0", "--api-versions=cert-manager.io/v1", "--values=" + writeFile(t, "values.yaml", values)}
}

// printedObjects runs a program of bin/, and returns the objects that it prints, without the marks that only one of Helm and the plugin sets.
func printedObjects(t *testing.T, program string, args ...string) map[string]map[string]any {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), sandbox.Program(t, program), args...)
	cmd.Env, cmd.Stderr = []string{"HOME=" + t.TempDir()}, &stderr
	stream, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &stderr)
	}
	objects := map[string]map[string]any{}
	for document := range strings.SplitSeq(strings.TrimPrefix(string(stream), "---\n"), "\n---\n") {
		var object unstructured.Unstructured
		must.Succeed(t, yaml.Unmarshal([]byte(document+"\n"), &object))
		annotations := object.GetAnnotations()
		delete(annotations, "helm.sh/resource-policy")
		delete(annotations, "fluxguard.io/installed-with")
		if object.SetAnnotations(annotations); len(annotations) == 0 {
			object.SetAnnotations(nil)
		}
		// kustomize moves the entries that it patches, and their order means nothing.
		entries, _ := object.Object["webhooks"].([]any)
		slices.SortFunc(entries, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		objects[objmeta.IDOf(&object).String()] = object.Object
	}
	return objects
}

func TestChartRendersWhatInstallExports(t *testing.T) {
	t.Parallel()
	authority, _, err := cert.GenerateSelfSignedCertKey("example.com", nil, nil)
	must.Succeed(t, err)
	const config = "imageKinds:\n- images:\n  - spec.kafka.image\n  kind: Kafka.kafka.strimzi.io\n  resource: kafkas\ntrackedKinds:\n- Ingress.networking.k8s.io\n- NetworkPolicy.networking.k8s.io\n"
	digest := "sha256:" + strings.Repeat("a", 64)
	type installation struct{ values, flags string }
	cases := map[string]installation{
		"default":               {"{}", ""},
		manifests.CertManager:   {"components: {cert-manager: true}", "--cert-manager"},
		manifests.Warn:          {"components: {warn: true}", "--mode=warn"},
		manifests.NetworkPolicy: {"{components: {network-policy: true}, networkPolicy: {controlPlane: [10.0.0.0/28, 'fd00::/64']}}", "--control-plane=10.0.0.0/28,fd00::/64"},
		manifests.ProtectData:   {"components: {protect-data: true}", ""},
		"some modes":            {"modes: {owner: warn, release: off}", "--mode=owner=warn,release=off"},
		"nothing enforced":      {"modes: {lock: warn, poison: warn, owner: warn, release: off, protect: warn}", "--mode=warn,release=off"},
		"own certificate":       {"caBundle: " + string(must.Value(json.Marshal(string(authority)))), "--ca-bundle=" + writeFile(t, "ca.crt", string(authority))},
		"configuration":         {"config:\n  " + strings.ReplaceAll(config, "\n", "\n  "), "--config=" + writeFile(t, "config.yaml", config)},
		"image": {
			"{image: {repository: 'example.com:5000/guard', tag: v1, digest: '" + digest + "'}, imagePullSecrets: [{name: mirror}], components: {drift-watcher: true}}",
			"--image=example.com:5000/guard:v1@" + digest + " --image-pull-secret=mirror --component=drift-watcher",
		},
		"together": {
			"components: {drift-watcher: true, host-network: true, monitoring: true, no-protect-data: true, no-release-rule: true, notify: true, oncall: true, owner-all-kinds: true, warn: true}",
			"--mode=warn --component=notify,owner-all-kinds,oncall,no-release-rule,no-protect-data,monitoring,host-network,drift-watcher",
		},
	}
	for _, component := range manifests.Components() {
		if _, isSpecial := cases[component]; !isSpecial {
			cases[component] = installation{"components: {" + component + ": true}", "--component=" + component}
		}
	}
	delete(cases, manifests.ProtectData) // It only states the default, so the plugin leaves it out.
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The chart of a clone has this version, whatever the plugin has.
			export := append([]string{"install", "--export", "--image=" + manifests.Image(manifests.Repository, "v0.0.0-dev")}, strings.Fields(c.flags)...)
			want := printedObjects(t, "kubectl-fluxguard", export...)
			for _, helm := range []string{"helm", "helm3"} {
				if got := printedObjects(t, helm, templateArgs(t, c.values)...); !reflect.DeepEqual(want, got) || len(want) < 20 {
					t.Errorf("%s differs from the %d exported objects (-export +chart):\n%s", helm, len(want), diff.Diff(want, got))
				}
			}
		})
	}
}

func TestChartValues(t *testing.T) {
	t.Parallel()
	render := func(values string) outcome {
		t.Helper()
		return offline(t, "helm", templateArgs(t, values)...)
	}
	var defaults struct{ Components map[string]json.RawMessage }
	must.Succeed(t, yaml.Unmarshal(must.Value(os.ReadFile(chart+"/values.yaml")), &defaults))
	if got := slices.Sorted(maps.Keys(defaults.Components)); !slices.Equal(got, manifests.Components()) {
		t.Errorf("values.yaml has the components %v, want %v", got, manifests.Components())
	}

	render(`
components: {drift-watcher: true, monitoring: true, network-policy: true, protect-data: true}
image: {pullPolicy: Always}
createNamespace: false
replicas: 3
resources: {limits: {memory: 2Gi}}
driftWatcher: {resources: {requests: {cpu: 7m}}}
nodeSelector: {pool: system}
tolerations: [{key: critical, operator: Exists}]
affinity: {nodeAffinity: {}}
podLabels: {team: platform, app.kubernetes.io/name: other}
podAnnotations: {note: here}
priorityClassName: urgent
topologySpreadConstraints: [{topologyKey: zone}]
extraArgs: [--profiling]
monitoring: {labels: {release: metrics}}
networkPolicy: {controlPlane: [10.0.0.0/28], metricsFrom: [{podSelector: {matchLabels: {app: scraper}}}]}
`).expect(t, 0, `imagePullPolicy: Always`, `replicas: 3`, `limits:\n +memory: 2Gi\n +requests:\n +cpu: 50m`, `cpu: 7m\n +memory: 256Mi`,
		`(?s)(kubernetes.io/os: linux\n +pool: system.*){2}`, `key: critical`, `nodeAffinity`, `team: platform`, `note: here`, `priorityClassName: urgent`,
		`topologyKey: zone`, `--protect-data=true\n +- --profiling`, `(?s)(release: metrics.*){2}`, `app: scraper`,
	).lacks(t, `^kind: Namespace$|name: other|topologyKey: kubernetes.io/hostname|release: kube-prometheus-stack`)

	for values, cause := range map[string]string{
		"replica: 3":                                             `'replica' not allowed`,
		"components: {tea: true}":                                `'tea' not allowed`,
		"components: {notify: 'false'}":                          `/components/notify`,
		"modes: {owner: loud}":                                   `/modes/owner`,
		"image: {repository: 'guard:v1'}":                        `/image/repository`,
		"components: {network-policy: true}":                     `needs networkPolicy.controlPlane`,
		"components: {network-policy: true, host-network: true}": `cannot select Pods on the nodes' network`,
		"{components: {cert-manager: true}, caBundle: '-----BEGIN CERTIFICATE-----'}": `not for one from cert-manager`,
	} {
		render(values).expect(t, 1, cause)
	}
}
