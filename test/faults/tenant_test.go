package faults_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

const kustomizationLabel = "kustomize.toolkit.fluxcd.io/name"

// tenant is a Namespace with the Deployments "locked" and "free", all applied by a Kustomization
// of the same name.
type tenant struct {
	*sandbox.Sandbox
	flux *fluxsim.Controller
	name string
}

func namespaceNamed(name string) string {
	return "---\n{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}\n"
}

func namespaceStub(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func (n *tenant) deployment(name string) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: n.name, Name: name}}
}

func (n *tenant) poisonImage() string { return "example.com/" + n.name + ":bad" }

// guard deploys the tenant, locks one Deployment and bans one image, and waits until all that is in force.
func (n *tenant) guard(t *testing.T) {
	t.Helper()
	manifests := namespaceNamed(n.name)
	for _, name := range []string{"locked", "free"} {
		manifests += fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: %s, name: %s}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "example.com/web:1"}]}
`, n.name, name)
	}
	must.Succeed(t, n.Apply(t.Context(), fluxsim.Kustomization("default", n.name, n.name)))
	must.Succeed(t, n.flux.Reconcile(t.Context(), "default", n.name, manifests))
	// A connection to a replica that has gone fails once.
	sandbox.Eventually(t, func() error {
		return n.Client.Patch(t.Context(), n.deployment("locked"), label(v1alpha1.LockedLabel, `"all"`))
	})
	n.ban(t, n.name, fmt.Sprintf("{image: %q}", n.poisonImage()), n.poisonImage())
	sandbox.Eventually(t, func() error {
		if n.get(t, n.deployment("locked")).GetLabels()[flux.SkipKey] == "" {
			return errors.New("the locked Deployment has no hold")
		}
		return nil
	})
}

// ban adds a PoisonImage, and waits until the API server does not admit an image.
func (n *tenant) ban(t *testing.T, name, spec, image string) {
	t.Helper()
	must.Succeed(t, n.Apply(t.Context(), fmt.Sprintf("{apiVersion: fluxguard.io/v1alpha1, kind: PoisonImage, metadata: {name: %s}, spec: %s}", name, spec)))
	sandbox.Eventually(t, func() error {
		if n.Client.Patch(t.Context(), n.deployment("free"), setImage(image), client.DryRunAll) == nil {
			return fmt.Errorf("%s is admitted", image)
		}
		return nil
	})
}

func (n *tenant) unlockByHand(t *testing.T) {
	t.Helper()
	sandbox.Eventually(t, func() error {
		return n.Client.Patch(t.Context(), n.deployment("locked"), label(v1alpha1.LockedLabel, "null"))
	})
}

func (n *tenant) awaitNoHold(t *testing.T) {
	t.Helper()
	sandbox.Eventually(t, func() error {
		obj := n.get(t, n.deployment("locked"))
		if left := obj.GetLabels()[flux.SkipKey] + obj.GetLabels()[v1alpha1.HeldLabel] + obj.GetAnnotations()[v1alpha1.HeldForAnnotation]; left != "" {
			return fmt.Errorf("a hold is left behind: %s", left)
		}
		return nil
	})
}

// leader returns the replica whose log shows that it holds the Lease.
func (n *tenant) leader(t *testing.T) (leader *sandbox.Replica) {
	t.Helper()
	sandbox.Eventually(t, func() error {
		var lease coordinationv1.Lease
		if err := n.Client.Get(t.Context(), client.ObjectKey{Namespace: match.Namespace, Name: match.Name}, &lease); err != nil {
			return err
		}
		for _, leader = range n.Replicas {
			if holder := lease.Spec.HolderIdentity; holder != nil && *holder != "" && strings.Contains(leader.Log(), *holder) {
				return nil
			}
		}
		return errors.New("no replica leads")
	})
	return leader
}

func (n *tenant) get(t *testing.T, obj client.Object) client.Object {
	t.Helper()
	must.Succeed(t, n.Client.Get(t.Context(), client.ObjectKeyFromObject(obj), obj))
	return obj
}

// label takes its value as JSON.
func label(key, value string) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%q:%s}}}`, key, value))
}

func setImage(image string) client.Patch {
	return client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":%q}]`, image))
}
