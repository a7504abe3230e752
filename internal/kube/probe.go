package kube

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

type probeKey struct{}

// IsProbe reports whether a request's warnings are of no concern to the user.
func IsProbe(ctx context.Context) bool { return ctx.Value(probeKey{}) != nil }

// Enforces reports whether the lock or protection that a label stands for would
// be enforced on an object. It dry-runs a value that the webhook always refuses,
// which needs no further rights, and also finds warn mode and exempt Namespaces.
func (c *Client) Enforces(ctx context.Context, obj *unstructured.Unstructured, label string) (bool, error) {
	_, err := c.DryRun(context.WithValue(ctx, probeKey{}, true), obj, func(obj *unstructured.Unstructured) error {
		objmeta.SetLabel(obj, label, "probe")
		return nil
	})
	if _, refused := guard.DenialOf(err); refused {
		return true, nil
	}
	return false, err
}
