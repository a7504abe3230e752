package fluxsim

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const (
	group       = "kustomize.toolkit.fluxcd.io"
	finalizer   = "finalizers.fluxcd.io"
	requestedAt = "reconcile.fluxcd.io/requestedAt"

	ready       = "Ready"
	reconciling = "Reconciling"
)

// kustomization has the fields that a reconciliation reads and writes.
type kustomization struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Suspend            bool              `json:"suspend"`
		Prune              bool              `json:"prune"`
		Force              bool              `json:"force"`
		DeletionPolicy     string            `json:"deletionPolicy"`
		ServiceAccountName string            `json:"serviceAccountName"`
		CommonMetadata     metav1.ObjectMeta `json:"commonMetadata"`
	} `json:"spec"`
	Status status `json:"status"`
}

type status struct {
	ObservedGeneration     int64              `json:"observedGeneration,omitempty"`
	Conditions             []metav1.Condition `json:"conditions,omitempty"`
	LastAppliedRevision    string             `json:"lastAppliedRevision,omitempty"`
	LastAttemptedRevision  string             `json:"lastAttemptedRevision,omitempty"`
	LastHandledReconcileAt string             `json:"lastHandledReconcileAt,omitempty"`
	Inventory              *inventory         `json:"inventory,omitempty"`
	History                fluxmeta.History   `json:"history,omitempty"`
}

type inventory struct {
	Entries []entry `json:"entries"`
}

type entry struct {
	ID      string `json:"id"`
	Version string `json:"v"`
}

// without returns the entries that others does not list.
func (i *inventory) without(others []entry) []entry {
	if i == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(i.Entries), func(e entry) bool {
		return slices.ContainsFunc(others, func(other entry) bool { return other.ID == e.ID })
	})
}

func (k *kustomization) prunesOnDeletion() bool {
	if k.Spec.Suspend || k.Status.Inventory == nil {
		return false
	}
	if policy := k.Spec.DeletionPolicy; policy != "" && policy != "MirrorPrune" {
		return policy != "Orphan"
	}
	return k.Spec.Prune
}

func (k *kustomization) markReady(revision string) {
	k.setCondition(ready, metav1.ConditionTrue, "ReconciliationSucceeded", "Applied revision: "+revision)
	meta.RemoveStatusCondition(&k.Status.Conditions, reconciling)
	k.Status.LastAppliedRevision = revision
	k.Status.ObservedGeneration = k.Generation
}

// record adds an attempt to the history, which has one entry for each distinct build and outcome.
func (k *kustomization) record(revision string) {
	outcome := meta.FindStatusCondition(k.Status.Conditions, ready).Reason
	k.Status.History.Upsert(strings.TrimPrefix(revision, "main@"), time.Now(), time.Second, outcome, map[string]string{"revision": revision})
}

// markFailed leaves status.observedGeneration behind, as the controller does.
func (k *kustomization) markFailed(reason string, err error) {
	k.setCondition(ready, metav1.ConditionFalse, reason, err.Error())
	k.setCondition(reconciling, metav1.ConditionTrue, "ProgressingWithRetry", "Detecting drift")
}

func (k *kustomization) setCondition(kind string, value metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(&k.Status.Conditions, metav1.Condition{
		Type: kind, Status: value, Reason: reason, Message: message, ObservedGeneration: k.Generation,
	})
}

func stub(namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(group + "/v1")
	object.SetKind("Kustomization")
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

func (c *Controller) get(ctx context.Context, namespace, name string) (*kustomization, error) {
	object := stub(namespace, name)
	if err := c.client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
		return nil, err
	}
	var k kustomization
	return &k, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &k)
}

func (c *Controller) writeStatus(ctx context.Context, k *kustomization) error {
	patch, err := json.Marshal(map[string]status{"status": k.Status})
	if err != nil {
		return err
	}
	return c.client.Status().Patch(ctx, stub(k.Namespace, k.Name), client.RawPatch(types.MergePatchType, patch))
}

func (c *Controller) addFinalizer(ctx context.Context, k *kustomization) error {
	return c.patchFinalizers(ctx, k, controllerutil.AddFinalizer)
}

func (c *Controller) removeFinalizer(ctx context.Context, k *kustomization) error {
	return c.patchFinalizers(ctx, k, controllerutil.RemoveFinalizer)
}

func (c *Controller) patchFinalizers(ctx context.Context, k *kustomization, change func(client.Object, string) bool) error {
	object := stub(k.Namespace, k.Name)
	object.SetFinalizers(k.Finalizers)
	patch := client.MergeFrom(object.DeepCopy())
	if !change(object, finalizer) {
		return nil
	}
	return c.client.Patch(ctx, object, patch)
}
