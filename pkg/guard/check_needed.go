package guard

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// checkNeeded refuses a Kustomization's prune of what a locked or frozen workload's Pods refer to (NeededByLocked).
//
// A generated ConfigMap changes its name with its content. A locked workload stays
// on the old name, and without that ConfigMap no Pod could be replaced.
//
// This is the backstop. A lock's hold normally tells Flux not to send the delete: see internal/hold/stop.go.
func (g *Guard) checkNeeded(ctx context.Context, req *review) (Verdict, error) {
	if !req.isDelete() {
		return Verdict{}, nil
	}
	explanations := map[objmeta.ID]string{}
	for _, lock := range g.Cluster.Locks() {
		if lock.Object.Home() == req.ID.Namespace && lock.Active(req.now()) {
			explanations[lock.Object] = lock.explain()
		}
	}
	freezes, err := g.whatFreezes(ctx, req.ID.Namespace, User{}, Cached, (*Freeze).Contains)
	if err != nil || len(explanations)+len(freezes) == 0 {
		return Verdict{}, err
	}
	deleter, err := g.whoDeletes(ctx, req, Cached)
	if err != nil || deleter.pruner == nil {
		return Verdict{}, err
	}
	// To refuse one of Helm's deletes would leave its release half applied.
	if deleter.pruner.Owner.Kind != flux.Kustomization {
		return Verdict{}, nil
	}
	isExempt := slices.ContainsFunc(g.exemptions(), func(e Exemption) bool { return e.Frees(deleter.pruner.Owner) && e.Active(req.now()) })
	if len(freezes) > 0 && !isExempt {
		pruner, _ := flux.ManagerID(deleter.pruner.Owner)
		explanations[freezes[0].namespace] = freezes[0].explain(pruner)
	}
	for _, locked := range slices.SortedFunc(maps.Keys(explanations), func(a, b objmeta.ID) int { return strings.Compare(a.String(), b.String()) }) {
		workloads, err := g.workloadsUnder(ctx, locked)
		if err != nil {
			return Verdict{}, err
		}
		for _, workload := range workloads {
			if slices.Contains(Needs(workload), req.ID) {
				return deny(CodeNeededByLocked, "%s cannot be pruned yet: the Pods of %s need it, and %s", req.ID, objmeta.IDOf(workload), explanations[locked]), nil
			}
		}
	}
	return Verdict{}, nil
}

// workloadsUnder returns a locked object itself, or for a Namespace its workloads that have no controller.
func (g *Guard) workloadsUnder(ctx context.Context, locked objmeta.ID) ([]*unstructured.Unstructured, error) {
	if locked.IsNamespace() {
		workloads, err := g.Cluster.Workloads(ctx, locked.Name)
		return slices.DeleteFunc(workloads, hasController), err
	}
	workload, err := g.Cluster.Object(ctx, locked, Cached)
	if workload == nil {
		return nil, err
	}
	return []*unstructured.Unstructured{workload}, nil
}
