package validate

import (
	"embed"
	"io/fs"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/pkg/flux"
)

// crds has the CRDs of Flux and of fluxguard, without descriptions. `make generate` makes them from the Go types.
//
//go:embed crds/*.yaml
var crds embed.FS

// builtInCRD returns nil for a kind that is neither Flux's nor fluxguard's.
func (v *Validator) builtInCRD(kind schema.GroupKind) *unstructured.Unstructured {
	crd, _ := v.builtInCRDs.Get(kind, func() (*unstructured.Unstructured, error) {
		// A file is named GROUP_PLURAL.yaml.
		prefix := kind.Group + "_" + strings.TrimSuffix(strings.ToLower(kind.Kind), "y")
		entries, err := fs.ReadDir(crds, "crds")
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), prefix) {
				continue
			}
			content, _ := crds.ReadFile("crds/" + entry.Name()) // It was just listed.
			if found, _ := render.Decode(entry.Name(), content); len(found) == 1 && DefinedKind(found[0]) == kind {
				addOperatorKinds(found[0])
				return found[0], nil
			}
		}
		return nil, err
	})
	return crd
}

// addOperatorKinds lets an Alert or a Receiver name Flux Operator's kinds, as that operator does when it installs Flux.
func addOperatorKinds(crd *unstructured.Unstructured) {
	list := map[string]string{"Alert": "eventSources", "Receiver": "resources"}[DefinedKind(crd).Kind]
	versions, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	for _, version := range versions.([]any) {
		field, _, _ := unstructured.NestedFieldNoCopy(version.(map[string]any), "schema", "openAPIV3Schema", "properties", "spec", "properties", list, "items", "properties", "kind")
		if kind, found := field.(map[string]any); found {
			kind["enum"] = append(kind["enum"].([]any), flux.FluxInstance, flux.ResourceSet, "ResourceSetInputProvider")
		}
	}
}

// DefinedKind returns the kind that a CRD defines.
func DefinedKind(crd *unstructured.Unstructured) schema.GroupKind {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	return schema.GroupKind{Group: group, Kind: kind}
}

// NeedsCRD reports whether a kind has no schema unless its CRD is found.
func (v *Validator) NeedsCRD(kind schema.GroupKind) bool {
	return !isBuiltIn(kind.Group) && v.builtInCRD(kind) == nil
}

// IsNamespaced reports whether an object's kind is known to have namespaces. crd may be nil.
func (v *Validator) IsNamespaced(object, crd *unstructured.Unstructured) bool {
	kind := object.GroupVersionKind().GroupKind()
	if crd == nil && isBuiltIn(kind.Group) {
		typeMeta := yaml.TypeMeta{APIVersion: object.GetAPIVersion(), Kind: kind.Kind}
		isNamespaced, isKnown := openapi.IsNamespaceScoped(typeMeta)
		return isKnown && isNamespaced
	}
	if crd == nil {
		crd = v.builtInCRD(kind)
	}
	if crd == nil {
		return false
	}
	scope, _, _ := unstructured.NestedString(crd.Object, "spec", "scope")
	return scope == "Namespaced"
}

// Prepare compiles the schema that nearly every change needs, which also sets up CEL.
func (v *Validator) Prepare() {
	_, _ = v.schemaOf(v.builtInCRD(helmv2.GroupVersion.WithKind(helmv2.HelmReleaseKind).GroupKind()), helmv2.GroupVersion.Version) // It is sound.
}
