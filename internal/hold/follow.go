package hold

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

const pollInterval = 250 * time.Millisecond

// Find returns the objects that are held for a cause: where its plan leads,
// and among some further kinds in its namespace.
func (r *Reconciler) Find(ctx context.Context, cause flux.HoldCause, obj *unstructured.Unstructured, kinds ...schema.GroupKind) ([]*unstructured.Unstructured, error) {
	listKept := parallel.Start(func() ([]*unstructured.Unstructured, error) {
		if cause.Object.Home() == "" {
			return nil, nil
		}
		kept, errs := r.list(ctx, kinds, cause.Object.Home(), keptLabels())
		return kept, errors.Join(slices.DeleteFunc(errs, apierrors.IsForbidden)...)
	})
	plan, planErr := r.planFor(ctx, cause, obj)
	kept, listErr := listKept()
	if err := cmp.Or(planErr, listErr); err != nil {
		return nil, err
	}
	for _, obj := range kept {
		plan.seen[objmeta.IDOf(obj)] = obj
	}
	return plan.heldFor(cause), nil
}

// WaitOptions say how long Follow waits: up to Timeout, for as long as While is true. The zero value does not wait.
type WaitOptions struct {
	Timeout time.Duration
	While   func(*Outcome) bool
}

// Follow syncs a cause until it has nothing left to wait for. It reports on the
// objects that were held beforehand, even if the webhook has lifted them first.
func (r *Reconciler) Follow(ctx context.Context, cause flux.HoldCause, held []*unstructured.Unstructured, options WaitOptions) (*Outcome, error) {
	var ids, ahead []objmeta.ID
	for _, obj := range held {
		ids, ahead = append(ids, objmeta.IDOf(obj)), append(ahead, r.surroundingsOf(obj)...)
	}
	timeout := time.After(options.Timeout)
	for expired := false; ; {
		ctx := r.snapshotFor(ctx, cause, slices.Concat(ids, ahead))
		outcome, err := r.sync(ctx, cause, ids)
		hasTime := options.Timeout != 0 && !expired
		if err != nil || !hasTime || !options.While(outcome) {
			outcome.Resumed, outcome.Orphans = nil, nil
			return outcome, errors.Join(err, r.report(ctx, cause, held, outcome))
		}
		select {
		case <-ctx.Done():
			return outcome, ctx.Err()
		case <-timeout:
			expired = true
		case <-time.After(pollInterval):
		}
	}
}
