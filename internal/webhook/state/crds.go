package state

import (
	"context"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
)

// crdWatch knows which CRDs are being deleted.
type crdWatch struct {
	terminating sync.Map // by name
}

func (w *crdWatch) isTerminating(name string) bool {
	_, found := w.terminating.Load(name)
	return found
}

// watchCRDs wakes the informers of a group when one of its CRDs comes or goes.
func (s *State) watchCRDs(ctx context.Context) {
	resource := schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	informer := metadatainformer.NewFilteredMetadataInformer(s.client.Metadata, resource, "", 0, nil, nil).Informer()

	// Neither call fails before the informer runs.
	_ = informer.SetTransform(func(obj any) (any, error) {
		if crd, isCRD := obj.(*metav1.PartialObjectMetadata); isCRD {
			crd.Labels, crd.Annotations, crd.ManagedFields = nil, nil, nil
		}
		return obj, nil
	})
	seen := func(obj any, exists bool) {
		name, _ := cache.DeletionHandlingMetaNamespaceKeyFunc(obj)
		if crd, isCRD := obj.(*metav1.PartialObjectMetadata); isCRD && exists && crd.DeletionTimestamp != nil {
			s.crds.terminating.Store(name, true)
		} else {
			s.crds.terminating.Delete(name)
		}
		_, group, _ := strings.Cut(name, ".")
		for _, in := range s.informers {
			if in.query.Kind.Group == group {
				select {
				case in.crdChanged <- struct{}{}:
				default:
				}
			}
		}
	}
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { seen(obj, true) },
		UpdateFunc: func(_, obj any) { seen(obj, true) },
		DeleteFunc: func(obj any) { seen(obj, false) },
	})
	informer.RunWithContext(ctx)
}
