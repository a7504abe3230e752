package state

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// kindCache is an informer that keeps only a summary of each object, and that
// follows its kind's CRD: while there is none, it is synced and empty.
type kindCache[T any] struct {
	query kube.Query
	// summarize may return nil for an object that is of no interest.
	summarize func(*unstructured.Unstructured) *T
	// changed is called after each change. before or after may be nil.
	changed   func(id objmeta.ID, before, after *T)
	followers []follower

	mu     sync.RWMutex
	items  map[objmeta.ID]*T
	synced atomic.Bool
	served atomic.Bool
	// watching is false while the cache knows that it may be missing changes.
	watching atomic.Bool
	// crdChanged has room for one signal.
	crdChanged chan struct{}
}

// runner is a cache of any type.
type runner interface {
	cache.ReflectorStore
	run(context.Context, *State)
	selection() kube.Query
	hasSynced() bool
	crdCameOrWent()
	lead(follower)
	summarized(*unstructured.Unstructured) runtime.Object
	forget(objmeta.ID)
}

func newKindCache[T any](s *State, query kube.Query, summarize func(*unstructured.Unstructured) *T, changed func(objmeta.ID, *T, *T)) *kindCache[T] {
	c := &kindCache[T]{query: query, summarize: summarize, changed: changed, items: map[objmeta.ID]*T{}, crdChanged: make(chan struct{}, 1)}
	s.caches = append(s.caches, c)
	return c
}

func (c *kindCache[T]) selection() kube.Query { return c.query }
func (c *kindCache[T]) hasSynced() bool       { return c.synced.Load() }

func (c *kindCache[T]) crdCameOrWent() {
	select {
	case c.crdChanged <- struct{}{}:
	default:
	}
}

func (c *kindCache[T]) get(id objmeta.ID) *T {
	if c == nil {
		return nil
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.items[id]
}

func (c *kindCache[T]) appendAll(to []*T) []*T {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, item := range c.items {
		to = append(to, item)
	}
	return to
}

// reconnect is far shorter than client-go's default, which would leave a
// replica up to a minute behind after a restart of the API server.
func reconnect() wait.Backoff {
	return wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.5, Cap: 2 * time.Second, Steps: 10}
}

func (c *kindCache[T]) run(ctx context.Context, s *State) {
	backoff := reconnect()
	var retries int // discovery shows a CRD a moment after its event
	for ctx.Err() == nil {
		resource, err := s.client.Resource(c.query.Kind, "")
		unserved := meta.IsNoMatchError(err)
		if err == nil {
			c.served.Store(true)
			started := time.Now()
			err = c.watch(ctx, resource)
			if time.Since(started) > time.Minute {
				backoff = reconnect()
			}
			c.watching.Store(false)
			s.mapper.Forget(c.query.Kind)
		}

		delay := backoff.Step()
		if unserved {
			c.served.Store(false)
			_ = c.Replace(nil, "")
			retries--
			if retries < 0 {
				delay = 5 * time.Minute
			}
		} else if err != nil && ctx.Err() == nil {
			s.log.Warn("watch failed", "kind", c.query.Kind.String(), "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(delay):
		case <-c.crdChanged:
			retries, backoff = 6, reconnect()
		}
	}
}

func (c *kindCache[T]) watch(ctx context.Context, resource dynamic.ResourceInterface) error {
	selected := func(options metav1.ListOptions) metav1.ListOptions {
		options.LabelSelector, options.FieldSelector = c.query.Labels, c.query.Fields
		return options
	}
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			// No resourceVersion, so it is never older than what was seen before.
			return c.list(ctx, resource, selected(metav1.ListOptions{Limit: pageSize}))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			events, err := resource.Watch(ctx, selected(options))
			c.watching.Store(err == nil)
			return events, err
		},
	}
	options := cache.ReflectorOptions{Name: c.query.Kind.String(), Backoff: new(reconnect())}
	return cache.NewReflectorWithOptions(source, &unstructured.Unstructured{}, c, options).ListAndWatchWithContext(ctx)
}

// pageSize keeps a page of managers, with their inventories, to a few MiB.
const pageSize = 100

// list is for an API server that cannot stream. It summarizes each page before it
// asks for the next, where the reflector would collect all the objects first.
func (c *kindCache[T]) list(ctx context.Context, resource dynamic.ResourceInterface, options metav1.ListOptions) (runtime.Object, error) {
	all := &metainternalversion.List{}
	for {
		page, err := resource.List(ctx, options)
		if err != nil {
			return nil, err
		}
		for i := range page.Items {
			all.Items = append(all.Items, c.summaryOf(&page.Items[i]))
		}
		options.Continue = page.GetContinue()
		if options.Continue == "" {
			all.ResourceVersion = page.GetResourceVersion()
			return all, nil
		}
	}
}

// summary stands in for an object while the reflector collects a list.
type summary[T any] struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	item       *T
	followedAs map[int]runtime.Object
}

// DeepCopyObject has nothing to copy: a summary never changes.
func (d *summary[T]) DeepCopyObject() runtime.Object { return d }

func (c *kindCache[T]) summaryOf(obj *unstructured.Unstructured) *summary[T] {
	name := metav1.ObjectMeta{Namespace: obj.GetNamespace(), Name: obj.GetName()}
	return &summary[T]{ObjectMeta: name, item: c.summarize(obj), followedAs: c.followedAs(obj)}
}

// Transformer summarizes objects as they stream in, so that the full list is
// never in memory.
func (c *kindCache[T]) Transformer() cache.TransformFunc {
	return func(obj any) (any, error) { return c.convert(obj) }
}

func (c *kindCache[T]) convert(obj any) (*summary[T], error) {
	switch obj := obj.(type) {
	case *summary[T]:
		return obj, nil
	case *unstructured.Unstructured:
		return c.summaryOf(obj), nil
	}
	return nil, fmt.Errorf("watching %s: unexpected %T", c.query.Kind, obj)
}

func (c *kindCache[T]) id(d *summary[T]) objmeta.ID {
	return objmeta.ID{Group: c.query.Kind.Group, Kind: c.query.Kind.Kind, Namespace: d.Namespace, Name: d.Name}
}

func (c *kindCache[T]) put(obj any, exists bool) error {
	d, err := c.convert(obj)
	if err != nil {
		return err
	}
	if exists {
		c.set(c.id(d), d.item)
	} else {
		c.set(c.id(d), nil)
	}
	return c.tellFollowers(d, exists)
}

func (c *kindCache[T]) forget(id objmeta.ID) {
	if c.get(id) != nil {
		c.set(id, nil)
	}
}

// set takes nil for an object that has gone.
func (c *kindCache[T]) set(id objmeta.ID, after *T) {
	c.mu.Lock()
	before := c.items[id]
	if after != nil {
		c.items[id] = after
	} else {
		delete(c.items, id)
	}
	c.mu.Unlock()
	if before != nil || after != nil {
		c.changed(id, before, after)
	}
}

// Add, Update, Delete, Replace and Resync make a cache a cache.ReflectorStore.
func (c *kindCache[T]) Add(obj any) error    { return c.put(obj, true) }
func (c *kindCache[T]) Update(obj any) error { return c.put(obj, true) }
func (c *kindCache[T]) Delete(obj any) error { return c.put(obj, false) }
func (c *kindCache[T]) Resync() error        { return nil }

func (c *kindCache[T]) Replace(objects []any, _ string) error {
	items := make(map[objmeta.ID]*T, len(objects))
	var all []*summary[T]
	var errs []error
	for _, obj := range objects {
		d, err := c.convert(obj)
		errs = append(errs, err)
		if err != nil {
			continue
		}
		if all = append(all, d); d.item != nil {
			items[c.id(d)] = d.item
		}
	}
	c.mu.Lock()
	previous := c.items
	c.items = items
	c.mu.Unlock()

	// Only this goroutine writes, so both maps can be read without the lock.
	for id, after := range items {
		c.changed(id, previous[id], after)
	}
	for id, before := range previous {
		if items[id] == nil {
			c.changed(id, before, nil)
		}
	}
	errs = append(errs, c.replaceFollowers(all))
	c.synced.Store(true)
	return errors.Join(errs...)
}
