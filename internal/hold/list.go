package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Holds are the held objects of a cluster, by the cause that they are held for.
type Holds map[flux.HoldCause][]*unstructured.Unstructured

// Causes returns the causes in a stable order.
func (h Holds) Causes() []flux.HoldCause {
	return slices.SortedFunc(maps.Keys(h), flux.HoldCause.Compare)
}

// String counts the causes, as in "2 locks and 1 protection".
func (h Holds) String() string {
	counts := map[flux.CauseKind]int{}
	for cause := range h {
		counts[cause.Kind]++
	}
	var parts []string
	for _, row := range causeTable() {
		if counts[row.kind] > 0 || row.kind == flux.ForLock {
			parts = append(parts, text.Count(counts[row.kind], string(row.kind)))
		}
	}
	return strings.Join(parts, " and ")
}

// keptLabels select the objects with an opt-out of ours. Format 1 had only the second.
func keptLabels() []string { return []string{v1alpha1.KeptLabel, v1alpha1.TransferredLabel} }

// list returns the objects of some kinds that have any of some labels, each
// once, and an error for each kind that could not be listed.
func (r *Reconciler) list(ctx context.Context, kinds []schema.GroupKind, namespace string, labels []string) ([]*unstructured.Unstructured, []error) {
	var mu sync.Mutex
	found, errs := map[objmeta.ID]*unstructured.Unstructured{}, make([]error, len(kinds))
	collect := func(obj *unstructured.Unstructured) {
		mu.Lock()
		defer mu.Unlock()
		found[objmeta.IDOf(obj)] = obj
	}
	var group errgroup.Group
	group.SetLimit(max(parallelLists, r.Client.InFlight()))
	for i, kind := range kinds {
		for _, label := range labels {
			group.Go(func() error {
				err := r.Client.Each(ctx, kube.Query{Kind: kind, Namespace: namespace, Labels: label}, collect)
				mu.Lock()
				defer mu.Unlock()
				errs[i] = cmp.Or(errs[i], err)
				return nil
			})
		}
	}
	_ = group.Wait() // the errors are in errs
	return slices.SortedFunc(maps.Values(found), byName), errs
}

// All finds holds by their own labels, so also those whose cause is gone. With
// an error, it still returns what it could read.
func (r *Reconciler) All(ctx context.Context, kinds []kube.Kind) (Holds, error) {
	objects, errs := r.list(ctx, kube.GroupKinds(kinds), "", append(keptLabels(), v1alpha1.HeldLabel))
	holds := Holds{}
	for _, obj := range objects {
		record, isDamaged := readHolds(obj)
		causes := record.Causes()
		if own := ForLock(objmeta.IDOf(obj)); isDamaged && !slices.Contains(causes, own) {
			causes = append(causes, own)
		}
		for _, cause := range causes {
			holds[cause] = append(holds[cause], obj)
		}
	}
	return holds, errors.Join(errs...)
}

// Needed reports whether a cause still has a use for its holds.
func (r *Reconciler) Needed(ctx context.Context, cause flux.HoldCause) (bool, error) {
	obj, err := r.Client.Get(ctx, cause.Object)
	if obj == nil {
		return false, err
	}
	row := rowOf(cause)
	if !row.endsByItself {
		return row.isInForce(r, obj) || !r.pendingFor(cause, obj).IsZero(), nil
	}
	plan, err := r.planFor(ctx, cause, obj)
	return err == nil && plan.Unfinished(), err
}

// Lift lifts holds at once, whether or not their causes stand. One failure does not stop the rest.
func (r *Reconciler) Lift(ctx context.Context, holds Holds) (*Outcome, error) {
	outcome, atOnce := &Outcome{}, *r
	atOnce.ResumeNow = true
	var errs []error
	for _, cause := range holds.Causes() {
		errs = append(errs, atOnce.applyPlan(ctx, cause, newPlan(holds[cause]...), nil, outcome))
		for _, id := range outcome.Forbidden {
			errs = append(errs, fmt.Errorf("hold on %s: you may not patch it", id))
		}
	}
	return outcome, errors.Join(errs...)
}

// eachVisible lists some kinds in all namespaces, or failing that in one. What is forbidden there too is left to the controller.
// It visits the objects in the order of the kinds.
func (r *Reconciler) eachVisible(ctx context.Context, kinds []schema.GroupKind, labels, namespace string, visit func(*unstructured.Unstructured)) (firstErr error) {
	parallel.InOrder(r.Client.InFlight(), kinds, func(kind schema.GroupKind, awaitTurn func()) {
		query := kube.Query{Kind: kind, Labels: labels}
		err := r.Client.Each(ctx, query, parallel.After(awaitTurn, visit))
		if apierrors.IsForbidden(err) {
			query.Namespace = namespace
			err = r.Client.Each(ctx, query, parallel.After(awaitTurn, visit))
		}
		if awaitTurn(); firstErr == nil && err != nil && !apierrors.IsForbidden(err) {
			firstErr = fmt.Errorf("listing %s: %w", kind, err)
		}
	})
	return firstErr
}
