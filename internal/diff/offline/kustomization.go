package offline

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/verdict"
	"github.com/fluxguard/fluxguard/pkg/flux"
)

func (v *view) planKustomization(ctx context.Context, n *node, kustomization *unstructured.Unstructured) error {
	spec, err := render.Spec[render.KustomizationSpec](kustomization)
	if err != nil {
		return err
	}
	tree, err := v.filesOf(ctx, n, verdict.SourceKey(n.key, flux.ReadManager(kustomization).Source), spec.Path)
	if err != nil {
		return err
	}
	checkout, err := checkoutOf(tree, spec.Path)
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
		built, err := v.Renderer.Kustomization(ctx, kustomization, checkout, variables)
		if err != nil && strings.HasPrefix(err.Error(), render.CannotFetch) {
			err = fetchError{err}
		}
		return output{Output: built}, err
	}
	return nil
}
