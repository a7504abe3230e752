package kube

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
)

type probeKey struct{}

// IsProbe reports whether a request's warnings are of no concern to the user.
func IsProbe(ctx context.Context) bool { return ctx.Value(probeKey{}) != nil }

// EnforcesLocks reports whether a lock on an object would be enforced. It
// dry-runs a lock that the webhook always refuses, which needs no rights beyond
// those of locking, and also finds warn mode and exempt Namespaces.
func (c *Client) EnforcesLocks(ctx context.Context, obj *unstructured.Unstructured) (bool, error) {
	_, err := c.DryRun(context.WithValue(ctx, probeKey{}, true), obj, func(obj *unstructured.Unstructured) error {
		SetLabel(obj, v1alpha1.LockedLabel, "probe")
		return nil
	})
	if err != nil && strings.Contains(err.Error(), v1alpha1.Group+`" denied the request`) {
		return true, nil
	}
	return false, err
}
