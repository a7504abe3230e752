package hold

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// PendingFor is how long the holds of an unfinished lock outlive its plugin.
const PendingFor = 15 * time.Second

// maxClockSkew is how far the clock of a plugin may be ahead.
const maxClockSkew = 10 * time.Minute

// pendingUntil is zero without a mark. One that no plugin could have set has lapsed, or it would keep Flux paused unseen.
func (r *Reconciler) pendingUntil(obj *unstructured.Unstructured) time.Time {
	if obj == nil {
		return time.Time{}
	}
	until, _ := time.Parse(time.RFC3339, obj.GetAnnotations()[v1alpha1.LockPendingAnnotation])
	if until.After(r.Now().Add(PendingFor + maxClockSkew)) {
		return r.Now().Add(-time.Second)
	}
	return until
}

// whilePending marks the object for as long as work runs, so that the
// controller does not take the holds for leftovers. It returns the object as it was last seen.
func (r *Reconciler) whilePending(ctx context.Context, obj *unstructured.Unstructured, work func(context.Context) error) (*unstructured.Unstructured, error) {
	marked, err := r.Client.Mutate(ctx, obj, markPending(r.Now().Add(PendingFor)))
	if err != nil {
		return nil, err
	}
	result := make(chan error, 1)
	go func() { result <- work(ctx) }()
	ticker := time.NewTicker(PendingFor / 3)
	defer ticker.Stop()
	for {
		select {
		case err := <-result:
			return marked, err
		case <-ticker.C:
			_ = r.setPending(ctx, objmeta.IDOf(obj), r.Now().Add(PendingFor)) // if it lapses, the Sync after the lock sets the holds again
		}
	}
}

func (r *Reconciler) setPending(ctx context.Context, id objmeta.ID, until time.Time) error {
	obj, err := r.Client.Get(ctx, id)
	if err != nil {
		return err
	}
	if obj == nil {
		return errors.New("it has been deleted")
	}
	_, err = r.Client.Mutate(ctx, obj, markPending(until))
	return err
}

func markPending(until time.Time) kube.Edit {
	return func(obj *unstructured.Unstructured) error {
		objmeta.SetAnnotation(obj, v1alpha1.LockPendingAnnotation, until.UTC().Format(time.RFC3339))
		return nil
	}
}
