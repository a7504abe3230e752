package guard

import (
	"context"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// refuseIfTransferred refuses the prune of an object that a transfer has promised to another manager (Transferred).
// The transfer may be of the object, or of its Namespace.
//
// A transfer also sets prune opt-outs, so that the old owner sends no delete. This is for where those are missing or ignored.
func (g *Guard) refuseIfTransferred(ctx context.Context, req *review, pruner *activeClaim, from Freshness) (Verdict, error) {
	if verdict, err := g.refuseForOwnTransfer(ctx, req, pruner, from); err != nil || verdict.Denied() {
		return verdict, err
	}
	return g.refuseForNamespaceTransfer(ctx, req, pruner, from)
}

// refuseForOwnTransfer lets only the new owner prune a transferred object.
func (g *Guard) refuseForOwnTransfer(ctx context.Context, req *review, pruner *activeClaim, from Freshness) (Verdict, error) {
	transfer, err := g.transferOf(ctx, req.Old, req.before.claims(), from)
	if transfer == nil {
		return Verdict{}, err
	}
	if pruner.Owner.Names(transfer.to) {
		doubtful, err := g.mayBeOldOwner(ctx, req.ID, transfer.manager, from)
		if err != nil || !doubtful {
			return Verdict{}, err
		}
	}
	return denyTransferred(req.ID, req.ID, req.ID, pruner, transfer), nil
}

// refuseForNamespaceTransfer keeps what is in a transferred Namespace until the new owner has applied.
func (g *Guard) refuseForNamespaceTransfer(ctx context.Context, req *review, pruner *activeClaim, from Freshness) (Verdict, error) {
	namespace, err := g.namespaceOf(ctx, req.ID, Cached)
	if namespace == nil {
		return Verdict{}, err
	}
	transfer, err := g.transferOf(ctx, namespace, g.Tools.Claims(namespace), from)
	if transfer == nil {
		return Verdict{}, err
	}
	// An object with the transfer's opt-out is kept even afterwards: Helm's uninstall does not read that.
	refuse := !transfer.done || isKeptForTransfer(req.Old)
	if pruner.Owner.Names(transfer.to) {
		refuse, err = g.mayBeOldOwner(ctx, req.ID, transfer.manager, from)
	}
	if err != nil || !refuse {
		return Verdict{}, err
	}
	// A third manager that deploys into the Namespace goes on deploying, and so prunes its old ConfigMaps.
	if !listsNamespaceOf(pruner.manager, req.ID) {
		unused, err := g.isUnusedGenerated(ctx, req.ID)
		if err != nil || unused {
			return Verdict{}, err
		}
	}
	return denyTransferred(req.ID, objmeta.IDOf(namespace), transferTarget(req.ID, pruner.manager), pruner, transfer), nil
}

// denyTransferred names the pruned object, the transferred one, and the one whose transfer would end the denial.
func denyTransferred(pruned, transferred, target objmeta.ID, pruner *activeClaim, transfer *transfer) Verdict {
	return deny(CodeTransferred, "%s cannot be pruned: %s was transferred to %s. To have %s leave it behind: %s",
		pruned, transferred, transfer.to, pruner.Owner, transferCommand(target, transfer.to.String()))
}

// mayBeOldOwner reports whether a delete that seems to be the new owner's may be an old owner's.
//
// helm-controller and source-watcher delete without looking at marks, under one user for all their
// instances. While the new owner lists the object, the delete is taken to be its own only if it is
// applying, and no other instance lists the object.
func (g *Guard) mayBeOldOwner(ctx context.Context, id objmeta.ID, newOwner *flux.Manager, from Freshness) (bool, error) {
	if newOwner == nil {
		return false, nil
	}
	ignoresMarks := newOwner.ID.Kind == flux.HelmRelease || newOwner.ID.Kind == flux.ArtifactGenerator
	stillWantsIt := !newOwner.Deleting && newOwner.Inventory.Lists(id)
	if !ignoresMarks || !stillWantsIt {
		return false, nil
	}
	managers, err := g.Cluster.Managers(ctx, from)
	for _, m := range managers {
		isOtherInstance := m.ID.Kind == newOwner.ID.Kind && m.UID != newOwner.UID
		if isOtherInstance && m.Inventory.Lists(id) {
			return true, nil
		}
	}
	return !newOwner.Applying, err
}
