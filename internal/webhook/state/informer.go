package state

import (
	"cmp"
	"context"
	"errors"
	"io"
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
)

// informer watches one query. It follows the CRD of its kind: while there is none, it is synced and empty.
type informer struct {
	reflector *cache.Reflector
	store     store
	query     kube.Query
	views     []anyView

	// served is false while the kind has no CRD, and watching is false while the informer may be missing changes.
	served, watching atomic.Bool
	// crdChanged has room for one signal.
	crdChanged chan struct{}
}

// connect prepares the informer to run, once it has all its views.
func (in *informer) connect(source cache.ListerWatcher) {
	in.store.summarize = func(obj *unstructured.Unstructured) *entry { return newEntry(obj, in.views) }
	in.store.changed = in.handle
	in.reflector = cache.NewReflector(source, &unstructured.Unstructured{}, &in.store, 0)
}

func (in *informer) handle(was, is *entry) {
	// Whoever is told of the change through one view must find it in the others too.
	for _, v := range in.views {
		v.outdate(was, is)
	}
	for _, v := range in.views {
		v.tell(cmp.Or(is, was).id(in.query.Kind), was, is)
	}
}

// source lists and watches for an informer. It does its own retries, because client-go backs off for up to a minute.
// A replica would be that far behind after a restart of the API server, and would miss a new ban or lock.
type source struct {
	*informer
	state *State
}

func reconnect() wait.Backoff {
	return wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.5, Cap: 2 * time.Second, Steps: 10}
}

func (s source) resource() (dynamic.ResourceInterface, error) {
	resource, err := s.state.client.Resource(s.query.Kind, "")
	if err == nil || meta.IsNoMatchError(err) {
		s.served.Store(err == nil)
	}
	return resource, err
}

// list returns only with a result, or when ctx has ended.
func (s source) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	for backoff := reconnect(); ; {
		all, err := s.listOnce(ctx)
		if err == nil || meta.IsNoMatchError(err) {
			return all, nil
		}
		s.state.mapper.Forget(s.query.Kind)
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(backoff.Step()):
			s.state.log.Warn("watch failed", "kind", s.query.Kind.String(), "error", err)
		}
	}
}

// listOnce summarizes each page before it asks for the next, where client-go would first collect all the objects.
// A page of 100 managers, with their inventories, has a few MiB.
func (s source) listOnce(ctx context.Context) (*metainternalversion.List, error) {
	all := &metainternalversion.List{}
	resource, err := s.resource()
	// With no resourceVersion, the list is never older than what was seen before.
	for options := (metav1.ListOptions{LabelSelector: s.query.Labels, FieldSelector: s.query.Fields, Limit: 100}); err == nil; {
		var page *unstructured.UnstructuredList
		if page, err = resource.List(ctx, options); err != nil {
			break
		}
		for i := range page.Items {
			all.Items = append(all.Items, newEntry(&page.Items[i], s.views))
		}
		if all.ResourceVersion, options.Continue = page.GetResourceVersion(), page.GetContinue(); options.Continue == "" {
			break
		}
	}
	return all, err
}

func (s source) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	resource, err := s.resource()
	// A kind without a CRD was listed as empty, at no version. A watch from there starts with every object that exists.
	if wasListedAsEmpty := options.ResourceVersion == ""; wasListedAsEmpty && meta.IsNoMatchError(err) {
		resource, err = s.awaitCRD(ctx)
	}
	var events watch.Interface
	if err == nil {
		options.LabelSelector, options.FieldSelector = s.query.Labels, s.query.Fields
		events, err = resource.Watch(ctx, options)
	}
	if err != nil && ctx.Err() != nil {
		return nil, io.EOF // client-go logs any other error.
	}
	if err != nil {
		s.state.mapper.Forget(s.query.Kind)
		return nil, errors.New(err.Error()) // With an error that it does not know, client-go lists again and does not back off here.
	}
	s.watching.Store(true)
	return openWatch{events, &s.watching}, nil
}

// awaitCRD asks a few times after each event, since discovery shows a CRD a moment later.
func (s source) awaitCRD(ctx context.Context) (dynamic.ResourceInterface, error) {
	for retries, backoff := 0, reconnect(); ; retries-- {
		delay := 5 * time.Minute
		if retries > 0 {
			delay = backoff.Step()
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(delay):
		case <-s.crdChanged:
			retries, backoff = 7, reconnect()
		}
		if resource, err := s.resource(); !meta.IsNoMatchError(err) {
			return resource, err
		}
	}
}

// openWatch clears a flag when client-go is done with a watch.
type openWatch struct {
	watch.Interface
	isOpen *atomic.Bool
}

func (w openWatch) Stop() {
	w.isOpen.Store(false)
	w.Interface.Stop()
}

// withoutStreaming has client-go list before it watches. A list that is streamed arrives faster than it is summarized,
// and each informer then buffers megabytes of it.
type withoutStreaming struct{ *cache.ListWatch }

func (withoutStreaming) IsWatchListSemanticsUnSupported() bool { return true }
