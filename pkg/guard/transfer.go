package guard

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// transfer is the owner that an object's annotation names.
type transfer struct {
	to objmeta.Ref
	// manager is nil when it does not exist yet, or cannot be looked up.
	manager *flux.Manager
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
	// An ArtifactGenerator's mark has its UID, and not its name.
	markedByUID := m != nil && slices.ContainsFunc(claims, func(c owners.Claim) bool { return !c.IsCopied && c.Is(m) })
	marked := owners.Claimed(claims, named) || markedByUID
	isGone := m == nil && claim.Verifiable()
	if marked && isGone {
		return nil, nil
	}
	// An inventory is written after the whole apply, so by then what moved
	// with the object has been taken too.
	hasApplied := m == nil || m.Ready || m.Inventory.Lists(objmeta.IDOf(obj))
	done := marked && hasApplied
	return &transfer{to: named, manager: m, done: done}, nil
}

// newOwnerOf returns the owner that a transfer of an object, or of its Namespace, has named.
func (g *Guard) newOwnerOf(ctx context.Context, req *review) (objmeta.Ref, bool, error) {
	if named, found := owners.TransferOf(req.Old); found {
		return named, true, nil
	}
	namespace, err := g.namespaceOf(ctx, req.ID, Cached)
	if namespace == nil {
		return objmeta.Ref{}, false, err
	}
	named, found := owners.TransferOf(namespace)
	return named, found, nil
}

// isKeptForTransfer reports whether a transfer has told the old owner to leave an object.
func isKeptForTransfer(obj *unstructured.Unstructured) bool {
	holds, _ := flux.HoldsOf(obj) // an error is about the pause, not the opt-outs
	return slices.ContainsFunc(holds.Causes(), func(r flux.HoldCause) bool { return r.Kind == flux.ForTransfer })
}

// movesWithNamespace reports whether an object moves with its Namespace to an
// owner of which isNewOwner is true.
func (g *Guard) movesWithNamespace(ctx context.Context, obj *unstructured.Unstructured, isNewOwner func(objmeta.Ref) bool) (bool, error) {
	namespace, err := g.namespaceOf(ctx, objmeta.IDOf(obj), Cached)
	if namespace == nil || !isKeptForTransfer(obj) {
		return false, err
	}
	named, found := owners.TransferOf(namespace)
	return found && isNewOwner(named), nil
}

// validateTransfer checks the owner that an update newly names. A name that no manager can have would keep them all out.
func validateTransfer(req *review) error {
	named := req.New.GetAnnotations()[v1alpha1.OwnerAnnotation]
	if named == "" || named == req.Old.GetAnnotations()[v1alpha1.OwnerAnnotation] {
		return nil
	}
	ref, err := objmeta.ParseRef(named)
	if err == nil && ref.Kind == strings.ToLower(ref.Kind) {
		return fmt.Errorf("%s is no kind, such as Kustomization", quote(ref.Kind))
	}
	return err
}
