package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Edit changes a copy of an object. It may be called again with a newer one.
type Edit func(*unstructured.Unstructured) error

// Mutate applies an edit as one patch that is guarded by resourceVersion, and
// returns the result. An edit that changes nothing sends nothing.
func (c *Client) Mutate(ctx context.Context, obj *unstructured.Unstructured, edit Edit) (*unstructured.Unstructured, error) {
	return c.MutateAs(ctx, obj, v1alpha1.FieldManager, edit)
}

// MutateAs is Mutate under another field manager.
func (c *Client) MutateAs(ctx context.Context, obj *unstructured.Unstructured, fieldManager string, edit Edit) (*unstructured.Unstructured, error) {
	return c.mutate(ctx, obj, false, edit, metav1.PatchOptions{FieldManager: fieldManager})
}

// DryRun is Mutate as a server-side dry-run.
func (c *Client) DryRun(ctx context.Context, obj *unstructured.Unstructured, edit Edit) (*unstructured.Unstructured, error) {
	return c.mutate(ctx, obj, false, edit, metav1.PatchOptions{FieldManager: v1alpha1.FieldManager, DryRun: []string{metav1.DryRunAll}})
}

func (c *Client) mutate(ctx context.Context, obj *unstructured.Unstructured, stale bool, edit Edit, options metav1.PatchOptions) (*unstructured.Unstructured, error) {
	resource, err := c.Resource(obj.GroupVersionKind().GroupKind(), obj.GetNamespace())
	if err != nil {
		return nil, err
	}
	name := obj.GetName()
	// A workload in mid-rollout has its status rewritten many times a second.
	backoff := wait.Backoff{Steps: 20, Duration: 2 * time.Millisecond, Factor: 1.3, Jitter: 1}
	err = retry.OnError(backoff, apierrors.IsConflict, func() (err error) {
		if stale {
			if obj, err = resource.Get(ctx, name, metav1.GetOptions{}); err != nil {
				return err
			}
		}
		stale = true
		patch, err := patchFor(obj, edit)
		if err == nil && patch != nil {
			obj, err = resource.Patch(ctx, name, types.MergePatchType, patch, options)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return obj, nil
}

// changedFields returns the two sides of an edit, without the fields that it leaves alone. Both are empty if it changes nothing.
// Encoding a manager's inventory, or any object's managedFields, would take most of the time of a write.
func changedFields(obj *unstructured.Unstructured, edit Edit) (before, after map[string]any, err error) {
	edited := obj.DeepCopy()
	if err := edit(edited); err != nil {
		return nil, nil, err
	}
	before, after = withoutCommon(obj.Object, edited.Object)
	return before, after, nil
}

func withoutCommon(a, b map[string]any) (onlyA, onlyB map[string]any) {
	onlyA, onlyB = maps.Clone(a), maps.Clone(b)
	for key, inA := range a {
		inB, isInB := b[key]
		mapA, isMapA := inA.(map[string]any)
		mapB, isMapB := inB.(map[string]any)
		switch {
		case isInB && reflect.DeepEqual(inA, inB):
			delete(onlyA, key)
			delete(onlyB, key)
		case isMapA && isMapB:
			onlyA[key], onlyB[key] = withoutCommon(mapA, mapB)
		}
	}
	return onlyA, onlyB
}

// patchFor returns nil for an edit that changes nothing.
func patchFor(obj *unstructured.Unstructured, edit Edit) ([]byte, error) {
	oldFields, newFields, err := changedFields(obj, edit)
	if err != nil {
		return nil, err
	}
	before, err := json.Marshal(oldFields)
	if err != nil {
		return nil, err
	}
	after, err := json.Marshal(newFields)
	if err != nil || bytes.Equal(before, after) {
		return nil, err
	}
	patch, err := jsonpatch.CreateMergePatch(before, after)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergeMergePatches(patch, fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q}}`, obj.GetResourceVersion()))
}

// ShareLabel makes fluxguard a field manager of a label, beside its others.
func (c *Client) ShareLabel(ctx context.Context, obj *unstructured.Unstructured, key string) error {
	resource, err := c.Resource(obj.GroupVersionKind().GroupKind(), obj.GetNamespace())
	if err != nil {
		return err
	}
	share := &unstructured.Unstructured{}
	share.SetGroupVersionKind(obj.GroupVersionKind())
	share.SetName(obj.GetName())
	share.SetResourceVersion(obj.GetResourceVersion()) // or it could bring back a label that has just gone
	share.SetLabels(map[string]string{key: obj.GetLabels()[key]})
	_, err = resource.Apply(ctx, obj.GetName(), share, metav1.ApplyOptions{FieldManager: v1alpha1.FieldManager})
	return err
}

const (
	// ReconcileAnnotation makes a Flux controller reconcile when its value changes.
	ReconcileAnnotation = "reconcile.fluxcd.io/requestedAt"
	// ForceAnnotation makes helm-controller upgrade even if nothing has changed, where both have one value.
	ForceAnnotation = "reconcile.fluxcd.io/forceAt"
)

// RequestReconcile asks a manager to reconcile now. One that is gone, or is no
// object of Flux's, is left alone.
func (c *Client) RequestReconcile(ctx context.Context, manager objmeta.Ref) error {
	token := time.Now().Format(time.RFC3339Nano)
	return c.AnnotateManager(ctx, manager, map[string]string{ReconcileAnnotation: token})
}

// AnnotateManager sets annotations on a manager, and removes those with an empty value. One that is gone, or is no
// object of Flux's, is left alone.
func (c *Client) AnnotateManager(ctx context.Context, manager objmeta.Ref, annotations map[string]string) error {
	kind, known := flux.FindManagerKind(manager.Kind)
	if !known || kind.Kind == flux.Application {
		return nil
	}
	resource, err := c.Resource(kind.GroupKind, manager.Namespace)
	if err != nil {
		return ignoreAbsent(err)
	}
	values := map[string]*string{}
	for key, value := range annotations {
		if values[key] = nil; value != "" {
			values[key] = &value
		}
	}
	encoded, err := json.Marshal(values)
	if err == nil {
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":%s}}`, encoded)
		_, err = resource.Patch(ctx, manager.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: v1alpha1.FieldManager})
	}
	return ignoreAbsent(err)
}
