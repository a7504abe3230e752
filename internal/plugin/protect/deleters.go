package protect

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// unprotectedOwners returns the unprotected objects whose deletion makes Kubernetes itself
// delete an object, which no webhook may refuse: its owners at any depth, and
// the claim of a volume that is deleted on release.
func unprotectedOwners(ctx context.Context, client *kube.Client, obj *unstructured.Unstructured) []objmeta.ID {
	var exposed []objmeta.ID
	_, _ = flux.OwnersAbove(ownersOf(obj), func(id objmeta.ID) ([]objmeta.ID, error) {
		owner, err := client.Get(ctx, id)
		switch {
		case err != nil: // One that may not be read is named all the same.
			exposed = append(exposed, id)
		case owner == nil:
		case guard.IsProtected(owner):
			return ownersOf(owner), nil
		default:
			exposed = append(exposed, objmeta.IDOf(owner))
			return ownersOf(owner), nil
		}
		return nil, nil
	})
	return exposed
}

func ownersOf(obj *unstructured.Unstructured) []objmeta.ID {
	ids := flux.OwnersOf(obj)
	claim, _, _ := unstructured.NestedStringMap(obj.Object, "spec", "claimRef")
	if policy, _, _ := unstructured.NestedString(obj.Object, "spec", "persistentVolumeReclaimPolicy"); policy == "Delete" && claim["name"] != "" {
		ids = append(ids, objmeta.ID{Kind: "PersistentVolumeClaim", Namespace: claim["namespace"], Name: claim["name"]})
	}
	return ids
}
