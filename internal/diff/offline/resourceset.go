package offline

import (
	"context"
	"fmt"
	"hash/adler32"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

const (
	providerKind = "ResourceSetInputProvider"
	// maxPermutations is Flux Operator's limit.
	maxPermutations = 10_000
)

// resourceSetSpec is what says where a ResourceSet's inputs come from.
type resourceSetSpec struct {
	Inputs     []render.Inputs
	InputsFrom []struct {
		Name     string
		Selector *metav1.LabelSelector
	}
	InputStrategy struct {
		Name                  string
		IncludeEmptyProviders bool
	}
}

// inputGroup is the inputs of one provider, or the ResourceSet's own.
type inputGroup struct {
	name string
	sets []render.Inputs
}

func (v *view) planResourceSet(n *node, resourceSet *unstructured.Unstructured) error {
	spec, err := render.Spec[resourceSetSpec](resourceSet)
	if err != nil {
		return err
	}
	providers, err := v.providersOf(n, spec)
	if err != nil {
		return err
	}
	var groups []inputGroup
	if len(spec.Inputs) > 0 {
		groups = append(groups, groupOf(resourceSet, n.Namespace, spec.Inputs))
	}
	for _, provider := range providers {
		n.dependOn(provider.Object["spec"])
		exported, err := v.exportedBy(provider, n.Namespace)
		if err != nil {
			return err
		}
		groups = append(groups, groupOf(provider, n.Namespace, exported))
	}
	var inputs []render.Inputs
	switch {
	case len(spec.Inputs)+len(spec.InputsFrom) == 0:
		inputs = []render.Inputs{{}} // The templates run once.
	case spec.InputStrategy.Name == "Permute":
		if spec.InputStrategy.IncludeEmptyProviders && slices.ContainsFunc(groups, func(group inputGroup) bool { return len(group.sets) == 0 }) {
			break
		}
		if inputs, err = permute(groups); err != nil {
			return err
		}
	default:
		for _, group := range groups {
			inputs = append(inputs, group.sets...)
		}
	}
	n.dependOn(inputs)
	n.render = func(ctx context.Context) (output, error) {
		rendered, err := v.Renderer.ResourceSet(ctx, resourceSet, inputs)
		return output{Output: rendered}, err
	}
	return nil
}

// providersOf returns the providers that a ResourceSet names or selects, by name.
func (v *view) providersOf(n *node, spec resourceSetSpec) ([]*unstructured.Unstructured, error) {
	all := map[string]*unstructured.Unstructured{}
	for _, k := range slices.Concat(slices.Collect(maps.Keys(v.inCluster)), slices.Collect(maps.Keys(v.state.claims))) {
		if k.Kind == providerKind && k.Namespace == n.Namespace && k.Cluster == n.Cluster {
			all[k.Name] = v.find(k)
		}
	}
	chosen := map[string]*unstructured.Unstructured{}
	for _, from := range spec.InputsFrom {
		selector, err := metav1.LabelSelectorAsSelector(from.Selector)
		if err != nil {
			return nil, fmt.Errorf("inputsFrom: %w", err)
		}
		if from.Name != "" && all[from.Name] == nil {
			return nil, skipped(fmt.Sprintf("%s/%s/%s is not in this tree", providerKind, n.Namespace, from.Name))
		}
		for name, provider := range all {
			if name == from.Name || selector.Matches(labels.Set(provider.GetLabels())) {
				chosen[name] = provider
			}
		}
	}
	var providers []*unstructured.Unstructured
	for _, name := range slices.Sorted(maps.Keys(chosen)) {
		providers = append(providers, chosen[name])
	}
	return providers, nil
}

// exportedBy returns a static provider's values, or else what the supplied provider has exported.
func (v *view) exportedBy(provider *unstructured.Unstructured, namespace string) ([]render.Inputs, error) {
	spec, err := render.Spec[struct {
		Type          string
		DefaultValues render.Inputs
	}](provider)
	if err != nil || spec.Type == "Static" {
		return []render.Inputs{spec.DefaultValues}, err
	}
	id := objmeta.IDOf(provider)
	id.Namespace = namespace
	supplied := v.inCluster[key{ID: id}]
	if supplied == nil {
		return nil, skipped(fmt.Sprintf("%s gets its inputs from a service: give it, with its status, to --supply", id))
	}
	var sets []render.Inputs
	exported, _, _ := unstructured.NestedSlice(supplied.Object, "status", "exportedInputs")
	for _, set := range exported {
		inputs, _ := set.(render.Inputs)
		sets = append(sets, inputs)
	}
	return sets, nil
}

// groupOf adds the built-in inputs. The real id follows from a UID, so this one only stands in for it.
func groupOf(origin *unstructured.Unstructured, namespace string, sets []render.Inputs) inputGroup {
	group := inputGroup{name: strings.Trim(regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(origin.GetName()), "_"), "_")}
	for i, set := range sets {
		inputs := render.Inputs{"id": checksum(origin.GetName(), i)}
		maps.Copy(inputs, set)
		inputs["provider"] = map[string]any{"apiVersion": origin.GetAPIVersion(), "kind": origin.GetKind(), "name": origin.GetName(), "namespace": namespace}
		group.sets = append(group.sets, inputs)
	}
	return group
}

func checksum(name string, position int) string {
	return fmt.Sprint(adler32.Checksum(fmt.Append(nil, name, position)))
}

// permute returns every combination of one set from each group, under the groups' names. It passes over an empty group.
func permute(groups []inputGroup) (all []render.Inputs, err error) {
	for _, group := range groups {
		if len(group.sets) == 0 {
			continue
		}
		if all == nil {
			all = []render.Inputs{{}}
		}
		if len(all)*len(group.sets) > maxPermutations {
			return nil, fmt.Errorf("its inputs have more than %d permutations", maxPermutations)
		}
		var longer []render.Inputs
		for _, earlier := range all {
			for _, set := range group.sets {
				combined := maps.Clone(earlier)
				combined[group.name], combined["id"] = set, checksum(group.name, len(longer))
				longer = append(longer, combined)
			}
		}
		all = longer
	}
	return all, nil
}
