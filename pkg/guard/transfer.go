package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/owners"
)

// transfer is the owner that an object's annotation names.
type transfer struct {
	to owners.Ref
	// manager is nil when it does not exist yet, or cannot be looked up.
	manager *owners.Manager
	// done is true once it has marked the object and finished applying.
	done bool
}

// transferOf returns nil when an object names no owner, or one that has taken
// it and is gone since.
func (g *Guard) transferOf(ctx context.Context, obj *unstructured.Unstructured, claims []owners.Claim, from Freshness) (*transfer, error) {
	named, found := owners.TransferOf(obj)
	if !found {
		return nil, nil
	}
	claim := owners.Claim{Owner: named}
	m, err := g.Cluster.Manager(ctx, claim, from)
	if err != nil {
		return nil, err
	}
	marked := owners.Claimed(claims, named)
	for _, c := range claims {
		marked = marked || m != nil && !c.Foreign && c.Is(m) // a generator's mark is its UID
	}
	if marked && m == nil && claim.Verifiable() {
		return nil, nil
	}
	// An inventory is written after the whole apply, so by then what moved
	// with the object has been taken too.
	done := marked && (m == nil || m.Ready || m.Inventory.Lists(owners.IDOf(obj)))
	return &transfer{to: named, manager: m, done: done}, nil
}

// newOwnerOf returns the owner that a transfer of an object, or of its Namespace, has named.
func (g *Guard) newOwnerOf(ctx context.Context, req *Request) (owners.Ref, bool, error) {
	if named, found := owners.TransferOf(req.Old); found {
		return named, true, nil
	}
	namespace, err := g.namespaceOf(ctx, req.ID, Cached)
	if namespace == nil {
		return owners.Ref{}, false, err
	}
	named, found := owners.TransferOf(namespace)
	return named, found, nil
}

// isKeptForTransfer reports whether a transfer has told the old owner to leave an object.
func isKeptForTransfer(obj *unstructured.Unstructured) bool {
	holds, _ := owners.HoldsOf(obj) // an error is about the pause, not the opt-outs
	return slices.ContainsFunc(holds.Reasons(), func(r owners.Reason) bool { return r.Kind == owners.ForTransfer })
}

// followsNamespace reports whether an object moves with its Namespace to an
// owner of which isNewOwner is true.
func (g *Guard) followsNamespace(ctx context.Context, obj *unstructured.Unstructured, isNewOwner func(owners.Ref) bool) (bool, error) {
	namespace, err := g.namespaceOf(ctx, owners.IDOf(obj), Cached)
	if namespace == nil || !isKeptForTransfer(obj) {
		return false, err
	}
	named, found := owners.TransferOf(namespace)
	return found && isNewOwner(named), nil
}

// keepTransferred refuses the prune of an object that a transfer, of the
// object itself or of its Namespace, has promised to another manager. It is the
// backstop for the opt-outs that a transfer sets.
func (g *Guard) keepTransferred(ctx context.Context, req *Request, pruner *holder, from Freshness) (Verdict, error) {
	namespace, err := g.namespaceOf(ctx, req.ID, Cached)
	if err != nil {
		return Verdict{}, err
	}
	for _, moved := range []*unstructured.Unstructured{req.Old, namespace} {
		if moved == nil {
			continue
		}
		move, err := g.transferOf(ctx, moved, g.Tools.Claims(moved), from)
		if err != nil {
			return Verdict{}, err
		}
		if move == nil {
			continue
		}
		// Helm's uninstall does not read the opt-out.
		keep := !move.done || moved == req.Old || isKeptForTransfer(req.Old)
		if pruner.Owner.Names(move.to) {
			if keep, err = g.mayBeOldOwner(ctx, req.ID, move.manager, from); err != nil {
				return Verdict{}, err
			}
		}
		if keep && moved == namespace && movedWith(req.ID, pruner.manager) == req.ID {
			garbage, err := g.isGarbage(ctx, req.ID) // another manager there goes on deploying
			if err != nil {
				return Verdict{}, err
			}
			keep = !garbage
		}
		if !keep {
			continue
		}
		target := req.ID
		if moved == namespace {
			target = movedWith(req.ID, pruner.manager)
		}
		return deny("%s cannot be pruned: %s was transferred to %s. To have %s leave it behind: %s",
			req.ID, owners.IDOf(moved), move.to, pruner.Owner, transferCommand(target, move.to.String())), nil
	}
	return Verdict{}, nil
}

// mayBeOldOwner handles Helm and source-watcher, which delete without looking
// at marks, under a user that all their instances share. While the named owner
// lists the object, a delete is its own only if it is at work and nobody else
// lists the object.
func (g *Guard) mayBeOldOwner(ctx context.Context, id owners.ID, named *owners.Manager, from Freshness) (bool, error) {
	if named == nil || named.ID.Kind != owners.HelmRelease && named.ID.Kind != owners.ArtifactGenerator ||
		named.Deleting || !named.Inventory.Lists(id) {
		return false, nil
	}
	managers, err := g.Cluster.Managers(ctx, from)
	for _, m := range managers {
		if m.UID != named.UID && m.ID.Kind == named.ID.Kind && m.Inventory.Lists(id) {
			return true, nil
		}
	}
	return !named.Applying, err
}

// validateOwner refuses a name that no manager can have: it would keep them all out.
func validateOwner(named string) error {
	ref, err := owners.ParseRef(named)
	if err == nil && ref.Kind == strings.ToLower(ref.Kind) {
		return fmt.Errorf("%s is no kind, such as Kustomization", quote(ref.Kind))
	}
	return err
}
