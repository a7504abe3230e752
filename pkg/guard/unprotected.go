package guard

import (
	"context"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// This file has the ways to opt data out of its protection: the label protected=false on the object,
// on its Namespace, or on any manager above it.

// IsUnprotected reports whether an object is labelled so that Flux may delete it, and the data in it or below it.
//
// On a Namespace the label does not count if only the plugin has written it. `protect --undo` once left it there, to end
// the protection of that Namespace. Nobody has said by that that the claims in it may go.
func IsUnprotected(obj objmeta.Object) bool {
	if !strings.EqualFold(obj.GetLabels()[v1alpha1.ProtectedLabel], "false") {
		return false
	}
	if !objmeta.IDOf(obj).IsNamespace() {
		return true
	}
	return !slices.Equal(objmeta.Key{Label: v1alpha1.ProtectedLabel}.Setters(obj), []string{v1alpha1.FieldManager})
}

// inheritsOptOut reports whether an object's Namespace, or a manager above it, is unprotected. m may be nil.
func (g *Guard) inheritsOptOut(ctx context.Context, req *review, m *flux.Manager) (bool, error) {
	namespace, err := g.namespaceOf(ctx, req.ID, Live)
	if err != nil || namespace != nil && IsUnprotected(namespace) {
		return err == nil, err
	}
	if m == nil {
		return false, nil
	}
	above, err := g.optOutAbove(ctx, m, Live)
	return m.Notes.Unprotected || above != "", err
}

// optOutAbove names an unprotected manager that applies m, at any depth. It is empty if there is none.
func (g *Guard) optOutAbove(ctx context.Context, m *flux.Manager, from Freshness) (string, error) {
	chain := []*flux.Manager{m}
	for i := 0; i < len(chain); i++ {
		child := chain[i]
		if child.Deleting && child.Notes.UnprotectedBy != "" {
			return child.Notes.UnprotectedBy, nil
		}
		for _, ref := range child.Parents {
			parent, err := g.Cluster.Manager(ctx, owners.Claim{Owner: ref}, from)
			switch {
			case err != nil:
				return "", err
			case parent == nil || !parent.Inventory.Lists(child.ID): // The labels of a former parent stay on a manager that has moved.
			case parent.Notes.Unprotected:
				return ref.String(), nil
			case !slices.ContainsFunc(chain, func(known *flux.Manager) bool { return known.ID == parent.ID }):
				chain = append(chain, parent)
			}
		}
	}
	return "", nil
}

// noteOptOutAbove admits the deletion of a manager, and notes on it whether it is below an unprotected one.
// By the time that it deletes its own objects, its parent has forgotten it, or is gone.
func (g *Guard) noteOptOutAbove(ctx context.Context, req *review) (Verdict, error) {
	m := flux.ReadManager(req.Old)
	above, err := g.optOutAbove(ctx, m, Live)
	if err != nil || above == m.Notes.UnprotectedBy {
		return Verdict{}, err
	}
	return Verdict{Note: &Note{Manager: m.ID, Key: v1alpha1.UnprotectedByAnnotation, Value: above}}, nil
}
