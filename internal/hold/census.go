package hold

import (
	"context"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Census is every lock and hold that a user can see.
type Census struct {
	Locks []*guard.Lock
	// Held has the held objects by the lock that they are held for.
	Held map[owners.ID][]owners.Object
	// FluxV1 are the objects that have only Flux v1's lock annotation.
	FluxV1 []owners.Object
	// Unreadable names the kinds that could not be listed.
	Unreadable []string
}

// TakeCensus looks through some kinds, in one namespace or, if that is empty, in all.
func TakeCensus(ctx context.Context, client *kube.Client, tables config.Config, kinds []kube.Kind, namespace string) (*Census, error) {
	census := &Census{Held: map[owners.ID][]owners.Object{}}
	var mu sync.Mutex
	seen := map[owners.ID]bool{}
	visit := func(obj owners.Object) {
		mu.Lock()
		defer mu.Unlock()
		if id := owners.IDOf(obj); !seen[id] {
			seen[id] = true
			census.add(obj, tables.Tools, namespace == "" || id.Home() == namespace)
		}
	}

	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelLists)
	for _, kind := range kinds {
		group.Go(func() error {
			err := eachCandidate(ctx, client, kind, namespace, visit)
			if err != nil && apierrors.ReasonForError(err) != "" && !apierrors.IsUnauthorized(err) {
				mu.Lock()
				defer mu.Unlock()
				census.Unreadable, err = append(census.Unreadable, kind.String()), nil
			}
			return err
		})
	}
	err := group.Wait()

	byName := func(a, b owners.Object) int {
		return strings.Compare(owners.IDOf(a).InventoryID(), owners.IDOf(b).InventoryID())
	}
	slices.SortFunc(census.Locks, func(a, b *guard.Lock) int { return strings.Compare(a.Object.InventoryID(), b.Object.InventoryID()) })
	slices.SortFunc(census.FluxV1, byName)
	for _, held := range census.Held {
		slices.SortFunc(held, byName)
	}
	slices.Sort(census.Unreadable)
	return census, err
}

func eachCandidate(ctx context.Context, client *kube.Client, kind kube.Kind, namespace string, visit func(owners.Object)) error {
	each := func(namespace, labels string) error {
		return client.EachMetadata(ctx, kube.Query{Kind: kind.GroupKind, Namespace: namespace, Labels: labels},
			func(obj *metav1.PartialObjectMetadata) { visit(obj) })
	}
	if namespace != "" && slices.Contains(config.FluxKinds(), kind.GroupKind) {
		_ = each("", v1alpha1.HeldLabel) // owners often live elsewhere, where a tenant may not look
	}
	switch {
	case namespace != "" && kind.GroupKind == owners.NamespaceID("").GroupKind():
		obj, err := client.Get(ctx, owners.NamespaceID(namespace))
		if obj != nil {
			visit(obj)
		}
		return err
	case namespace != "" && !kind.Namespaced:
		return nil
	case slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet", "CronJob", owners.HelmRelease}, kind.Kind):
		return each(namespace, "") // Flux v1 could lock these, and did so with an annotation
	case guard.IsWorkload(kind.GroupKind) || slices.Contains(config.FluxKinds(), kind.GroupKind):
		if err := each(namespace, v1alpha1.HeldLabel); err != nil {
			return err
		}
	}
	return each(namespace, v1alpha1.LockedLabel)
}

func (c *Census) add(obj owners.Object, tools owners.Tools, inScope bool) {
	record, _ := v1alpha1.HoldOf(obj)
	for _, encoded := range slices.Compact(slices.Sorted(slices.Values(record.Locks()))) {
		if lock, err := owners.ParseInventoryID(encoded); err == nil {
			c.Held[lock] = append(c.Held[lock], obj)
		}
	}
	annotations := obj.GetAnnotations()
	switch lock := guard.ReadLock(obj, tools); {
	case !inScope:
	case lock != nil:
		c.Locks = append(c.Locks, lock)
	case annotations["fluxcd.io/locked"] == "true" || annotations["flux.weave.works/locked"] == "true":
		c.FluxV1 = append(c.FluxV1, obj)
	}
}
