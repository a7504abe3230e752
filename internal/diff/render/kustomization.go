package render

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	ssautil "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"

	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
)

// KustomizationSpec is what is read of a Flux Kustomization, besides the fields
// that Flux's generator reads for itself.
type KustomizationSpec struct {
	Path           string
	Components     []string
	CommonMetadata kustomizev1.CommonMetadata
	PostBuild      *struct {
		SubstituteStrategy string
		Substitute         map[string]string
	}
}

// Variables are the values of a Kustomization's postBuild.
type Variables struct {
	Values map[string]string
	// Secrets has those values that came from a Secret.
	Secrets *redact.Values
	// Unknown says what becomes of a variable that has no value.
	Unknown Unknown
}

// Unknown is a way to treat a variable that has no value.
type Unknown int

const (
	// AsFlux writes its default, or else nothing.
	AsFlux Unknown = iota
	// KeepUnlessDefault is for when an optional source of variables is out of reach.
	KeepUnlessDefault
	// Keep leaves ${NAME} in place, with any default. It is for when a source that must exist is out of reach.
	Keep
)

// LoadVariables reads postBuild's inline variables and those it refers to.
func LoadVariables(ctx context.Context, kustomization *unstructured.Unstructured, lookup Lookup) (Variables, error) {
	variables := Variables{Secrets: &redact.Values{}}
	spec, err := Spec[KustomizationSpec](kustomization)
	if err != nil || spec.PostBuild == nil {
		return variables, err
	}
	ctx = fluxkustomize.ContextWithSecretVarsCollector(ctx, func(secrets map[string]string) {
		for _, value := range secrets {
			variables.Secrets.Add(value)
		}
	})
	if variables.Values, err = fluxkustomize.LoadVariables(ctx, lookupClient{lookup: lookup}, *kustomization); err != nil {
		return variables, err
	}
	maps.Copy(variables.Values, spec.PostBuild.Substitute)
	return variables, nil
}

// Kustomization builds what kustomize-controller would, short of decrypting and
// of adding its owner labels.
func (r *Renderer) Kustomization(ctx context.Context, kustomization *unstructured.Unstructured, checkout Checkout, variables Variables) (Output, error) {
	spec, err := Spec[KustomizationSpec](kustomization)
	if err != nil {
		return Output{}, err
	}
	output := Output{Secrets: &redact.Values{}}
	output.Secrets.Merge(variables.Secrets)
	if output.Objects, err = r.build(ctx, buildJob{checkout, forKustomize(kustomization)}); err != nil {
		return Output{}, withoutSecrets(err, output.Secrets)
	}
	if spec.PostBuild != nil {
		s := substitution{
			Variables: variables,
			always:    spec.PostBuild.SubstituteStrategy == "Always",
			derived:   output.Secrets,
			factory:   provider.NewDefaultDepProvider().GetResourceFactory(),
			reference: regexp.MustCompile(`\$\{#?([_[:alpha:]]\w*)(:?[-=])?`),
			undefined: sets.New[string](),
		}
		for i, object := range output.Objects {
			if output.Objects[i], err = s.apply(ctx, object); err != nil {
				return Output{}, withoutSecrets(fmt.Errorf("substituting in %s: %w", ssautil.FmtUnstructured(object), err), output.Secrets)
			}
		}
		output.Undefined = sets.List(s.undefined)
	}
	ssautil.SetCommonMetadata(output.Objects, spec.CommonMetadata.Labels, spec.CommonMetadata.Annotations)
	return output, nil
}

type substitution struct {
	Variables
	always bool
	// derived collects the values that a secret variable went into.
	derived *redact.Values
	// undefined collects the variables on which a strict substitution fails.
	undefined sets.Set[string]
	factory   *resource.Factory
	// reference matches a variable's name, and the operator of a default.
	reference *regexp.Regexp
}

func (s substitution) apply(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	encoded, err := json.Marshal(object.Object)
	if err != nil || !slices.Contains(encoded, '$') {
		return object, err
	}
	values := map[string]any{}
	for _, match := range s.reference.FindAllStringSubmatch(string(encoded), -1) {
		if value, known := s.Values[match[1]]; known {
			values[match[1]] = value
		}
	}
	if s.Unknown != AsFlux {
		encoded = s.escapeUnknown(encoded)
	}
	res, err := s.substitute(ctx, encoded, values, true)
	if failure := fmt.Sprint(err); strings.Contains(failure, "variable not set (strict mode)") {
		s.undefined.Insert(strings.Trim(failure[strings.LastIndex(failure, " ")+1:], `"`))
		res, err = s.substitute(ctx, encoded, values, false)
	}
	if err != nil || res == nil { // The object opted out.
		return object, err
	}
	substituted, err := toObject(res)
	if err == nil {
		s.taint(object.Object, substituted.Object)
	}
	return substituted, err
}

func (s substitution) substitute(ctx context.Context, object []byte, values map[string]any, isStrict bool) (*resource.Resource, error) {
	res, err := s.factory.FromBytes(object)
	if err != nil {
		return nil, err
	}
	// The variables go in as inline ones: otherwise the library reads every
	// ConfigMap and Secret again for each object.
	inline := unstructured.Unstructured{Object: map[string]any{
		"spec": map[string]any{"postBuild": map[string]any{"substitute": values}},
	}}
	return fluxkustomize.SubstituteVariables(ctx, nil, inline, res, fluxkustomize.SubstituteWithDryRun(true),
		fluxkustomize.SubstituteWithStrict(isStrict), fluxkustomize.SubstituteWithAlways(s.always || s.Unknown != AsFlux || len(s.Values) > 0))
}

// escapeUnknown doubles the $ of each unknown variable that is to be kept, which keeps its whole expression as written.
func (s substitution) escapeUnknown(encoded []byte) []byte {
	for _, at := range slices.Backward(s.reference.FindAllSubmatchIndex(encoded, -1)) {
		_, isKnown := s.Values[string(encoded[at[2]:at[3]])]
		isEscaped := at[0] > 0 && encoded[at[0]-1] == '$'
		takesDefault := at[4] >= 0 && s.Unknown == KeepUnlessDefault
		if !isKnown && !isEscaped && !takesDefault {
			encoded = slices.Insert(encoded, at[0], '$')
		}
	}
	return encoded
}

// taint finds the values that were made from a secret. Searching for the secret
// itself would miss short ones, and what ${NAME^^} or ${NAME:0:8} makes of it.
func (s substitution) taint(template, result any) {
	switch template := template.(type) {
	case map[string]any:
		fields, _ := result.(map[string]any)
		for key, value := range template {
			s.taint(value, fields[key])
		}
	case []any:
		items, _ := result.([]any)
		for i := range min(len(template), len(items)) {
			s.taint(template[i], items[i])
		}
	case string:
		for _, match := range s.reference.FindAllStringSubmatch(template, -1) {
			if s.Secrets.In(s.Values[match[1]]) {
				s.derived.Add(result)
			}
		}
	}
}

// ExplainUndefined says what follows from one of [Output.Undefined].
func ExplainUndefined(name string) string {
	return fmt.Sprintf("the variable %s has no value and is left empty, which fails the build since Flux 2.9", name)
}
