package guard

import (
	"context"
	"slices"
	"strings"
)

// checkContents refuses the deletion of a Namespace that has a locked object in it (ContainsLocked).
// Later would be too late: the controller that empties a Namespace passes every lock.
func (g *Guard) checkContents(_ context.Context, req *review) (Verdict, error) {
	if !req.isDelete() || !req.ID.IsNamespace() {
		return Verdict{}, nil
	}
	var locks []Lock
	for _, lock := range g.Cluster.Locks() {
		if lock.Object.Namespace == req.ID.Name && lock.appliesTo(req.User, req.now()) {
			locks = append(locks, lock)
		}
	}
	if len(locks) == 0 {
		return Verdict{}, nil
	}
	slices.SortFunc(locks, func(a, b Lock) int { return strings.Compare(a.Object.String(), b.Object.String()) })
	locked := make([]string, len(locks))
	for i, lock := range locks {
		locked[i] = lock.Object.String() + " is " + lock.String()
	}
	return deny(CodeContainsLocked, "%s cannot be deleted while %s. %s", req.ID, firstFew(locked, "; "), locks[0].remedy()), nil
}
