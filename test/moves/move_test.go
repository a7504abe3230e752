package moves_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// home is the namespace of the Kustomizations.
const home = "default"

const contents = `---
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %[1]s, name: settings}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %[1]s, name: data},
 spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
`

func settings(namespace string) objmeta.ID {
	return objmeta.ID{Kind: "ConfigMap", Namespace: namespace, Name: "settings"}
}

// move is a repository with a Kustomization for each side. An old side has a Namespace of its own name.
type move struct {
	*sandbox.Sandbox
	t    *testing.T
	flux *fluxsim.Controller
	name string
	// git has the manifests by side, and uids the objects that must survive.
	git  map[string]string
	uids map[objmeta.ID]types.UID
}

func newMove(t *testing.T, s *sandbox.Sandbox, flux *fluxsim.Controller, name string) *move {
	m := &move{s, t, flux, name, map[string]string{"new": ""}, map[objmeta.ID]types.UID{}}
	must.Succeed(m.t, s.Apply(t.Context(), fluxsim.Kustomization(home, m.manager("new"), name)))
	must.Succeed(m.t, m.reconcile("new"))
	m.deploy("old")
	return m
}

func (m *move) manager(side string) string { return m.name + "-" + side }

func (m *move) deploy(side string) {
	name := m.manager(side)
	m.git[side] = fmt.Sprintf(contents, name)
	must.Succeed(m.t, m.Apply(m.t.Context(), fluxsim.Kustomization(home, name, m.name)))
	must.Succeed(m.t, m.reconcile(side))
	for _, id := range []objmeta.ID{objmeta.NamespaceID(name), settings(name), {Kind: "PersistentVolumeClaim", Namespace: name, Name: "data"}} {
		m.uids[id] = m.get(id).UID
	}
}

// commit moves everything from some sides to the new one.
func (m *move) commit(from ...string) {
	for _, side := range from {
		m.git["new"], m.git[side] = m.git["new"]+m.git[side], ""
	}
}

// reconcile ends the test if that has deleted anything.
func (m *move) reconcile(side string) error {
	m.t.Helper()
	err := m.flux.Reconcile(m.t.Context(), home, m.manager(side), m.git[side])
	for id, uid := range m.uids {
		if obj := m.get(id); obj.UID != uid || obj.DeletionTimestamp != nil {
			m.t.Fatalf("%s was deleted when %s reconciled with: %v", id, side, err)
		}
	}
	return err
}

func (m *move) refused(side, cause string) {
	m.t.Helper()
	if err := m.reconcile(side); err == nil || !strings.Contains(err.Error(), cause) {
		m.t.Fatalf("%s reconciled with %v, want %q", side, err, cause)
	}
}

// letsGo has the old side try to prune the contested Namespace. Two checks refuse that, and the API server quotes either.
func (m *move) letsGo() {
	m.t.Helper()
	m.refused("old", "cannot be pruned")
	if record := m.get(objmeta.NamespaceID(m.manager("old"))).Annotations; record[v1alpha1.LeftBehindByAnnotation] == "" {
		m.t.Fatalf("nothing records that the old owner has dropped the Namespace: %v", record)
	}
}

// settle lets Flux retry, with no command typed, until every side is Ready and the new one has everything.
func (m *move) settle() {
	m.t.Helper()
	const rounds = 4
	var errs []error
	for range rounds {
		errs = nil
		for _, side := range slices.Sorted(maps.Keys(m.git)) {
			errs = append(errs, m.reconcile(side))
		}
		if errors.Join(errs...) == nil {
			break
		}
	}
	must.Succeed(m.t, errors.Join(errs...))
	for _, id := range append(slices.Collect(maps.Keys(m.uids)), settings(m.manager("old"))) {
		if owner := m.get(id).Labels["kustomize.toolkit.fluxcd.io/name"]; owner != m.manager("new") {
			m.t.Errorf("%s belongs to %s", id, owner)
		}
	}
	m.awaitRecord(false)
	m.awaitNoOptOut()
}

func (m *move) awaitNoOptOut() {
	m.t.Helper()
	sandbox.Eventually(m.t, func() error {
		for id := range m.uids {
			if m.get(id).Labels[flux.PruneKey] != "" {
				return fmt.Errorf("%s still has an opt-out, so its new owner would never prune it", id)
			}
		}
		return nil
	})
}

func (m *move) awaitRecord(want bool) {
	m.t.Helper()
	sandbox.Eventually(m.t, func() error {
		if record, found := m.get(objmeta.NamespaceID(m.manager("old"))).Annotations[v1alpha1.ContestedByAnnotation]; found != want {
			return fmt.Errorf("the record of the contest is %q", record)
		}
		return nil
	})
}

// stopWebhook lets the leader give up its Lease, so that no test waits for that to run out.
func (m *move) stopWebhook() {
	for _, replica := range m.Replicas {
		must.Succeed(m.t, replica.Stop())
	}
}

func (m *move) startWebhook() {
	for _, replica := range m.Replicas {
		must.Succeed(m.t, replica.Start(m.t.Context()))
	}
}

func (m *move) get(id objmeta.ID) *metav1.PartialObjectMetadata {
	m.t.Helper()
	obj := &metav1.PartialObjectMetadata{}
	obj.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(id.Kind))
	must.Succeed(m.t, m.Client.Get(m.t.Context(), client.ObjectKey{Namespace: id.Namespace, Name: id.Name}, obj))
	return obj
}
