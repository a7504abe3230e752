package live

import (
	"cmp"
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// fewGets is the most objects for which separate requests are cheaper than a list that no label narrows.
const fewGets = 5

// Query asks for one object, and takes the answer.
type Query struct {
	ID objmeta.ID
	// Kind is nil if the cluster does not serve it.
	Kind *meta.RESTMapping
	// Label=Value is expected on the object. It narrows the list, and the object is found without it too.
	Label, Value string

	// Object and Err are the answer. Both are nil for an object that does not exist.
	Object *unstructured.Unstructured
	Err    error
}

// Fetch answers queries, with one list for each kind and label. It does not remember the answers.
func (c *Cluster) Fetch(ctx context.Context, queries []*Query) {
	type batch struct {
		kind  *meta.RESTMapping
		label string
	}
	batches := map[batch][]*Query{}
	for _, q := range queries {
		if q.Kind != nil {
			kind, _ := c.Mapping(q.Kind.GroupVersionKind) // The same pointer for all.
			key := batch{cmp.Or(kind, q.Kind), q.Label}
			batches[key] = append(batches[key], q)
		}
	}
	parallel.Each(slices.Collect(maps.Keys(batches)), func(b batch) { c.fetchKind(ctx, b.kind, batches[b]) })
}

// fetchKind answers the queries for one kind. Where RBAC forbids a list of the whole cluster,
// it lists each namespace, and where that is forbidden too, it reads each object.
func (c *Cluster) fetchKind(ctx context.Context, kind *meta.RESTMapping, queries []*Query) {
	byNamespace := map[string][]*Query{}
	namespace, selector := queries[0].ID.Namespace, queries[0].Label+"="+queries[0].Value
	for _, q := range queries {
		byNamespace[q.ID.Namespace] = append(byNamespace[q.ID.Namespace], q)
		if q.ID.Namespace != namespace {
			namespace = metav1.NamespaceAll
		}
		if q.Value != queries[0].Value {
			selector = q.Label
		}
	}

	var err error
	if len(queries) > 1 {
		queries, err = c.answer(ctx, kind, namespace, selector, queries)
	}
	// What is left is missing, or has lost its manager's label.
	if err == nil && len(queries) > fewGets {
		queries, err = c.answer(ctx, kind, namespace, "", queries)
		if err == nil {
			return
		}
	}
	if apierrors.IsForbidden(err) && len(byNamespace) > 1 {
		for _, inNamespace := range byNamespace {
			c.fetchKind(ctx, kind, inNamespace)
		}
		return
	}
	for _, q := range queries {
		if err != nil && !apierrors.IsForbidden(err) {
			q.Err = err
			continue
		}
		object, err := c.Read(ctx, kind, q.ID)
		q.Object, q.Err = object, client.IgnoreNotFound(err)
	}
}

// answer lists once and returns the queries that the list did not answer.
func (c *Cluster) answer(ctx context.Context, kind *meta.RESTMapping, namespace, selector string, queries []*Query) ([]*Query, error) {
	waiting := map[objmeta.ID][]*Query{}
	for _, q := range queries {
		waiting[q.ID] = append(waiting[q.ID], q)
	}
	err := c.each(ctx, kind, namespace, selector, func(object *unstructured.Unstructured) {
		for _, q := range waiting[objmeta.IDOf(object)] {
			q.Object = object
		}
	})
	return slices.DeleteFunc(slices.Clone(queries), func(q *Query) bool { return q.Object != nil }), err
}
