package guard

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// checkFluxInFreeze refuses Flux's changes to an object that is no workload, in a Namespace that is frozen with the scope all (Frozen).
// It binds the managers that no hold has stopped. People and other controllers pass.
//
// Helm is not judged here: a refusal would leave a release half applied, so release_freeze.go refuses the whole of it.
func (g *Guard) checkFluxInFreeze(ctx context.Context, req *review) (Verdict, error) {
	if req.ID.Namespace == "" {
		return Verdict{}, nil
	}
	sender, err := g.fluxSender(ctx, req)
	if sender == nil {
		return Verdict{}, err
	}
	change := g.changeFromGit(req)
	// Flux heals an object that it lists, and that someone has deleted.
	if change == "" || req.isCreate() && sender.Inventory.Lists(req.ID) {
		return Verdict{}, nil
	}
	managers, err := g.Cluster.Managers(ctx, Cached)
	if err != nil || g.runsForExemption(sender, managers) {
		return Verdict{}, err
	}
	return confirmIfAdmitted(func(from Freshness) (Verdict, error) {
		freezes, err := g.whatFreezes(ctx, req.ID.Namespace, req.User, from, (*Freeze).Contains)
		for _, by := range freezes {
			if by.scope == ScopeAll && (!by.isScheduled || !g.wouldBlockAFreeze(req, sender, managers)) {
				return deny(CodeFrozen, "%s is frozen, so Flux cannot %s: %s", req.ID, change, by.explain(exemptableManager(sender))), nil
			}
		}
		return Verdict{}, err
	})
}

// AppliesAfterDryRun returns the field managers of Flux that a refusal stalls before they have applied anything else.
func AppliesAfterDryRun() []string { return []string{"kustomize-controller", "flux-operator"} }

// fluxSender returns the Kustomization, ResourceSet or FluxInstance that applies or prunes an object, or nil for any other sender.
func (g *Guard) fluxSender(ctx context.Context, req *review) (*flux.Manager, error) {
	if !req.User.isServiceAccount() {
		return nil, nil
	}
	claims := req.after.claims()
	if req.isDelete() {
		claims = req.before.claims()
	}
	for _, claim := range claims {
		tool, _ := g.Tools.Find(claim.Owner.Kind)
		if claim.IsCopied || claim.APIVersion != "" || !slices.ContainsFunc(AppliesAfterDryRun(), tool.WritesAs) {
			continue
		}
		if !req.isDelete() && (!slices.Contains(AppliesAfterDryRun(), req.FieldManager) || !tool.WritesAs(req.FieldManager)) {
			continue
		}
		m, err := g.managerFor(ctx, req.User, claim, Cached)
		if err != nil {
			return nil, err
		}
		if m == nil { // A new manager may apply before the cache has it.
			if m, err = g.Cluster.Manager(ctx, claim, Live); err != nil {
				return nil, err
			}
		}
		if m != nil && (!req.isDelete() || g.maySendNow(req.User, claim, m)) {
			return m, nil
		}
	}
	return nil, nil
}

// changeFromGit says what a write changes. Labels and annotations count, since they configure kinds such as a Service or an Ingress.
func (g *Guard) changeFromGit(req *review) string {
	if change := g.forbiddenChange(req, ScopeAll); change != "" {
		return change
	}
	was, is := req.Old.GetAnnotations(), req.New.GetAnnotations()
	delete(was, corev1.LastAppliedConfigAnnotation) // Flux removes it by itself.
	delete(is, corev1.LastAppliedConfigAnnotation)
	switch {
	case !maps.Equal(was, is):
		return "change its annotations"
	case !maps.Equal(req.Old.GetLabels(), req.New.GetLabels()):
		return "change its labels"
	}
	return ""
}

// wouldBlockAFreeze reports whether a refusal would keep Git from changing a Freeze.
// A manager prunes after it has applied, so a refused prune blocks only those that wait for it.
func (g *Guard) wouldBlockAFreeze(req *review, sender *flux.Manager, managers []*flux.Manager) bool {
	declarers := g.freezes().declarers()
	if req.isDelete() {
		declarers = slices.DeleteFunc(declarers, func(declarer objmeta.Ref) bool { return declarer == sender.Ref() })
	}
	return slices.Contains(neededToChange(declarers, managers), sender.Ref())
}

// exemptableManager returns zero for a kind of manager that cannot be exempt.
func exemptableManager(m *flux.Manager) objmeta.ID {
	if m == nil || m.ID.Kind != flux.Kustomization {
		return objmeta.ID{}
	}
	return m.ID
}
