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

const parallelLists = 16

// scan lists the objects that may have a lock, a protection or a hold: in one namespace or,
// if that is empty, in all. It returns each once, in order, and the kinds that could not be listed.
func scan(ctx context.Context, client *kube.Client, served []kube.Kind, namespace string) (objects []objmeta.Object, unreadable []string, err error) {
	var mu sync.Mutex
	found := map[string]objmeta.Object{}
	visit := func(obj objmeta.Object) {
		mu.Lock()
		defer mu.Unlock()
		found[objmeta.IDOf(obj).InventoryID()] = obj
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelLists)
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
	each := func(namespace, labels string) error {
		return client.EachMetadata(ctx, kube.Query{Kind: kind.GroupKind, Namespace: namespace, Labels: labels},
			func(obj *metav1.PartialObjectMetadata) { visit(obj) })
	}
	facts, isNamespace := kinds.Of(kind.GroupKind), kind.GroupKind == objmeta.NamespaceID("").GroupKind()
	if namespace != "" && facts.IsPausable() {
		_ = each("", v1alpha1.HeldLabel) // owners often live elsewhere, where a tenant may not look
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
		return each(namespace, "") // no selector finds an annotation
	}
	labels := []string{v1alpha1.LockedLabel, v1alpha1.ProtectedLabel}
	if facts.Frozen || facts.IsPausable() || isNamespace {
		labels = append(labels, v1alpha1.HeldLabel)
	}
	for _, label := range labels {
		if err := each(namespace, label); err != nil {
			return err
		}
	}
	return nil
}
