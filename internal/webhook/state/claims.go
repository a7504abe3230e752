package state

import (
	"context"
	"maps"
	"slices"
	"strings"
	"unique"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// ownedClaim is a volume claim that counts as data, and that the garbage collector deletes with its owners.
// A cluster may have tens of thousands, so they share the strings that repeat.
type ownedClaim struct {
	compactID
	isProtected bool
	owners      []compactID
}

// compactID is an ID that shares all but its name with the other objects of its kind in its namespace.
type compactID struct {
	unnamed unique.Handle[objmeta.ID]
	name    string
}

func compact(id objmeta.ID) compactID {
	return compactID{unique.Make(objmeta.ID{Group: id.Group, Kind: id.Kind, Namespace: id.Namespace}), id.Name}
}

func (c compactID) id() objmeta.ID {
	id := c.unnamed.Value()
	id.Name = c.name
	return id
}

// ownersAbove returns every object whose deletion takes the claim along.
func (c *ownedClaim) ownersAbove(ownersOf func(objmeta.ID) ([]objmeta.ID, error)) ([]objmeta.ID, error) {
	direct := make([]objmeta.ID, len(c.owners))
	for i, owner := range c.owners {
		direct[i] = owner.id()
	}
	return flux.OwnersAbove(direct, ownersOf)
}

func claimKind() schema.GroupKind { return schema.GroupKind{Kind: "PersistentVolumeClaim"} }

func (s *State) watchClaims() {
	s.ownedClaims = newView(s, kube.Query{Kind: claimKind()}, summarizeClaim, s.claimChanged)
}

func summarizeClaim(obj *unstructured.Unstructured) *ownedClaim {
	if len(obj.GetOwnerReferences()) == 0 || !guard.CountsAsData(obj) {
		return nil
	}
	claim := &ownedClaim{compactID: compact(objmeta.IDOf(obj)), isProtected: guard.IsProtected(obj)}
	for _, owner := range flux.OwnersOf(obj) {
		claim.owners = append(claim.owners, compact(owner))
	}
	return claim
}

func (s *State) claimChanged(_ objmeta.ID, before, after *ownedClaim) {
	if before == nil || after == nil || !slices.Equal(before.owners, after.owners) {
		s.notify(Observer.ClaimOwnersChanged)
	}
}

// ClaimsLostWith is for guard.Guard.
func (s *State) ClaimsLostWith(ctx context.Context, id objmeta.ID) ([]guard.VolumeClaim, error) {
	var claims []guard.VolumeClaim
	if id.IsNamespace() {
		err := s.client.EachMetadata(ctx, kube.Query{Kind: claimKind(), Namespace: id.Name}, func(obj *metav1.PartialObjectMetadata) {
			if guard.CountsAsData(obj) {
				claims = append(claims, guard.VolumeClaim{ID: objmeta.IDOf(obj), IsProtected: guard.IsProtected(obj)})
			}
		})
		return claims, err
	}
	ownersOf := s.ownerLookup(ctx)
	for _, claim := range s.ownedClaims.list() {
		claimID := claim.id()
		if id.Namespace != "" && claimID.Namespace != id.Namespace {
			continue
		}
		above, err := claim.ownersAbove(ownersOf)
		if err != nil {
			return nil, err
		}
		// A reference does not say whether its kind is namespaced.
		if slices.Contains(above, objmeta.ID{Group: id.Group, Kind: id.Kind, Namespace: claimID.Namespace, Name: id.Name}) {
			claims = append(claims, guard.VolumeClaim{ID: claimID, IsProtected: claim.isProtected})
		}
	}
	slices.SortFunc(claims, func(a, b guard.VolumeClaim) int { return strings.Compare(a.ID.String(), b.ID.String()) })
	return claims, nil
}

// ClaimOwnerKinds returns the kinds of all that owns a volume claim, at any depth, in a stable order.
func (s *State) ClaimOwnerKinds(ctx context.Context) ([]schema.GroupKind, error) {
	found, ownersOf := map[schema.GroupKind]bool{}, s.ownerLookup(ctx)
	for _, claim := range s.ownedClaims.list() {
		above, err := claim.ownersAbove(ownersOf)
		if err != nil {
			return nil, err
		}
		for _, id := range above {
			found[id.GroupKind()] = true
		}
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b schema.GroupKind) int { return strings.Compare(a.String(), b.String()) }), nil
}

// ownerLookup returns a function that reads an object's owners. It lists each kind once in a namespace,
// since a namespace may have hundreds of databases. The chain ends at a kind that the webhook may not read.
func (s *State) ownerLookup(ctx context.Context) func(objmeta.ID) ([]objmeta.ID, error) {
	listed := map[kube.Query]map[string][]objmeta.ID{}
	return func(id objmeta.ID) ([]objmeta.ID, error) {
		query := kube.Query{Kind: id.GroupKind(), Namespace: id.Namespace}
		if listed[query] != nil || id.Kind == "Pod" {
			return listed[query][id.Name], nil
		}
		listed[query] = map[string][]objmeta.ID{}
		err := s.client.EachMetadata(ctx, query, func(obj *metav1.PartialObjectMetadata) {
			obj.Namespace = id.Namespace
			listed[query][obj.Name] = flux.OwnersOf(obj)
		})
		if apierrors.IsForbidden(err) {
			return nil, nil
		}
		return listed[query][id.Name], err
	}
}
