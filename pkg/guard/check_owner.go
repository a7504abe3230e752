package guard

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// checkOwner lets one manager at a time have an object. It refuses a write by anyone else that:
//   - puts another manager's marks on the object (OwnedByAnother);
//   - removes the owner's marks, or changes a field that the owner applies (EditByNonOwner);
//   - deletes the object: see check_owner_delete.go.
//
// It also refuses a transfer to a name that no manager can have (TransferInvalid).
func (g *Guard) checkOwner(ctx context.Context, req *review) (Verdict, error) {
	switch {
	case req.isCreate():
		return Verdict{}, nil
	case req.isDelete():
		return g.checkOwnerDelete(ctx, req)
	case req.writer() == v1alpha1.FieldManager:
		return Verdict{}, nil
	}
	if problem := validateTransfer(req); problem != nil {
		return deny(CodeTransferInvalid, "%s cannot be transferred: annotation %s: %v. Name the new owner as Kind/namespace/name. "+
			"To see who manages it now: kubectl fluxguard owners %s", req.ID, v1alpha1.OwnerAnnotation, problem, req.ID.Target()), nil
	}
	if hasOnlyAController(req) {
		return Verdict{}, nil
	}
	if claim, found := addedClaim(req); found {
		return g.judgeClaim(ctx, takeover{
			current: req.Old, claims: req.before.claims(), wanted: req.New, claim: claim, release: flux.ReleaseOf(req.New),
		})
	}
	return g.judgeEdit(ctx, req)
}

// hasOnlyAController reports whether an object's one owner is its controller, as for a Pod under
// owner-all-kinds. Many others write to such an object, and the controller expects that.
func hasOnlyAController(req *review) bool {
	if _, transferred := owners.TransferOf(req.Old); transferred || req.kind.OneOwner {
		return false
	}
	claims := req.before.claims()
	return len(claims) == 1 && claims[0].APIVersion != ""
}

// addedClaim returns the claim whose marks the writer is adding, if there is one.
func addedClaim(req *review) (owners.Claim, bool) {
	for _, claim := range req.after.claims() {
		hasOwnMarks := !claim.IsCopied && len(claim.Marks) > 0
		isWriters := slices.Contains(claim.FieldManagers, req.writer())
		isNew := !slices.ContainsFunc(req.before.claims(), claim.SameOwner)
		if hasOwnMarks && isWriters && isNew {
			return claim, true
		}
	}
	return owners.Claim{}, false
}

// takeover is a manager's attempt to put its marks on an existing object.
type takeover struct {
	// current is the object as it stands, and claims are the claims on it.
	current *unstructured.Unstructured
	claims  []owners.Claim
	// wanted is the object as the manager would write it, and claim is the manager's.
	wanted *unstructured.Unstructured
	claim  owners.Claim
	// release is the Helm release that the manager acts through, if any.
	release objmeta.Ref
}

// judgeClaim admits a takeover if a transfer names the claimant, if the object is shared, or if no owner is in the way.
func (g *Guard) judgeClaim(ctx context.Context, t takeover) (Verdict, error) {
	id, claimant := objmeta.IDOf(t.current), t.claim.Owner
	if claimant.Name == "" { // an ArtifactGenerator's mark has only its UID
		m, err := g.Cluster.Manager(ctx, t.claim, Live)
		if err != nil {
			return Verdict{}, err
		}
		if m != nil {
			claimant = m.Ref()
		}
	}
	refuse := func(owner objmeta.Ref) Verdict {
		return deny(CodeOwnedByAnother, "%s is owned by %s, so %s may not claim it. To hand it over: %s", id, owner, claimant, transferCommand(id, claimant.String()))
	}

	transfer, err := g.transferOf(ctx, t.wanted, t.claims, Live)
	switch {
	case err != nil:
		return Verdict{}, err
	case transfer != nil && claimant.Names(transfer.to):
		return Verdict{}, nil
	case transfer != nil:
		return refuse(transfer.to), nil
	case owners.IsShared(t.current):
		return Verdict{}, nil
	}
	moves, err := g.movesWithNamespace(ctx, t.current, claimant.Names)
	if moves || err != nil {
		return Verdict{}, err
	}

	for _, claim := range t.claims {
		if isPlannedTakeover(claimant.Kind, claim, t.current, t.release) {
			continue
		}
		owner, err := g.activeClaim(ctx, id, claim)
		if err != nil {
			return Verdict{}, err
		}
		if owner == nil || owner.hasDropped(t.current) || owner.leavesReleaseTo(claimant, t.release) {
			continue
		}
		deadlocked, err := g.waitsFor(ctx, owner, claimant)
		if err != nil {
			return Verdict{}, err
		}
		if !deadlocked {
			return refuse(owner.Owner), nil
		}
	}
	return Verdict{}, nil
}

// waitsFor reports whether an owner, or a manager above it, depends on the claimant, and is waiting for it to be Ready.
// That owner cannot reconcile, so it can never show that it has dropped the object, and the claim is
// admitted. If the owner does still declare the object, its own next claim is the one that is refused.
func (g *Guard) waitsFor(ctx context.Context, owner *activeClaim, claimant objmeta.Ref) (bool, error) {
	if owner.manager == nil {
		return false, nil
	}
	managers, err := g.Cluster.Managers(ctx, Cached)
	return owner.manager.WaitsFor(claimant, managers), err
}

// isPlannedTakeover reports whether a claim is one of the two takeovers that Flux has designed: a
// HelmRelease that continues a release of the Helm CLI, and Flux Operator replacing a bootstrap.
func isPlannedTakeover(claimantKind string, existing owners.Claim, obj *unstructured.Unstructured, release objmeta.Ref) bool {
	switch claimantKind {
	case flux.HelmRelease:
		return existing.Owner.Kind == flux.Helm && existing.Owner == release
	case flux.FluxInstance:
		return existing.Owner.Kind == flux.Kustomization && obj.GetLabels()["app.kubernetes.io/part-of"] == "flux"
	}
	return false
}
