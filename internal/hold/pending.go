package hold

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// PendingFor is how long the holds of an unfinished lock, pin or exclusion outlive its plugin.
const PendingFor = 15 * time.Second

// maxClockSkew is how far the clock of a plugin may be ahead.
const maxClockSkew = 10 * time.Minute

// pendingUntil is zero without a mark. One that no plugin could have set has lapsed, or it would keep Flux paused unseen.
func (r *Reconciler) pendingUntil(cause flux.HoldCause, obj *unstructured.Unstructured) time.Time {
	if obj == nil {
		return time.Time{}
	}
	until, _ := time.Parse(time.RFC3339, obj.GetAnnotations()[rowOf(cause).pendingKey])
	if until.After(r.Now().Add(PendingFor + maxClockSkew)) {
		return r.Now().Add(-time.Second)
	}
	return until
}

// whilePending marks the object for as long as work runs, so that the
// controller does not take the holds for leftovers. It returns the object as it was marked, which work also gets.
func (r *Reconciler) whilePending(ctx context.Context, cause flux.HoldCause, obj *unstructured.Unstructured, work func(marked *unstructured.Unstructured) error) (*unstructured.Unstructured, error) {
	marked, err := r.Client.Mutate(ctx, obj, markPending(cause, r.Now().Add(PendingFor)))
	if err != nil {
		return nil, err
	}
	result := make(chan error, 1)
	go func() { result <- work(marked) }()
	ticker := time.NewTicker(PendingFor / 3)
	defer ticker.Stop()
	for {
		select {
		case err := <-result:
			return marked, err
		case <-ticker.C:
			_ = r.setPending(ctx, cause, r.Now().Add(PendingFor)) // if it lapses, the Sync after the work sets the holds again
		}
	}
}

func (r *Reconciler) setPending(ctx context.Context, cause flux.HoldCause, until time.Time) error {
	obj, err := r.Client.Get(ctx, cause.Object)
	if err != nil {
		return err
	}
	if obj == nil {
		return errors.New("it has been deleted")
	}
	_, err = r.Client.Mutate(ctx, obj, markPending(cause, until))
	return err
}

// markPending removes the mark for the zero time.
func markPending(cause flux.HoldCause, until time.Time) kube.Edit {
	return func(obj *unstructured.Unstructured) error {
		objmeta.SetAnnotation(obj, rowOf(cause).pendingKey, stamp(until))
		return nil
	}
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// setUp runs work that sets a cause's holds by itself, step by step. Afterwards the holds are
// as the cause's plan has them, also if the work has failed or ctx has ended.
func (r *Reconciler) setUp(ctx context.Context, cause flux.HoldCause, obj *unstructured.Unstructured, work func(context.Context, *Outcome) error) error {
	written := &Outcome{objects: map[objmeta.ID]*unstructured.Unstructured{}}
	marked, err := r.whilePending(ctx, cause, obj, func(*unstructured.Unstructured) error { return work(ctx, written) })
	if marked == nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), PendingFor)
	defer cancel()
	if markErr := r.setPending(ctx, cause, time.Time{}); markErr != nil {
		return errors.Join(err, markErr)
	}
	atOnce := *r
	atOnce.ResumeNow = true // These pauses were short, and have kept no spec out.
	_, syncErr := atOnce.Sync(ctx, cause, slices.Collect(maps.Keys(written.objects))...)
	return errors.Join(err, syncErr)
}
