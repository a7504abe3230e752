package hold

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Holds are the held objects of a cluster, by the lock that they are held for.
type Holds map[owners.ID][]*unstructured.Unstructured

// Locks returns the locks in a stable order.
func (h Holds) Locks() []owners.ID {
	locks := make([]owners.ID, 0, len(h))
	for lock := range h {
		locks = append(locks, lock)
	}
	slices.SortFunc(locks, func(a, b owners.ID) int { return strings.Compare(a.String(), b.String()) })
	return locks
}

// All finds holds by their own label, so also those whose lock is gone. With
// an error, it still returns what it could read.
func (k *Keeper) All(ctx context.Context, kinds []kube.Kind) (Holds, error) {
	found, errs := make([][]*unstructured.Unstructured, len(kinds)), make([]error, len(kinds))
	var group errgroup.Group
	group.SetLimit(parallelLists)
	for i, kind := range kinds {
		group.Go(func() error {
			found[i], errs[i] = k.Client.List(ctx, kube.Query{Kind: kind.GroupKind, Labels: v1alpha1.HeldLabel})
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs

	holds := Holds{}
	for _, obj := range slices.Concat(found...) {
		if isCopy(obj) {
			continue
		}
		record, err := v1alpha1.HoldOf(obj)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", owners.IDOf(obj), err))
		}
		for _, encoded := range slices.Compact(slices.Sorted(slices.Values(record.Locks()))) {
			lock, err := owners.ParseInventoryID(encoded)
			if err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", owners.IDOf(obj), err))
				continue
			}
			holds[lock] = append(holds[lock], obj)
		}
	}
	return holds, errors.Join(errs...)
}

// isCopy finds the label without its record, as Kubernetes copies it to a held
// Service's Endpoints, and kubectl expose to a held Deployment's Service.
func isCopy(obj *unstructured.Unstructured) bool {
	holders := owners.Key{Label: v1alpha1.HeldLabel}.Holders(obj)
	return len(holders) == 1 && (holders[0] == "kube-controller-manager" || holders[0] == "kubectl-expose")
}

// Needed reports whether a lock still has a use for its holds.
func (k *Keeper) Needed(ctx context.Context, lock owners.ID) (bool, error) {
	obj, err := k.Client.Get(ctx, lock)
	if obj == nil {
		return false, err
	}
	return pendingUntil(obj).After(k.Now()) || k.wantsHolds(obj, guard.ReadLock(obj, k.Tools)), nil
}

// Lift lifts holds whether or not their locks stand. One failure does not stop the rest.
func (k *Keeper) Lift(ctx context.Context, holds Holds) (*Outcome, error) {
	outcome := &Outcome{}
	var errs []error
	for _, lock := range holds.Locks() {
		var steps []*Step
		for _, obj := range holds[lock] {
			steps = append(steps, &Step{Object: obj})
		}
		errs = append(errs, k.write(ctx, lock, steps, outcome))
	}
	return outcome, errors.Join(errs...)
}
