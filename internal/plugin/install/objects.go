package install

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Describe returns Kind/namespace/name.
func Describe(object *unstructured.Unstructured) string { return objmeta.IDOf(object).String() }

func contains(objects []*unstructured.Unstructured, object *unstructured.Unstructured) bool {
	return slices.ContainsFunc(objects, func(other *unstructured.Unstructured) bool { return Describe(other) == Describe(object) })
}

// stub returns an object in fluxguard's namespace that has nothing but its name.
func stub(apiVersion, kind, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(apiVersion)
	object.SetKind(kind)
	object.SetNamespace(manifests.Namespace)
	object.SetName(name)
	return object
}

// everyObject returns what the base and any of the components install.
func everyObject() ([]*unstructured.Unstructured, error) {
	objects, err := manifests.Build(manifests.Options{Components: manifests.Components()})
	return append(objects, configMap(nil)), err
}

// present returns the live state of those objects that exist.
func (c *Cluster) present(ctx context.Context, objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	var found []*unstructured.Unstructured
	var failure error
	parallel.InOrder(c.Client.InFlight(), objects, func(object *unstructured.Unstructured, awaitTurn func()) {
		live := &unstructured.Unstructured{}
		live.SetGroupVersionKind(object.GroupVersionKind())
		err := c.client.Get(ctx, client.ObjectKeyFromObject(object), live)
		if awaitTurn(); err == nil {
			found = append(found, live)
		} else if !absent(err) && failure == nil {
			failure = fmt.Errorf("reading %s: %w", Describe(object), err)
		}
	})
	if failure != nil {
		return nil, failure
	}
	return found, nil
}

// listOwn returns the objects of one of fluxguard's kinds. There are none if its CRD is not installed.
func (c *Cluster) listOwn(ctx context.Context, kind string) (found unstructured.UnstructuredList, err error) {
	found.SetGroupVersionKind(v1alpha1.GroupVersion().WithKind(kind + "List"))
	if err := c.client.List(ctx, &found); !absent(err) {
		return found, err
	}
	return found, nil
}

// absent reports whether an error says that an object, or its whole kind, does not exist.
func absent(err error) bool {
	return apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
}

func (c *Cluster) delete(ctx context.Context, object *unstructured.Unstructured, opts ...client.DeleteOption) error {
	opts = append([]client.DeleteOption{client.PropagationPolicy(metav1.DeletePropagationBackground)}, opts...)
	if err := c.client.Delete(ctx, object, opts...); err != nil && !absent(err) {
		return fmt.Errorf("deleting %s: %w", Describe(object), err)
	}
	return nil
}
