package state

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// view is a summary of each object that a query selects. An informer keeps the summaries, and never the objects.
type view[T any] struct {
	informer *informer
	// index is the view's place among the summaries of an entry.
	index int
	// label, if set, is one that the objects must have.
	label     string
	summaryOf func(*unstructured.Unstructured) *T
	changed   func(id objmeta.ID, before, after *T)

	mu sync.Mutex
	// listed is built on first use after a change. Each delete of a prune asks for all managers, locks and contests.
	listed []*T
}

// anyView is a view as its informer sees it. In a change, before or after may be nil.
type anyView interface {
	// summarize returns nil for an object that the view leaves out.
	summarize(*unstructured.Unstructured) any
	// outdate drops what the view has built from the store, if a change concerns the view.
	outdate(before, after *entry)
	// tell passes a change on, if it concerns the view.
	tell(id objmeta.ID, before, after *entry)
}

// newView takes a query for one label at most. summarize may return nil for an object that is of no interest.
// changed is called after each change, where before or after may be nil.
//
// The view shares the informer of all objects of its kind, if an earlier view has one. To list by label, an API server that
// cannot answer from its own cache decodes every object in etcd. With thousands of managers, that takes longer than a request may.
func newView[T any](s *State, query kube.Query, summarize func(*unstructured.Unstructured) *T, changed func(id objmeta.ID, before, after *T)) *view[T] {
	i := slices.IndexFunc(s.informers, func(known *informer) bool { return known.query == kube.Query{Kind: query.Kind} })
	if i < 0 {
		i, s.informers = len(s.informers), append(s.informers, &informer{query: query, crdChanged: make(chan struct{}, 1)})
	}
	in := s.informers[i]
	v := &view[T]{informer: in, index: len(in.views), label: query.Labels, summaryOf: summarize, changed: changed}
	in.views = append(in.views, v)
	return v
}

// summaryIn takes an entry, which may be nil.
func (v *view[T]) summaryIn(e *entry) (summary *T) {
	if e != nil && v.index < len(e.summaries) {
		summary, _ = e.summaries[v.index].(*T)
	}
	return summary
}

// get returns nil for an object that the view does not have. A nil view has none.
func (v *view[T]) get(id objmeta.ID) *T {
	if v == nil {
		return nil
	}
	return v.summaryIn(v.informer.store.get(cache.NewObjectName(id.Namespace, id.Name).String()))
}

// list returns a slice that is the caller's own.
func (v *view[T]) list() []*T {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.listed == nil {
		v.listed = []*T{}
		for _, item := range v.informer.store.list() {
			if summary := v.summaryIn(item); summary != nil {
				v.listed = append(v.listed, summary)
			}
		}
	}
	return slices.Clone(v.listed)
}

func (v *view[T]) summarize(obj *unstructured.Unstructured) any {
	if _, isLabelled, _ := unstructured.NestedString(obj.Object, "metadata", "labels", v.label); isLabelled || v.label == "" {
		if summary := v.summaryOf(obj); summary != nil {
			return summary
		}
	}
	return nil
}

func (v *view[T]) outdate(before, after *entry) {
	if v.summaryIn(before) != nil || v.summaryIn(after) != nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.listed = nil
	}
}

func (v *view[T]) tell(id objmeta.ID, before, after *entry) {
	if was, is := v.summaryIn(before), v.summaryIn(after); was != nil || is != nil {
		v.changed(id, was, is)
	}
}
