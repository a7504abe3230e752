package lock

import (
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// scan lists the objects that may have a lock, a protection or a hold: in one namespace or,
// if that is empty, in all. It returns each once, in order, and the kinds that could not be listed.
// It calls seesHeldManager as soon as it meets a Flux object with a hold.
func scan(ctx context.Context, client *kube.Client, served []kube.Kind, namespace string, seesHeldManager func()) (objects []objmeta.Object, unreadable []string, err error) {
	var mu sync.Mutex
	found := map[string]objmeta.Object{}
	visit := func(obj objmeta.Object) {
		mu.Lock()
		defer mu.Unlock()
		id := objmeta.IDOf(obj)
		found[id.InventoryID()] = obj
		if obj.GetLabels()[v1alpha1.HeldLabel] != "" && kinds.Of(id.GroupKind()).IsPausable() {
			seesHeldManager()
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(client.InFlight())
	for _, kind := range served {
		group.Go(func() error {
			err := scanKind(ctx, client, kind, namespace, visit)
			if !kube.IsAboutOneKind(err) {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			unreadable = append(unreadable, kind.String())
			return nil
		})
	}
	err = group.Wait()
	for _, id := range slices.Sorted(maps.Keys(found)) {
		objects = append(objects, found[id])
	}
	slices.Sort(unreadable)
	return objects, unreadable, err
}

func scanKind(ctx context.Context, client *kube.Client, kind kube.Kind, namespace string, visit func(objmeta.Object)) error {
	query, visitMetadata := kube.Query{Kind: kind.GroupKind, Namespace: namespace}, func(obj *metav1.PartialObjectMetadata) { visit(obj) }
	facts, isNamespace := kinds.Of(kind.GroupKind), kind.GroupKind == objmeta.NamespaceID("").GroupKind()
	if namespace != "" && facts.IsPausable() {
		// Owners often live elsewhere, where a tenant may not look.
		var elsewhere sync.WaitGroup
		defer elsewhere.Wait()
		elsewhere.Go(func() {
			_ = client.EachMetadata(ctx, kube.Query{Kind: kind.GroupKind, Labels: v1alpha1.HeldLabel}, visitMetadata)
		})
	}
	switch {
	case namespace != "" && isNamespace:
		obj, err := client.Get(ctx, objmeta.NamespaceID(namespace))
		if obj != nil {
			visit(obj)
		}
		return err
	case namespace != "" && !kind.Namespaced:
		return nil
	case facts.FluxV1Lock:
		return client.EachMetadata(ctx, query, visitMetadata) // no selector finds an annotation
	case facts.Manager:
		return client.EachMetadata(ctx, query, visitMetadata) // For each selector, the API server may decode every inventory again.
	}
	labels := []string{v1alpha1.LockedLabel, v1alpha1.ProtectedLabel}
	if facts.Frozen || facts.IsPausable() || isNamespace {
		labels = append(labels, v1alpha1.HeldLabel)
	}
	return client.EachLabelled(ctx, query, labels, visitMetadata)
}
