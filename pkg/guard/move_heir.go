package guard

import (
	"strings"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// heir returns the other manager that has the object which the pruner deletes, or nil. A move to another tool leaves the
// old owner's marks in place, and Helm looks at no marks. So the old owner takes the object for its own, and prunes it.
func (d deleter) heir(req *review) *activeClaim {
	for _, other := range d.otherOwners {
		if other.manager == nil {
			continue
		}
		// An inventory is written only when the whole apply has ended. Until then the marks tell, if they are the newer ones.
		hasJustTakenIt := len(other.Marks) > 0 && !other.LastWrite(req.Old).Before(d.pruner.LastWrite(req.Old))
		if hasJustTakenIt || other.manager.Inventory.Lists(req.ID) {
			return other
		}
	}
	return nil
}

// leaveToHeir judges the prune of an object that another manager has (ManagedByAnother), so that no manager stalls over it.
func (g *Guard) leaveToHeir(req *review, pruner, heir *activeClaim) Verdict {
	refuse := func(rest string) Verdict {
		return deny(CodeManagedByAnother, "%s cannot be pruned by %s: %s manages it too. %s", req.ID, pruner.Owner, heir.Owner, rest)
	}
	const leftToHeir = "It is left to that manager, and nothing needs to be done"
	readsOptOut := g.Tools.ChecksMarks(pruner.Owner.Kind)
	switch {
	case !pruner.triesAgain():
		return refuse(leftToHeir)
	case readsOptOut && g.tracks(req.ID.GroupKind()):
		verdict, drop := refuse(leftToHeir), g.dropBy(req, pruner)
		drop.For = heir.Owner
		verdict.Drops = []flux.Drop{drop}
		return verdict
	case !readsOptOut || !heir.Verifiable() || heir.manager.Paused || isCustom(req.ID):
		return refuse("To settle that: " + transferCommand(req.ID, heir.Owner.String()))
	case heir.manager.Applying:
		return refuse("The prune is tried again when that manager has finished")
	}
	// The webhook may not write an opt-out on this kind. The object goes, as it does without fluxguard, and the heir creates it again.
	return Verdict{Note: &Note{Manager: heir.manager.ID, Key: v1alpha1.ReapplyAfterAnnotation, Value: pruner.Owner.String()}}
}

// isCustom reports whether a kind is not one of Kubernetes' own. Its operator may delete anything along with it, such as a cloud database.
func isCustom(id objmeta.ID) bool {
	return strings.Contains(id.Group, ".") && !strings.HasSuffix(id.Group, ".k8s.io")
}
