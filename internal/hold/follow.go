package hold

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/pkg/owners"
)

const pollInterval = 250 * time.Millisecond

// Find returns the objects that are held for a reason: where its plan leads,
// and among some further kinds in its namespace.
func (k *Keeper) Find(ctx context.Context, reason owners.Reason, obj *unstructured.Unstructured, kinds ...schema.GroupKind) ([]*unstructured.Unstructured, error) {
	plan, err := k.planFor(ctx, reason, obj)
	if err != nil {
		return nil, err
	}
	if namespace := reason.Object.Home(); namespace != "" {
		kept, errs := k.list(ctx, kinds, namespace, keptLabels())
		if err := errors.Join(slices.DeleteFunc(errs, apierrors.IsForbidden)...); err != nil {
			return nil, err
		}
		for _, obj := range kept {
			plan.seen[owners.IDOf(obj)] = obj
		}
	}
	return plan.heldFor(reason), nil
}

// Patience says how long to follow a reason's holds, and while what is true.
type Patience struct {
	Timeout time.Duration
	While   func(*Outcome) bool
}

// Follow syncs a reason until it has nothing left to wait for. It reports on the
// objects that were held beforehand, even if the webhook has lifted them first.
func (k *Keeper) Follow(ctx context.Context, reason owners.Reason, held []*unstructured.Unstructured, patience Patience) (*Outcome, error) {
	ids := make([]owners.ID, len(held))
	for i, obj := range held {
		ids[i] = owners.IDOf(obj)
	}
	timeout := time.After(patience.Timeout)
	for expired := false; ; {
		outcome, err := k.Sync(ctx, reason, ids...)
		if err != nil || expired || patience.Timeout == 0 || !patience.While(outcome) {
			outcome.Resumed, outcome.Orphans = nil, nil
			return outcome, errors.Join(err, k.report(ctx, reason, held, outcome))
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
