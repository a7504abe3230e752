package offline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/verdict"
)

func (v *view) planKustomization(ctx context.Context, n *node, kustomization *unstructured.Unstructured) error {
	spec, err := v.specs.kustomization(kustomization)
	if err != nil {
		return err
	}
	tree, err := v.filesOf(ctx, n, verdict.SourceKey(n.key, v.specs.manager(kustomization).Source), spec.Path)
	if err != nil {
		return err
	}
	checkout, err := v.checkoutOf(tree, spec.Path)
	if err != nil {
		return err
	}
	n.read(tree, tree.Build(checkout.Dir, spec.Components...))
	checkout.Hidden, checkout.Digest = n.inputs.Hidden, n.inputs.Digest
	for _, file := range v.changedFiles {
		if render.IsWhollyEncrypted(n.inputs.Content(v.side.Abs(file))) {
			n.notes, n.isPartial = append(n.notes, file+" is wholly encrypted, so what it changes does not show"), true
		}
	}

	found, unknown := v.referencesOf(n, kustomization, "its variables stay as ${NAME}"), render.AsFlux
	switch {
	case found.lacksAny(render.RequiredReferences(kustomization)):
		unknown = render.Keep
	case found.lacksAny(render.References(kustomization)):
		unknown = render.KeepUnlessDefault
	}
	n.render = func(ctx context.Context) (output, error) {
		variables, err := render.LoadVariables(ctx, kustomization, found.lookup)
		if err != nil {
			return output{}, err
		}
		variables.Unknown = unknown
		variables.Secrets.Merge(n.parent.secrets())
		return v.buildAroundBases(n, checkout, func(checkout render.Checkout) (render.Output, error) {
			return v.Renderer.Kustomization(ctx, kustomization, checkout, variables)
		})
	}
	return nil
}

// buildAroundBases builds without each remote base that cannot be fetched, and that the change leaves as it is. The rest of the diff then still shows.
func (v *view) buildAroundBases(n *node, checkout render.Checkout, build func(render.Checkout) (render.Output, error)) (output, error) {
	var failures []string
	// A base that failed for lack of a file that its inputs have missed would pass for one that was broken before.
	checkout.Mirrors, checkout.Complete = v.Charts.Mirrors, v.reader.Completer(checkout.Dir)
	for {
		built, err := build(checkout)
		base, other := render.UnfetchedBase(err), v.other.state.nodes[n.key]
		switch {
		case err == nil:
			return output{Output: built, withoutBases: failures}, nil
		case base == "" && render.IsUnfetchedFile(err):
			return output{}, fetchError{err}
		case base == "" && len(failures) == 0:
			return output{}, err
		case base == "": // It may have a patch for an object of the base.
			return output{}, fetchError{errors.New(failures[0])}
		case other == nil || !other.inputs.Mention(base) || slices.Contains(checkout.WithoutBases, base):
			return output{}, fetchError{fmt.Errorf("%w. To use a mirror, add %s", err, toMap(strconv.Quote(originOf(base)), "URL"))}
		}
		failures, checkout.WithoutBases = append(failures, err.Error()), append(checkout.WithoutBases, base)
	}
}
