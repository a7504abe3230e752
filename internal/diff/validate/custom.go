package validate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdvalidation "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	schemavalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/fluxguard/fluxguard/internal/diff/render"
)

type schemaKey struct {
	crd     *unstructured.Unstructured
	version string
}

// customSchema is one version of a CRD, compiled.
type customSchema struct {
	structural *structuralschema.Structural
	values     schemavalidation.SchemaValidator
	// rules is nil without any x-kubernetes-validations.
	rules *cel.Validator
}

// checkCustom takes the CRD that the repository has, if any. That outranks the built-in copy of Flux's.
func (v *Validator) checkCustom(ctx context.Context, object, old, crd *unstructured.Unstructured) (problems []Problem, hasSchema bool) {
	kind := object.GroupVersionKind()
	if crd != nil {
		if served := ServedVersions(crd); len(served) > 0 && !slices.Contains(served, kind.Version) {
			return []Problem{{Cause: UnknownAPI, Detail: fmt.Sprintf("its CRD serves %s, and not %s", strings.Join(served, " and "), kind.Version)}}, true
		}
	} else if crd = v.builtInCRD(kind.GroupKind()); crd == nil {
		return nil, false
	}
	schema, err := v.schemaOf(crd, kind.Version)
	if err != nil {
		return nil, false // A CRD that the change breaks gets a finding of its own.
	}

	problems = unknownFields(schema.prepare(object))
	errs := append(schemavalidation.ValidateCustomResource(nil, object.Object, schema.values), listtype.ValidateListSetsAndMaps(nil, schema.structural, object.Object)...)
	// A rule may take the types of its fields for granted.
	if len(errs) == 0 && schema.rules != nil {
		var stored any
		if old != nil {
			schema.prepare(old)
			stored = old.Object
		}
		errs, _ = schema.rules.Validate(ctx, nil, schema.structural, object.Object, stored, celconfig.RuntimeCELCostBudget)
	}
	return append(problems, problemsOf(errs)...), true
}

// prepare prunes an object and sets its defaults, as the API server does before it validates. It returns the paths that were pruned.
func (s *customSchema) prepare(object *unstructured.Unstructured) []string {
	unknown := pruning.PruneWithOptions(object.Object, s.structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, s.structural)
	defaulting.Default(object.Object, s.structural)
	delete(object.Object, "status")
	return unknown
}

// ServedVersions returns the names of the versions that a CRD serves.
func ServedVersions(crd *unstructured.Unstructured) (names []string) {
	for _, version := range render.CRDVersions(crd) {
		if version["served"] == true {
			names = append(names, fmt.Sprint(version["name"]))
		}
	}
	return names
}

func (v *Validator) schemaOf(crd *unstructured.Unstructured, version string) (*customSchema, error) {
	return v.schemas.Get(schemaKey{crd, version}, func() (*customSchema, error) { return compile(crd, version) })
}

func compile(crd *unstructured.Unstructured, name string) (compiled *customSchema, err error) {
	var version apiextensionsv1.CustomResourceDefinitionVersion
	for _, fields := range render.CRDVersions(crd) {
		if fields["name"] == name {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &version)
		}
	}
	if err != nil || version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
		return nil, fmt.Errorf("%s has no schema for %s", crd.GetName(), name)
	}
	var properties apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(version.Schema.OpenAPIV3Schema, &properties, nil); err != nil {
		return nil, err
	}
	compiled = &customSchema{}
	if compiled.structural, err = structuralschema.NewStructural(&properties); err != nil {
		return nil, err
	}
	compiled.rules = cel.NewValidator(compiled.structural, true, celconfig.PerCallLimit)
	compiled.values, _, err = schemavalidation.NewSchemaValidator(&properties)
	return compiled, err
}

// definition checks a CRD itself.
func (r *rules) definition(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) {
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd)
	var converted apiextensions.CustomResourceDefinition
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(crd, &converted, nil); err != nil {
		r.refuse(field.NewPath("spec"), true, err.Error())
		return
	}
	for _, err := range crdvalidation.ValidateCustomResourceDefinition(ctx, &converted) {
		// The API server fills in the status, and drops a namespace.
		if !strings.HasPrefix(err.Field, "status.") && err.Field != "metadata.namespace" {
			r.add(err)
		}
	}
}
