package flux

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/pkg/owners"
)

// OwnersOf returns the objects that an object's ownerReferences name. Each has the object's namespace,
// since a reference does not say whether its kind is namespaced.
func OwnersOf(obj metav1.Object) []owners.ID {
	var ids []owners.ID
	for _, ref := range obj.GetOwnerReferences() {
		group := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Group
		ids = append(ids, owners.ID{Group: group, Kind: ref.Kind, Namespace: obj.GetNamespace(), Name: ref.Name})
	}
	return ids
}

// OwnersAbove returns every object whose deletion makes the garbage collector delete one with some direct owners.
// The nearest come first. ownersOf returns the direct owners of one of them.
func OwnersAbove(direct []owners.ID, ownersOf func(owners.ID) ([]owners.ID, error)) ([]owners.ID, error) {
	chain := slices.Clone(direct)
	for i := 0; i < len(chain); i++ {
		above, err := ownersOf(chain[i])
		if err != nil {
			return chain, err
		}
		for _, id := range above {
			if !slices.Contains(chain, id) {
				chain = append(chain, id)
			}
		}
	}
	return chain, nil
}
