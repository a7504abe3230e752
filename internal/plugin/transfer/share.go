package transfer

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Share lets several managers write an object, and wakes one that was refused.
// It also ends a transfer, which would override the sharing.
func Share(ctx context.Context, c *verb.Cluster, obj *unstructured.Unstructured) (*verb.Result, error) {
	result, err := end(ctx, c, obj, "shared", func(obj *unstructured.Unstructured) { objmeta.SetLabel(obj, v1alpha1.SharedLabel, "true") })
	if result == nil || !c.Writes() {
		return result, err
	}
	c.WakeRefused(ctx, result, objmeta.IDOf(obj))
	return result, err
}

// Unshare gives an object one owner again.
func Unshare(ctx context.Context, c *verb.Cluster, obj *unstructured.Unstructured) (*verb.Result, error) {
	written, err := c.Write(ctx, obj, func(obj *unstructured.Unstructured) error {
		objmeta.SetLabel(obj, v1alpha1.SharedLabel, "")
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &verb.Result{Object: written, Action: "is no longer shared"}, nil
}
