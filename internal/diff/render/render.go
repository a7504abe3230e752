// Package render builds the objects that a Kustomization, a HelmRelease, a ResourceSet or a
// chart asks for, with the libraries that Flux and Helm use. It changes nothing
// on disk, and reaches a cluster only through a Lookup.
package render

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Output is a rendered set of objects.
type Output struct {
	Objects []*unstructured.Unstructured
	// Secrets are the values that came from Secrets and must not be printed.
	Secrets *redact.Values
	// Undefined are variables without a value or a default, at most one for each field. Since
	// Flux 2.9 they fail the build, unless StrictPostBuildSubstitutions is off.
	Undefined []string
	// ChartCRDs counts the objects at the end that are from a chart's crds/ directory.
	ChartCRDs int
	// Lookups are what a chart has asked the cluster for in vain. They are set even after an error.
	Lookups []string
	// LacksSchema is true if a chart's schema refers to another whose host cannot be reached. The values were then not validated.
	LacksSchema bool
}

// Lookup returns a ConfigMap or a Secret, or the API's NotFound error.
type Lookup func(ctx context.Context, kind, namespace, name string) (*unstructured.Unstructured, error)

// References returns the ConfigMaps and Secrets that a Kustomization takes
// variables from, or a HelmRelease values, in their order.
func References(manager *unstructured.Unstructured) []objmeta.ID { return references(manager, true) }

// RequiredReferences returns those of [References] that are not optional.
func RequiredReferences(manager *unstructured.Unstructured) []objmeta.ID {
	return references(manager, false)
}

func references(manager *unstructured.Unstructured, withOptional bool) []objmeta.ID {
	values, _, _ := unstructured.NestedSlice(manager.Object, "spec", "valuesFrom")
	variables, _, _ := unstructured.NestedSlice(manager.Object, "spec", "postBuild", "substituteFrom")
	var ids []objmeta.ID
	for _, reference := range append(values, variables...) {
		if fields, _ := reference.(map[string]any); withOptional || fields["optional"] != true {
			ids = append(ids, objmeta.ID{Kind: fmt.Sprint(fields["kind"]), Namespace: manager.GetNamespace(), Name: fmt.Sprint(fields["name"])})
		}
	}
	return ids
}

// lookupClient offers a Lookup to Flux's libraries, which take a whole client
// and call nothing but Get.
type lookupClient struct {
	client.Client
	lookup Lookup
}

func (c lookupClient) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	kind := "ConfigMap"
	if _, isSecret := into.(*corev1.Secret); isSecret {
		kind = "Secret"
	}
	object, err := c.lookup(ctx, kind, key.Namespace, key.Name)
	if err != nil {
		return err
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(asStored(object).Object, into); err != nil {
		return fmt.Errorf("%s %s: %w", kind, key, err)
	}
	return nil
}

// Spec reads the spec of an object into a struct that names the wanted fields.
func Spec[T any](object *unstructured.Unstructured) (spec T, err error) {
	if err := objmeta.Decode(object.Object["spec"], &spec); err != nil {
		return spec, fmt.Errorf("reading spec: %w", err)
	}
	return spec, nil
}
