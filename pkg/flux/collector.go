package flux

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// OwnersOf returns the objects that an object's ownerReferences name. Each has the object's namespace,
// since a reference does not say whether its kind is namespaced.
func OwnersOf(obj metav1.Object) []objmeta.ID {
	var ids []objmeta.ID
	for _, ref := range obj.GetOwnerReferences() {
		group := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Group
		ids = append(ids, objmeta.ID{Group: group, Kind: ref.Kind, Namespace: obj.GetNamespace(), Name: ref.Name})
	}
	return ids
}

// OwnersAbove returns every object whose deletion makes the garbage collector delete one with some direct owners.
// The nearest come first. ownersOf returns the direct owners of one of them.
func OwnersAbove(direct []objmeta.ID, ownersOf func(objmeta.ID) ([]objmeta.ID, error)) ([]objmeta.ID, error) {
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
