package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Edit changes a copy of an object. It may be called again with a newer one.
type Edit func(*unstructured.Unstructured) error

// Mutate applies an edit as one patch, and returns the result. If the object has changed since it was read,
// Mutate reads it again and repeats the edit. An edit that changes nothing sends nothing.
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
			if obj, err = resource.Get(WithoutSnapshot(ctx), name, metav1.GetOptions{}); err != nil {
				return err
			}
		}
		isFirst := !stale
		stale = true
		edited, err := changedBy(obj, edit)
		if edited == nil {
			return err
		}
		if c.isFar && isFirst {
			if patch, err := patchDespiteStatus(obj, edited); err == nil && patch != nil {
				// The API server calls a failed test invalid. If the edit itself is, the next attempt says why.
				if obj, err = resource.Patch(ctx, name, types.JSONPatchType, patch, options); apierrors.IsInvalid(err) {
					return apierrors.NewConflict(schema.GroupResource{}, name, err)
				}
				return err
			}
		}
		patch, err := mergePatch(obj, edited)
		if err == nil {
			obj, err = resource.Patch(ctx, name, types.MergePatchType, patch, options)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return obj, nil
}

// mergePatch returns the patch from an object to an edited copy, with the object's resourceVersion.
func mergePatch(obj, edited *unstructured.Unstructured) ([]byte, error) {
	// No edit changes the status, and a manager's inventory would be most of what there is to compare.
	before := &unstructured.Unstructured{Object: maps.Clone(obj.Object)}
	delete(before.Object, "status")
	delete(edited.Object, "status")
	return client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}).Data(edited)
}

// changedBy returns an edited copy of an object, or nil if the edit changes nothing.
func changedBy(obj *unstructured.Unstructured, edit Edit) (*unstructured.Unstructured, error) {
	edited := obj.DeepCopy()
	if err := edit(edited); err != nil || reflect.DeepEqual(obj.Object, edited.Object) {
		return nil, err
	}
	return edited, nil
}

// RemoveAnnotation removes an annotation that an object was seen to have, whatever has become of the object since. It returns the result.
func (c *Client) RemoveAnnotation(ctx context.Context, obj *unstructured.Unstructured, key string) (*unstructured.Unstructured, error) {
	resource, err := c.Resource(obj.GroupVersionKind().GroupKind(), obj.GetNamespace())
	if _, has := obj.GetAnnotations()[key]; !has || err != nil {
		return obj, err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:null}}}`, key)
	return resource.Patch(ctx, obj.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: v1alpha1.FieldManager})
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
