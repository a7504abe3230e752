package live

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// DryRunApply returns what an object would be after a field manager's forced apply.
func (c *Cluster) DryRunApply(ctx context.Context, kind *meta.RESTMapping, object *unstructured.Unstructured, fieldManager string) (*unstructured.Unstructured, error) {
	options := metav1.ApplyOptions{FieldManager: fieldManager, Force: true, DryRun: []string{metav1.DryRunAll}}
	result, err := c.client.Dynamic.Resource(kind.Resource).Namespace(object.GetNamespace()).Apply(ctx, object.GetName(), object, options)
	if err == nil || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return result, err
	}
	if redact.IsSecret(object) {
		// The server's account of a malformed Secret may quote it.
		return nil, fmt.Errorf("the API server rejects the Secret (%s)", cmp.Or(apierrors.ReasonForError(err), "no reason given"))
	}
	return nil, err
}

// DryRunTouch returns what an object would be after a write that changes nothing: what mutating webhooks make of it.
func (c *Cluster) DryRunTouch(ctx context.Context, kind *meta.RESTMapping, id objmeta.ID) (*unstructured.Unstructured, error) {
	options := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}
	return c.client.Dynamic.Resource(kind.Resource).Namespace(id.Namespace).Patch(ctx, id.Name, types.MergePatchType, []byte("{}"), options)
}

// DryRunDelete returns the error that deleting an object would give.
func (c *Cluster) DryRunDelete(ctx context.Context, kind *meta.RESTMapping, id objmeta.ID) error {
	return c.client.Dynamic.Resource(kind.Resource).Namespace(id.Namespace).Delete(ctx, id.Name, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
}
