package flux_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/test/sandbox"
)

// JSONPaths of what the scenarios look at.
const (
	uid       = "{.metadata.uid}"
	identity  = "{.metadata.uid} {.metadata.deletionTimestamp}"
	image     = "{.spec.template.spec.containers[0].image}"
	suspended = "{.spec.suspend}"
	inventory = "{.status.inventory.entries[*].id}"
	ready     = `{.status.conditions[?(@.type=="Ready")].status}`
	message   = `{.status.conditions[?(@.type=="Ready")].message}`
	locked    = `{.metadata.labels.fluxguard\.io/locked}`
	held      = `{.metadata.labels.fluxguard\.io/held}{.metadata.labels.kustomize\.toolkit\.fluxcd\.io/reconcile}`
	contest   = `{.metadata.annotations.fluxguard\.io/contested-by}`
	appliedBy = `{.metadata.labels.kustomize\.toolkit\.fluxcd\.io/name}`

	// absent is the value of any path of an object that does not exist.
	absent = "(absent)"
)

// scene is one scenario's namespace. NS in its inputs stands for the name, and a target is
// KIND/NAME there, or KIND/NAMESPACE/NAME.
type scene struct {
	*cluster
	t         *testing.T
	namespace string
}

func (c *cluster) scene(t *testing.T, namespace string) *scene {
	s := &scene{c, t, namespace}
	s.apply(namespaceNamed("NS"))
	t.Cleanup(func() {
		if t.Failed() {
			s.printLogs()
		}
	})
	return s
}

func (s *scene) printLogs() {
	for name, log := range s.logs {
		var lines []string
		for line := range strings.Lines(log()) {
			if strings.Contains(line, `"namespace":"`+s.namespace+`"`) {
				lines = append(lines, line)
			}
		}
		s.t.Logf("log of %s:\n%s", name, strings.Join(lines[max(0, len(lines)-15):], ""))
	}
}

func (s *scene) needs(controllers ...controller) {
	for _, name := range controllers {
		if s.logs[name] == nil {
			s.t.Skipf("FLUX_BIN has no %s", name)
		}
	}
}

func (s *scene) expand(text string) string {
	return regexp.MustCompile(`\bNS(\b|_)`).ReplaceAllString(text, s.namespace+"$1")
}

func (s *scene) apply(manifests string) {
	s.t.Helper()
	must(s.t, s.Apply(s.t.Context(), s.expand(manifests)))
}

// try takes a command line without quoting, and further arguments as they are.
func (s *scene) try(line string, rest ...string) (string, error) {
	args := append(strings.Fields(s.expand(line)), rest...)
	if !strings.Contains(line, " -n ") {
		args = append(args, "--namespace="+s.namespace)
	}
	return s.Run(s.t, "", args[0], args[1:]...)
}

func (s *scene) run(line string, rest ...string) {
	s.t.Helper()
	if out, err := s.try(line, rest...); err != nil {
		s.t.Fatalf("%s: %v\n%s", line, err, out)
	}
}

// fails runs a command that must fail, and say something.
func (s *scene) fails(line, saying string) {
	s.t.Helper()
	if out, err := s.try(line); err == nil || !strings.Contains(out, s.expand(saying)) {
		s.t.Fatalf("%s: got %v, want a failure that says %q\n%s", line, err, saying, out)
	}
}

func (s *scene) stub(target string) *unstructured.Unstructured {
	parts := strings.Split(s.expand(target), "/")
	kind := map[string][2]string{
		"ns":       {"v1", "Namespace"},
		"cm":       {"v1", "ConfigMap"},
		"pvc":      {"v1", "PersistentVolumeClaim"},
		"secret":   {"v1", "Secret"},
		"deploy":   {"apps/v1", "Deployment"},
		"ks":       {"kustomize.toolkit.fluxcd.io/v1", "Kustomization"},
		"hr":       {"helm.toolkit.fluxcd.io/v2", "HelmRelease"},
		"helmrepo": {"source.toolkit.fluxcd.io/v1", "HelmRepository"},
		"ea":       {"source.toolkit.fluxcd.io/v1", "ExternalArtifact"},
		"ag":       {"source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator"},
		"rset":     {"fluxcd.controlplane.io/v1", "ResourceSet"},
		"poison":   {"fluxguard.io/v1alpha1", "PoisonImage"},
	}[parts[0]]
	obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": kind[0], "kind": kind[1]}}
	obj.SetName(parts[len(parts)-1])
	if obj.SetNamespace(s.namespace); len(parts) == 3 {
		obj.SetNamespace(parts[1])
	}
	return obj
}

func (s *scene) get(target, path string) string {
	s.t.Helper()
	obj := s.stub(target)
	if err := s.Client.Get(s.t.Context(), client.ObjectKeyFromObject(obj), obj); err != nil {
		must(s.t, client.IgnoreNotFound(err))
		return absent
	}
	var value strings.Builder
	query := jsonpath.New(target).AllowMissingKeys(true)
	must(s.t, query.Parse(path))
	must(s.t, query.Execute(&value, obj.Object))
	return value.String()
}

func (s *scene) compare(target, path, want string, matches func(got, want string) bool) error {
	s.t.Helper()
	if got := s.get(target, path); !matches(got, s.expand(want)) {
		return fmt.Errorf("%s %s = %q, want %q; its conditions: %s", target, path, got, s.expand(want), s.get(target, "{.status.conditions}"))
	}
	return nil
}

func equal(got, want string) bool { return got == want }

func (s *scene) expect(target, path, want string) {
	s.t.Helper()
	must(s.t, s.compare(target, path, want, equal))
}

func (s *scene) await(target, path, want string) {
	s.t.Helper()
	sandbox.Eventually(s.t, func() error { return s.compare(target, path, want, equal) })
}

func (s *scene) awaitPart(target, path, part string) {
	s.t.Helper()
	sandbox.Eventually(s.t, func() error { return s.compare(target, path, part, strings.Contains) })
}

func (s *scene) awaitChange(target, path, from string) {
	s.t.Helper()
	sandbox.Eventually(s.t, func() error {
		if s.get(target, path) == from {
			return fmt.Errorf("%s %s is still %q", target, path, from)
		}
		return nil
	})
}

// awaitReady waits until Flux is done with the object's current generation.
func (s *scene) awaitReady(target string) {
	s.t.Helper()
	const state = ready + ` {.status.conditions[?(@.type=="Ready")].observedGeneration}`
	s.await(target, state, "True "+s.get(target, "{.metadata.generation}"))
}

// reconcile has Flux make one more pass, and waits for its end.
func (s *scene) reconcile(target string) {
	s.t.Helper()
	token := time.Now().Format(time.RFC3339Nano)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"reconcile.fluxcd.io/requestedAt":%q}}}`, token)
	must(s.t, s.Client.Patch(s.t.Context(), s.stub(target), mergePatch(patch), client.FieldOwner("flux")))
	// fluxguard may ask too, later.
	sandbox.Eventually(s.t, func() error {
		return s.compare(target, "{.status.lastHandledReconcileAt}", token, func(got, want string) bool { return got >= want })
	})
}

// remember returns a check that the objects are still the same ones, and are not being deleted.
func (s *scene) remember(targets ...string) (survived func()) {
	s.t.Helper()
	uids := map[string]string{}
	for _, target := range targets {
		if uids[target] = s.get(target, uid); uids[target] == absent {
			s.t.Fatalf("%s does not exist", target)
		}
	}
	return func() {
		s.t.Helper()
		for _, target := range targets {
			s.expect(target, identity, uids[target]+" ")
		}
	}
}

// poison bans an image, and waits until the API server refuses it.
func (s *scene) poison(image, reason string) {
	s.t.Helper()
	s.run("kubectl fluxguard poison add "+image, "-m", reason)
	sandbox.Eventually(s.t, func() error {
		if out, _ := s.try("kubectl run probe --dry-run=server --image=" + image); !strings.Contains(out, "poison image") {
			return fmt.Errorf("%s is not refused: %s", image, out)
		}
		return nil
	})
}
