package kube

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

const (
	// recheckInterval is how often a condition is asked without news, since it may depend on more than its object.
	recheckInterval = 250 * time.Millisecond
	// rereadInterval bounds the wait on a watch that has stalled, or that began after its object was deleted.
	rereadInterval = 5 * time.Second
)

// Condition reports whether a wait is over. It gets nil for an object that does not exist.
type Condition func(*unstructured.Unstructured) (isOver bool, err error)

// Await returns once an object meets a condition, or ctx has ended. It watches the object, and polls where it may not.
// The condition may still get an older state after a write of its own, so start a new wait after a write.
func (c *Client) Await(ctx context.Context, id objmeta.ID, condition Condition) error {
	for reading := ctx; ; reading = WithoutSnapshot(ctx) {
		obj, err := c.GetTogether(reading, id)
		if err != nil {
			return err
		}
		if isOver, err := condition(obj); isOver || err != nil {
			return err
		}
		isOver, err := c.follow(WithoutSnapshot(ctx), id, obj, condition)
		if DropAnswers(ctx); isOver || err != nil {
			return err
		}
	}
}

// follow gives a condition the changes of an object, until it is time to read that again.
func (c *Client) follow(ctx context.Context, id objmeta.ID, last *unstructured.Unstructured, condition Condition) (isOver bool, err error) {
	watching, cancel := context.WithTimeout(ctx, rereadInterval)
	defer cancel()
	// events is nil without a watch. The next tick then ends this round.
	var events <-chan watch.Event
	if resource, err := c.Resource(id.GroupKind(), id.Namespace); err == nil {
		// Without a resourceVersion, the first event has the present state.
		if watcher, err := resource.Watch(watching, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", id.Name).String()}); err == nil {
			defer watcher.Stop()
			events = watcher.ResultChan()
		}
	}
	ticker := time.NewTicker(recheckInterval)
	defer ticker.Stop()
	for !isOver && err == nil {
		select {
		case <-watching.Done():
			return false, ctx.Err()
		case <-ticker.C:
			if events == nil {
				return false, nil
			}
		case event := <-events:
			obj, isObject := event.Object.(*unstructured.Unstructured)
			if !isObject || event.Type != watch.Added && event.Type != watch.Modified {
				events = nil // The watch has failed, or the object is gone.
				continue
			}
			last = obj
		}
		isOver, err = condition(last)
	}
	return isOver, err
}

// AwaitEach gives a condition each selected object, and then each change of one, until that ends the wait or ctx has ended.
// It watches the objects, and lists them every second where it may not. The condition does not learn of a deletion.
func (c *Client) AwaitEach(ctx context.Context, q Query, condition Condition) error {
	ctx = WithoutSnapshot(ctx)
	resource, err := c.Resource(q.Kind, q.Namespace)
	var isOver bool
	ask := func(obj *unstructured.Unstructured) {
		if !isOver && err == nil {
			isOver, err = condition(obj)
		}
	}
	for err == nil {
		// A watch that has gone quiet may have stalled, so it is started anew.
		watching, stop := context.WithCancel(ctx)
		quiet := time.AfterFunc(rereadInterval, stop)
		// Without a resourceVersion, the first events have the present state.
		if watcher, watchErr := resource.Watch(watching, metav1.ListOptions{LabelSelector: q.Labels, FieldSelector: q.Fields}); watchErr == nil {
			for event := range watcher.ResultChan() {
				quiet.Reset(rereadInterval)
				if obj, isObject := event.Object.(*unstructured.Unstructured); isObject && event.Type != watch.Deleted {
					ask(obj)
				}
				if isOver || err != nil {
					break
				}
			}
			watcher.Stop()
		} else if listErr := c.Each(ctx, q, ask); listErr != nil {
			err = listErr
		}
		quiet.Stop()
		stop()
		if isOver || err != nil {
			break
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Second):
		}
	}
	return err
}
