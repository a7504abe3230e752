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
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

const (
	// resyncInterval bounds a wait for something that no watch shows, such as a timeout.
	resyncInterval = time.Second
	// maxWatched is how many objects one wait watches. It lasts until all are done, so any few of them will do.
	maxWatched = 8
)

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
	watching, stopWatching := context.WithCancel(kube.WithoutSnapshot(ctx))
	defer stopWatching()
	timeout, changed, watched := time.After(options.Timeout), make(chan struct{}, 1), sets.New[objmeta.ID]()
	for expired := false; ; {
		ctx := r.snapshotFor(ctx, cause, slices.Concat(ids, ahead))
		outcome, err := r.sync(ctx, cause, ids)
		hasTime := options.Timeout != 0 && !expired
		if err != nil || !hasTime || !options.While(outcome) {
			outcome.Resumed, outcome.Orphans = nil, nil
			return outcome, errors.Join(err, r.report(ctx, cause, held, outcome))
		}
		for _, id := range outcome.awaitedObjects() {
			if !watched.Has(id) && watched.Len() < maxWatched {
				watched.Insert(id)
				go r.signalChanges(watching, id, changed)
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return outcome, ctx.Err()
		case <-timeout:
			expired = true
		case <-time.After(resyncInterval):
		}
	}
}

// awaitedObjects returns the objects whose change may end a wait.
func (o *Outcome) awaitedObjects() (ids []objmeta.ID) {
	for _, wait := range o.Waiting {
		ids = append(ids, objmeta.IDOf(wait.Object))
	}
	for _, ref := range o.Awaited {
		if manager, isManager := flux.ManagerID(ref); isManager {
			ids = append(ids, manager)
		}
	}
	if o.Object != nil {
		ids = append(ids, objmeta.IDOf(o.Object))
	}
	return ids
}

// signalChanges sends a signal for an object's present version, and for each later one. It ends with ctx, or if the object cannot be read.
func (r *Reconciler) signalChanges(ctx context.Context, id objmeta.ID, changed chan<- struct{}) {
	var last string
	_ = r.Client.Await(ctx, id, func(obj *unstructured.Unstructured) (bool, error) {
		if obj != nil && obj.GetResourceVersion() != last {
			last = obj.GetResourceVersion()
			select {
			case changed <- struct{}{}:
			default:
			}
		}
		return false, nil
	})
}
