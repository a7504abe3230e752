package flux_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/test/must"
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
	applied   = ready + " {.status.lastAppliedRevision}"
	kept      = `{.metadata.labels.fluxguard\.io/kept}{.metadata.labels.kustomize\.toolkit\.fluxcd\.io/prune}`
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
	banned    []string
	// user, if set, is whom the plugin acts as.
	user string
}

// end explains a failure, and starts to remove what the scenario has made.
func (s *scene) end() {
	if s.t.Failed() {
		s.printLogs()
	}
	// Suspended, a manager goes at once, and leaves its objects to go with their namespaces.
	for _, kind := range []string{"ks", "hr"} {
		list := &unstructured.UnstructuredList{Object: s.stub(kind + "/all").Object}
		must.Succeed(s.t, s.sweeper.List(s.t.Context(), list, client.InNamespace(s.namespace)))
		for _, manager := range list.Items {
			must.Succeed(s.t, client.IgnoreNotFound(s.sweeper.Patch(s.t.Context(), &manager, mergePatch([]byte(`{"spec":{"suspend":true}}`)))))
		}
	}
	_ = s.sweep(s.t, s.namespace) // play waits for the rest
	for _, image := range s.banned {
		s.run("kubectl fluxguard poison remove " + image)
	}
}

func (s *scene) printLogs() {
	managers, _ := s.try("kubectl get kustomizations,helmreleases")
	s.t.Logf("managers in %s:\n%s", s.namespace, managers)
	for _, program := range []controller{kustomizeController, helmController, fluxOperator, "webhook"} {
		var lines []string
		for line := range strings.Lines(s.log(s.t, string(program))) {
			if strings.Contains(line, s.namespace) {
				lines = append(lines, line)
			}
		}
		s.t.Logf("log of %s:\n%s", program, strings.Join(lines[max(0, len(lines)-15):], ""))
	}
}

func (s *scene) needs(controllers ...controller) {
	for _, name := range controllers {
		if !s.has(name) {
			s.t.Skipf("there is no %s", name)
		}
	}
}

// expand puts in the namespace, and images that can run.
func (s *scene) expand(text string) string {
	text = regexp.MustCompile(`(\b|_)NS(\b|_)`).ReplaceAllString(text, "${1}"+s.namespace+"${2}")
	return regexp.MustCompile(`example\.com/[\w-]+/\w+:\w+`).ReplaceAllStringFunc(text, func(image string) string { return s.runnable(s.t, image) })
}

func (s *scene) apply(manifests string) {
	s.t.Helper()
	must.Succeed(s.t, s.Apply(s.t.Context(), s.expand(manifests)))
}

// try takes a command line without quoting, and further arguments as they are.
func (s *scene) try(line string, rest ...string) (string, error) {
	args := append(strings.Fields(s.expand(line)), rest...)
	if !strings.Contains(line, " -n ") {
		args = append(args, "--namespace="+s.namespace)
	}
	// The schedule is not on-call's to change.
	isSchedule := strings.Contains(line, " freeze add ") || strings.Contains(line, " freeze remove ")
	if s.user != "" && strings.HasPrefix(line, "kubectl fluxguard ") && !isSchedule {
		args = append(args, "--as="+s.user)
	}
	return s.Run(s.t, "", args[0], args[1:]...)
}

func (s *scene) run(line string, rest ...string) string {
	s.t.Helper()
	out, err := s.try(line, rest...)
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", line, err, out)
	}
	return out
}

// says runs a command that must succeed, and say some things.
func (s *scene) says(line string, sayings ...string) {
	s.t.Helper()
	out := s.run(line)
	for _, saying := range sayings {
		if !strings.Contains(out, s.expand(saying)) {
			s.t.Fatalf("%s does not say %q:\n%s", line, s.expand(saying), out)
		}
	}
}

// awaitSaying repeats a command until it says something.
func (s *scene) awaitSaying(line, saying string) {
	s.t.Helper()
	sandbox.Eventually(s.t, func() error {
		if out, _ := s.try(line); !strings.Contains(out, s.expand(saying)) {
			return fmt.Errorf("%s does not say %q:\n%s", line, s.expand(saying), out)
		}
		return nil
	})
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
		"ns":         {"v1", "Namespace"},
		"cm":         {"v1", "ConfigMap"},
		"pvc":        {"v1", "PersistentVolumeClaim"},
		"pv":         {"v1", "PersistentVolume"},
		"sts":        {"apps/v1", "StatefulSet"},
		"secret":     {"v1", "Secret"},
		"deploy":     {"apps/v1", "Deployment"},
		"ks":         {"kustomize.toolkit.fluxcd.io/v1", "Kustomization"},
		"hr":         {"helm.toolkit.fluxcd.io/v2", "HelmRelease"},
		"helmrepo":   {"source.toolkit.fluxcd.io/v1", "HelmRepository"},
		"oci":        {"source.toolkit.fluxcd.io/v1", "OCIRepository"},
		"git":        {"source.toolkit.fluxcd.io/v1", "GitRepository"},
		"imagerepo":  {"image.toolkit.fluxcd.io/v1", "ImageRepository"},
		"policy":     {"image.toolkit.fluxcd.io/v1", "ImagePolicy"},
		"automation": {"image.toolkit.fluxcd.io/v1", "ImageUpdateAutomation"},
		"crd":        {"apiextensions.k8s.io/v1", "CustomResourceDefinition"},
		"widget":     {s.namespace + ".example.com/v1", "Widget"},
		"pod":        {"v1", "Pod"},
		"ea":         {"source.toolkit.fluxcd.io/v1", "ExternalArtifact"},
		"ag":         {"source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator"},
		"rset":       {"fluxcd.controlplane.io/v1", "ResourceSet"},
		"poison":     {"fluxguard.io/v1alpha1", "PoisonImage"},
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
		must.Succeed(s.t, client.IgnoreNotFound(err))
		return absent
	}
	var value strings.Builder
	query := jsonpath.New(target).AllowMissingKeys(true)
	must.Succeed(s.t, query.Parse(path))
	must.Succeed(s.t, query.Execute(&value, obj.Object))
	return value.String()
}

func (s *scene) compare(target, path, want string, matches func(got, want string) bool) error {
	s.t.Helper()
	if got := s.get(target, path); !matches(got, s.expand(want)) {
		return fmt.Errorf("%s %s = %q, want %q; its labels, annotations and conditions: %s",
			target, path, got, s.expand(want), s.get(target, "{.metadata.labels} {.metadata.annotations} {.status.conditions}"))
	}
	return nil
}

func equal(got, want string) bool { return got == want }

func (s *scene) expect(target, path, want string) {
	s.t.Helper()
	must.Succeed(s.t, s.compare(target, path, want, equal))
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
	must.Succeed(s.t, s.Client.Patch(s.t.Context(), s.stub(target), mergePatch(patch), client.FieldOwner("flux")))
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
	s.banned = append(s.banned, image)
	s.awaitSaying("kubectl run probe --dry-run=server --image="+image, "poison image")
}

func mergePatch(patch []byte) client.Patch { return client.RawPatch(types.MergePatchType, patch) }
