// Package kube reads and writes objects by their ID, for the plugin and the
// webhook alike.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Mapper finds the resource that serves a kind. For a kind that the cluster
// does not serve it returns an error that meta.IsNoMatchError accepts.
type Mapper interface {
	RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error)
}

// Client is a cluster connection.
type Client struct {
	Dynamic       dynamic.Interface
	Metadata      metadata.Interface
	Authorization authorizationclient.AuthorizationV1Interface
	Mapper        Mapper

	// builtIn reads Kubernetes' own kinds into their Go types.
	builtIn rest.Interface
	// isFar is true for a client from [NewFar].
	isFar       bool
	batches     batches
	reads       reads[objmeta.ID, *unstructured.Unstructured]
	lastManager atomic.Pointer[flux.Manager]
}

// New connects to a cluster.
func New(config *rest.Config, mapper Mapper) (*Client, error) {
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	c := &Client{Mapper: mapper}
	var errs [4]error
	c.Dynamic, errs[0] = newDynamic(config, httpClient)
	c.Metadata, errs[1] = metadata.NewForConfigAndClient(config, httpClient)
	c.Authorization, errs[2] = authorizationclient.NewForConfigAndClient(config, httpClient)
	c.builtIn, errs[3] = newBuiltIn(config, httpClient)
	return c, errors.Join(errs[:]...)
}

// Resource returns the client for a kind in a namespace, which a
// cluster-scoped kind ignores.
func (c *Client) Resource(kind schema.GroupKind, namespace string) (dynamic.ResourceInterface, error) {
	mapping, namespace, err := c.locate(kind, namespace)
	if err != nil {
		return nil, err
	}
	return c.Dynamic.Resource(mapping.Resource).Namespace(namespace), nil
}

func (c *Client) locate(kind schema.GroupKind, namespace string) (*meta.RESTMapping, string, error) {
	mapping, err := c.Mapper.RESTMapping(kind)
	if err == nil && mapping.Scope.Name() == meta.RESTScopeNameRoot {
		namespace = ""
	}
	return mapping, namespace, err
}

// absent reports whether an error says that an object, or its kind, does not exist.
func absent(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }

// IsAboutOneKind reports whether an error, such as Forbidden, concerns only what was asked for.
// A report goes on after such an error, and stops at one about reaching the cluster.
func IsAboutOneKind(err error) bool {
	return apierrors.ReasonForError(err) != "" && !apierrors.IsUnauthorized(err)
}

// Get returns an object, or nil if it or its kind does not exist.
func (c *Client) Get(ctx context.Context, id objmeta.ID) (*unstructured.Unstructured, error) {
	resource, err := c.Resource(id.GroupKind(), id.Namespace)
	var obj *unstructured.Unstructured
	if err == nil {
		obj, err = resource.Get(ctx, id.Name, metav1.GetOptions{})
	}
	if absent(err) {
		return nil, nil
	}
	return obj, err
}

// nearPage is the size of a page of a list, as kubectl has it.
const nearPage = 500

// Query selects objects of one kind. An empty Namespace means all.
type Query struct {
	Kind      schema.GroupKind
	Namespace string
	Labels    string
	Fields    string
	// Whole asks for one response instead of pages.
	Whole bool
}

// Each visits the selected objects, a page at a time. A kind that the cluster
// does not serve has none.
func (c *Client) Each(ctx context.Context, q Query, visit func(*unstructured.Unstructured)) error {
	resource, err := c.Resource(q.Kind, q.Namespace)
	if err != nil {
		return ignoreAbsent(err)
	}
	return paged(ctx, q, c.pageSize(q, farPage), resource.List, visit)
}

// EachMetadata is Each for metadata alone.
func (c *Client) EachMetadata(ctx context.Context, q Query, visit func(*metav1.PartialObjectMetadata)) error {
	mapping, namespace, err := c.locate(q.Kind, q.Namespace)
	if err != nil {
		return ignoreAbsent(err)
	}
	return paged(ctx, q, c.pageSize(q, farMetadataPage), c.Metadata.Resource(mapping.Resource).Namespace(namespace).List, func(obj *metav1.PartialObjectMetadata) {
		obj.SetGroupVersionKind(mapping.GroupVersionKind)
		visit(obj)
	})
}

// fewObjects is the most that [Client.EachLabelled] reads of a kind without a selector.
const fewObjects = 100

// EachLabelled is EachMetadata for the objects that have any of some labels. It may visit one twice, but never two at a time.
// No selector says "any of", and most kinds have few objects. So it asks for each label only if one short page is not all.
func (c *Client) EachLabelled(ctx context.Context, q Query, labels []string, visit func(*metav1.PartialObjectMetadata)) error {
	mapping, namespace, err := c.locate(q.Kind, q.Namespace)
	if err != nil {
		return ignoreAbsent(err)
	}
	page, err := c.Metadata.Resource(mapping.Resource).Namespace(namespace).List(ctx, metav1.ListOptions{Limit: fewObjects})
	if err != nil {
		return ignoreAbsent(err)
	}
	if page.Continue == "" {
		for _, obj := range page.Items {
			if slices.ContainsFunc(labels, func(label string) bool { return metav1.HasLabel(obj.ObjectMeta, label) }) {
				obj.SetGroupVersionKind(mapping.GroupVersionKind)
				visit(&obj)
			}
		}
		return nil
	}
	parallel.InOrder(c.InFlight(), labels, func(label string, awaitTurn func()) {
		listErr := c.EachMetadata(ctx, Query{Kind: q.Kind, Namespace: q.Namespace, Labels: label}, parallel.After(awaitTurn, visit))
		awaitTurn()
		err = cmp.Or(err, listErr)
	})
	return err
}

func paged[List, Item runtime.Object](ctx context.Context, q Query, pageSize int64, list func(context.Context, metav1.ListOptions) (List, error), visit func(Item)) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	})
	pages.PageSize, pages.PageBufferSize = pageSize, 1
	err := pages.EachListItemWithAlloc(ctx, metav1.ListOptions{LabelSelector: q.Labels, FieldSelector: q.Fields}, func(obj runtime.Object) error {
		item, expected := obj.(Item)
		if !expected {
			return fmt.Errorf("listing %s: unexpected %T", q.Kind, obj)
		}
		visit(item)
		return nil
	})
	return ignoreAbsent(err)
}

func ignoreAbsent(err error) error {
	if absent(err) {
		return nil
	}
	return err
}

// List returns the selected objects.
func (c *Client) List(ctx context.Context, q Query) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	err := c.Each(ctx, q, func(obj *unstructured.Unstructured) { objects = append(objects, obj) })
	return objects, err
}

// Workloads returns the workloads of a namespace. With an error, it still
// returns those of the kinds it could list.
func (c *Client) Workloads(ctx context.Context, namespace string) ([]*unstructured.Unstructured, error) {
	var workloads []*unstructured.Unstructured
	var errs []error
	for _, kind := range kinds.Where(kinds.Kind.IsWorkload) {
		objects, err := c.List(ctx, Query{Kind: kind.GroupKind(), Namespace: namespace})
		workloads, errs = append(workloads, objects...), append(errs, err)
	}
	return workloads, errors.Join(errs...)
}
