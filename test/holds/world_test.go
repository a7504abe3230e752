package holds_test

import (
	"fmt"
	"time"

	"github.com/fluxcd/pkg/apis/meta"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// world is a Kustomization that applies a HelmRelease, which applies two ConfigMaps.
type world struct {
	*sandbox.Sandbox
	t   *rapid.T
	now time.Time

	release, one, two *unstructured.Unstructured
	suspended         bool
	atFirst           string
}

func newWorld(t *rapid.T, s *sandbox.Sandbox, name string, suspended bool) *world {
	w := &world{Sandbox: s, t: t, now: time.Now().Truncate(time.Second), suspended: suspended}
	create := func(fieldManager, format string, args ...any) *unstructured.Unstructured {
		obj := object.Parse(fmt.Sprintf(format, args...)).Unstructured
		must.Succeed(w.t, s.Client.Create(t.Context(), obj, client.FieldOwner(fieldManager)))
		return obj
	}
	create("flux", "%s", fluxsim.Kustomization("default", name, "fleet"))
	w.release = create(fluxsim.FieldManager, `{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease,
  metadata: {namespace: default, name: %s, labels: {kustomize.toolkit.fluxcd.io/name: %[1]s, kustomize.toolkit.fluxcd.io/namespace: default}},
  spec: {interval: 1h, suspend: %t, chartRef: {kind: OCIRepository, name: pay}}}`, name, suspended)
	const released = `{apiVersion: v1, kind: ConfigMap,
  metadata: {namespace: default, name: %s-%s, labels: {helm.toolkit.fluxcd.io/name: %[1]s, helm.toolkit.fluxcd.io/namespace: default}}}`
	w.one, w.two = create("helm-controller", released, name, "one"), create("helm-controller", released, name, "two")
	w.atFirst = w.describe()
	return w
}

func (w *world) objects() []*unstructured.Unstructured {
	return []*unstructured.Unstructured{w.one, w.two, w.release}
}

func (w *world) targets() (ids []objmeta.ID) {
	for _, obj := range w.objects() {
		ids = append(ids, objmeta.IDOf(obj))
	}
	return ids
}

// refresh reads the objects again, and reports whether the release is suspended.
func (w *world) refresh() bool {
	for _, obj := range w.objects() {
		must.Succeed(w.t, w.Client.Get(w.t.Context(), client.ObjectKeyFromObject(obj), obj))
	}
	suspended, _, _ := unstructured.NestedBool(w.release.Object, "spec", "suspend")
	return suspended
}

// describe leaves out the one trace that an unlock leaves: its request to reconcile.
func (w *world) describe() (description string) {
	w.refresh()
	for _, obj := range w.objects() {
		objmeta.SetAnnotation(obj, meta.ReconcileRequestAnnotation, "")
		description += fmt.Sprintln(obj.GetLabels(), obj.GetAnnotations(), obj.Object["spec"])
	}
	return description
}

func (w *world) expectPersonsSuspension(t *rapid.T) {
	if w.suspended && !w.refresh() {
		t.Fatalf("resumed what a person had suspended:\n%s", w.describe())
	}
}

func (w *world) expectHoldsToMatchLocks(t *rapid.T) {
	w.now = w.now.Add(hold.PendingFor)
	w.runController(t, unlimited)
	suspended := w.refresh()
	var anyLock bool
	for _, obj := range w.objects() {
		lock := guard.ReadLock(obj, owners.BuiltinTools())
		switches := hold.HeldFor(w.release, hold.ForLock(objmeta.IDOf(obj)))
		skip, pause := switches.Has(flux.Skip), switches.Has(flux.Pause)
		if anyLock = anyLock || lock != nil; skip != (lock != nil) || pause != (lock != nil) || lock != nil && !lock.Active(w.now) {
			t.Fatalf("the hold for %s does not match its lock:\n%s", obj.GetName(), w.describe())
		}
	}
	if suspended != (anyLock || w.suspended) || (w.release.GetLabels()[flux.SkipKey] == "disabled") != anyLock {
		t.Fatalf("Flux's switches do not match the locks:\n%s", w.describe())
	}
}

func (w *world) expectAsAtFirst(t *rapid.T) {
	if now := w.describe(); now != w.atFirst {
		t.Fatalf("without locks it is\n%sand it was\n%s", now, w.atFirst)
	}
}
