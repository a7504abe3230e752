package state

import (
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// view is a summary of each object that a query selects. An informer keeps the summaries, and never the objects.
type view[T any] struct {
	informer *informer
	// index is the view's place among the summaries of an entry.
	index int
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
	v := &view[T]{s.informers[i], len(s.informers[i].summarizers)}
	v.informer.summarizers = append(v.informer.summarizers, func(obj *unstructured.Unstructured) any {
		if _, isLabelled, _ := unstructured.NestedString(obj.Object, "metadata", "labels", query.Labels); isLabelled || query.Labels == "" {
			if summary := summarize(obj); summary != nil {
				return summary
			}
		}
		return nil
	})
	v.informer.handlers = append(v.informer.handlers, func(id objmeta.ID, before, after *entry) {
		if was, is := v.summaryIn(before), v.summaryIn(after); was != nil || is != nil {
			changed(id, was, is)
		}
	})
	return v
}

// summaryIn takes an item of the informer's store, which may be nil.
func (v *view[T]) summaryIn(item any) (summary *T) {
	if e, _ := item.(*entry); e != nil {
		summary, _ = e.summaries[v.index].(*T)
	}
	return summary
}

// get returns nil for an object that the view does not have. A nil view has none.
func (v *view[T]) get(id objmeta.ID) *T {
	if v == nil {
		return nil
	}
	item, _, _ := v.informer.store.GetByKey(cache.NewObjectName(id.Namespace, id.Name).String()) // A store in memory does not fail.
	return v.summaryIn(item)
}

func (v *view[T]) list() []*T {
	items, _ := v.informer.store.ByIndex(byView, strconv.Itoa(v.index)) // The index exists.
	summaries := make([]*T, len(items))
	for i, item := range items {
		summaries[i] = v.summaryIn(item)
	}
	return summaries
}

// entry stands in for an object in the store of an informer.
type entry struct {
	namespace, name string
	// summaries has an item for each view, which is nil if that view leaves the object out.
	summaries []any
}

// byView is the index that finds the entries of one view.
const byView = "view"

func viewsOf(item any) (views []string, _ error) {
	for i, summary := range item.(*entry).summaries {
		if summary != nil {
			views = append(views, strconv.Itoa(i))
		}
	}
	return views, nil
}

// GetObjectMeta, GetObjectKind and DeepCopyObject let client-go take an entry for an object. An entry never changes.
func (e *entry) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: e.namespace, Name: e.name}
}
func (*entry) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (e *entry) DeepCopyObject() runtime.Object { return e }
