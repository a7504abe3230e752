package status

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// LeftBehind is data that a manager has dropped, and that fluxguard has kept.
type LeftBehind struct {
	flux.Drop
	// Pods counts those that still run in it, for it, or with it mounted.
	Pods int `json:"pods"`
	// Delete is the command that deletes it.
	Delete string `json:"delete"`
}

// addData lists what is left behind, and what has opted out of the protection of data.
func (r *Report) addData(ctx context.Context, client *kube.Client, marked []objmeta.Object, namespace string) {
	podsIn := map[string][]*unstructured.Unstructured{}
	for _, obj := range marked {
		id, drop := objmeta.IDOf(obj), flux.DropOf(obj)
		if namespace != "" && id.Home() != namespace || obj.GetDeletionTimestamp() != nil {
			continue
		}
		if guard.IsUnprotected(obj) && (flux.MayBeData(id) || flux.IsManager(id)) {
			r.Unprotected = append(r.Unprotected, id)
		}
		if drop == nil || !drop.IsLeftBehind {
			continue
		}
		pods, isListed := podsIn[id.Home()]
		if !isListed && id.Home() != "" {
			var err error
			pods, err = client.List(ctx, kube.Query{Kind: schema.GroupKind{Kind: "Pod"}, Namespace: id.Home(), Fields: "status.phase!=Succeeded,status.phase!=Failed"})
			if podsIn[id.Home()] = pods; err != nil {
				r.Gaps = append(r.Gaps, fmt.Sprintf("could not list the Pods of %s, so what is left behind there may still run some", id.Home()))
			}
		}
		r.LeftBehind = append(r.LeftBehind, LeftBehind{Drop: *drop, Pods: countPods(drop, pods), Delete: drop.DeleteCommand()})
	}
}

func countPods(drop *flux.Drop, pods []*unstructured.Unstructured) (count int) {
	for _, pod := range pods {
		belongs := drop.Object.IsNamespace() || slices.Contains(guard.Needs(pod), drop.Object) || slices.Contains(flux.OwnersOf(pod), drop.Dropped())
		if belongs && pod.GetDeletionTimestamp() == nil {
			count++
		}
	}
	return count
}
