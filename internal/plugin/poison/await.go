package poison

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// enforcement is how far the webhook has got with some entries.
type enforcement struct {
	// waiting has the generation of each entry that is not enforced yet, and enforced the message of each that is.
	waiting  map[string]int64
	enforced map[string]string
	// refusal is set once the webhook has said that it does not enforce an entry.
	refusal error
}

func (e *enforcement) note(entry *v1alpha1.PoisonImage) {
	condition := meta.FindStatusCondition(entry.Status.Conditions, v1alpha1.ConditionEnforced)
	switch generation, isAwaited := e.waiting[entry.Name]; {
	case !isAwaited || condition == nil || condition.ObservedGeneration < generation:
	case condition.Status != metav1.ConditionTrue:
		e.refusal = fmt.Errorf("PoisonImage %s is stored, but not enforced: %s", entry.Name, condition.Message)
	default:
		delete(e.waiting, entry.Name)
		e.enforced[entry.Name] = condition.Message
	}
}

// awaitEnforced returns once the webhook reports every entry as enforced, or has reported none for a timeout.
// It returns the message of each that is enforced, by name.
func awaitEnforced(ctx context.Context, c *verb.Cluster, store *Store, entries []Entry, timeout time.Duration) (map[string]string, error) {
	defer c.Slow.Begin("the webhook to enforce the ban")()
	e := &enforcement{waiting: map[string]int64{}, enforced: map[string]string{}}
	for _, entry := range entries {
		e.waiting[entry.Name] = entry.Resource.Generation
	}
	for deadline := time.Now().Add(timeout); len(e.waiting) > 0 && e.refusal == nil; {
		first, left := slices.Min(slices.Collect(maps.Keys(e.waiting))), len(e.waiting)
		if time.Now().After(deadline) {
			return e.enforced, fmt.Errorf("PoisonImage %s is stored, but no webhook has reported it as enforced within %s: run kubectl fluxguard check", first, timeout)
		}
		var err error
		if left == 1 {
			err = e.watchOne(ctx, c, first, deadline)
		} else {
			err = e.listAll(ctx, store)
		}
		if err != nil {
			return e.enforced, fmt.Errorf("PoisonImage %s is stored, but its status is unknown: %w", first, err)
		}
		if len(e.waiting) < left {
			deadline = time.Now().Add(timeout)
		}
	}
	return e.enforced, e.refusal
}

// watchOne returns no error at its deadline.
func (e *enforcement) watchOne(ctx context.Context, c *verb.Cluster, name string, deadline time.Time) error {
	watching, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	err := c.Client.Await(watching, objmeta.ID{Group: v1alpha1.Group, Kind: "PoisonImage", Name: name}, func(obj *unstructured.Unstructured) (bool, error) {
		if obj == nil {
			return false, nil
		}
		var entry v1alpha1.PoisonImage
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &entry)
		e.note(&entry)
		return len(e.waiting) == 0 || e.refusal != nil, err
	})
	if ctx.Err() == nil && errors.Is(watching.Err(), context.DeadlineExceeded) {
		return nil
	}
	return err
}

// listAll also pauses before the next list, if one is needed.
func (e *enforcement) listAll(ctx context.Context, store *Store) error {
	list, err := store.List(ctx)
	for i := range list.Items {
		e.note(&list.Items[i])
	}
	if err == nil && e.refusal == nil && len(e.waiting) > 1 {
		select {
		case <-ctx.Done(): // The next list says so.
		case <-time.After(min(100*time.Millisecond*time.Duration(len(e.waiting)+len(e.enforced)), time.Second)):
		}
	}
	return err
}
