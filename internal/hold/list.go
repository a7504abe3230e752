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
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Holds are the held objects of a cluster, by the reason that they are held for.
type Holds map[flux.HoldCause][]*unstructured.Unstructured

// Causes returns the reasons in a stable order.
func (h Holds) Causes() []flux.HoldCause {
	return slices.SortedFunc(maps.Keys(h), flux.HoldCause.Compare)
}

// String counts the reasons, as in "2 locks and 1 protection".
func (h Holds) String() string {
	counts := map[flux.CauseKind]int{}
	for cause := range h {
		counts[cause.Kind]++
	}
	parts := []string{text.Count(counts[flux.ForLock], "lock")}
	for _, kind := range []flux.CauseKind{flux.ForFreeze, flux.ForTransfer, flux.ForProtection, flux.ForDrop} {
		if counts[kind] > 0 {
			parts = append(parts, text.Count(counts[kind], string(kind)))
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
	group.SetLimit(parallelLists)
	for i, kind := range kinds {
		group.Go(func() error {
			for _, label := range labels {
				errs[i] = cmp.Or(errs[i], r.Client.Each(ctx, kube.Query{Kind: kind, Namespace: namespace, Labels: label}, collect))
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	return slices.SortedFunc(maps.Values(found), byName), errs
}

// All finds holds by their own labels, so also those whose reason is gone. With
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

// Needed reports whether a reason still has a use for its holds.
func (r *Reconciler) Needed(ctx context.Context, cause flux.HoldCause) (bool, error) {
	obj, err := r.Client.Get(ctx, cause.Object)
	if obj == nil {
		return false, err
	}
	if cause.Kind == flux.ForLock {
		return r.pendingUntil(obj).After(r.Now()) || r.wantsHolds(obj, guard.ReadLock(obj, r.Tools)), nil
	}
	if cause.Kind == flux.ForFreeze {
		return isInFreeze(obj), nil
	}
	plan, err := r.planFor(ctx, cause, obj)
	return err == nil && plan.Unfinished(), err
}

// Lift lifts holds at once, whether or not their reasons stand. One failure does not stop the rest.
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
