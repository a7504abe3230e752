package render

import (
	"context"
	"fmt"
	"maps"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	ssautil "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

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
	if output.Objects, err = r.build(ctx, buildJob{Checkout: checkout, Spec: forKustomize(kustomization)}); err != nil {
		return Output{}, withoutSecrets(err, output.Secrets)
	}
	// Flux substitutes nothing at all in a Kustomization that has no variables.
	if spec.PostBuild != nil && (spec.PostBuild.SubstituteStrategy == "Always" || variables.Unknown != AsFlux || len(variables.Values) > 0) {
		s := newSubstitution(variables, output.Secrets)
		for _, object := range output.Objects {
			name := ssautil.FmtUnstructured(object)
			if err := s.apply(object); err != nil {
				return Output{}, withoutSecrets(fmt.Errorf("substituting in %s: %w", name, err), output.Secrets)
			}
		}
		output.Undefined = sets.List(s.undefined)
	}
	ssautil.SetCommonMetadata(output.Objects, spec.CommonMetadata.Labels, spec.CommonMetadata.Annotations)
	return output, nil
}

// ExplainUndefined says what follows from one of [Output.Undefined].
func ExplainUndefined(name string) string {
	return fmt.Sprintf("the variable %s has no value and is left empty, which fails the build since Flux 2.9", name)
}
