// Package live reads what is in a cluster, with few requests, and dry-runs writes to it.
package live

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/internal/diff/source/artifact"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

const pageSize = 2500

// WatchFunc is called before a kind is read in a namespace, or in all.
type WatchFunc func(ctx context.Context, kind *meta.RESTMapping, namespace string) error

// Cluster reads objects, and remembers every answer. After a watch event, only
// what the event touched is read again. Its reads are safe for concurrent use.
type Cluster struct {
	*connection
	// rediscover reloads the cluster's kinds, at most once a pass.
	rediscover func()

	mappings reads[schema.GroupVersionKind, *meta.RESTMapping]
	schemas  reads[schema.GroupVersion, map[string]*Schema]
	objects  reads[objmeta.ID, *unstructured.Unstructured]
	// lists are keyed by an ID without a name, and releases by namespace.
	lists    reads[objmeta.ID, []*unstructured.Unstructured]
	releases reads[string, []StoredRelease]
	// allReleasesListed is true once releases has an answer for all namespaces.
	allReleasesListed atomic.Bool
}

// connection is the part of a Cluster that outlasts [Cluster.Fresh].
type connection struct {
	// Artifacts downloads what the cluster's sources have fetched.
	Artifacts *artifact.Fetcher

	client    *kube.Client
	clientset kubernetes.Interface
	mapper    meta.RESTMapper
	watch     WatchFunc
	// served has every mapping that was ever found. An API server that has just started leaves
	// kinds out of discovery, and their objects must not look missing.
	served sync.Map
}

// Connect returns a Cluster. watch may be nil.
func Connect(config *rest.Config, mapper meta.RESTMapper, watch WatchFunc) (*Cluster, error) {
	config = rest.CopyConfig(config)
	// Package parallel and the server's own fairness bound the load. A dry-run's
	// warnings, such as Pod Security's, are about a write that nobody is making.
	config.QPS, config.WarningHandlerWithContext, config.WarningHandler = -1, nil, rest.NoWarnings{}

	client, err := kube.New(config, mapper)
	if err != nil {
		return nil, err
	}
	clientset, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	shared := &connection{Artifacts: artifact.NewFetcher(config), client: client, clientset: clientset, mapper: mapper, watch: watch}
	return &Cluster{connection: shared, rediscover: func() {}}, nil
}

// Fresh returns a Cluster on the same connection that remembers no object, and discovers the kinds again.
func (c *Cluster) Fresh() *Cluster {
	meta.MaybeResetRESTMapper(c.mapper)
	return &Cluster{connection: c.connection, rediscover: func() {}}
}

// ExpectNewKinds makes the next unknown kind cause one more discovery, as its CRD
// may have arrived since the last pass.
func (c *Cluster) ExpectNewKinds() {
	c.mappings = reads[schema.GroupVersionKind, *meta.RESTMapping]{}
	c.rediscover = sync.OnceFunc(func() { meta.MaybeResetRESTMapper(c.mapper) })
}

// Forget drops the answers that a change to an object makes stale, and reports
// whether there were any.
func (c *Cluster) Forget(id objmeta.ID) bool {
	stale := c.objects.Forget(id)
	for _, namespace := range []string{id.Namespace, metav1.NamespaceAll} {
		stale = c.lists.Forget(objmeta.ID{Group: id.Group, Kind: id.Kind, Namespace: namespace}) || stale
		if id.Kind == "Secret" && strings.HasPrefix(id.Name, releaseSecretPrefix) {
			stale = c.releases.Forget(namespace) || stale
		}
	}
	return stale
}

// Mapping finds the resource of a kind. It takes the preferred version if kind has none.
func (c *Cluster) Mapping(kind schema.GroupVersionKind) (*meta.RESTMapping, error) {
	return c.mappings.get(kind, func() (*meta.RESTMapping, error) {
		mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if meta.IsNoMatchError(err) {
			c.rediscover()
			mapping, err = c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
		}
		if err == nil {
			c.served.Store(kind, mapping)
		} else if earlier, found := c.served.Load(kind); found {
			return earlier.(*meta.RESTMapping), nil
		}
		return mapping, err
	})
}

// resource returns the client for a kind in a namespace. It first starts the watch, if any, so that no change after the read is missed.
func (c *Cluster) resource(ctx context.Context, kind *meta.RESTMapping, namespace string) (dynamic.ResourceInterface, error) {
	if c.watch != nil {
		if err := c.watch(ctx, kind, namespace); err != nil {
			return nil, err
		}
	}
	return c.client.Dynamic.Resource(kind.Resource).Namespace(namespace), nil
}

// Get returns an object, or the API's NotFound error.
func (c *Cluster) Get(ctx context.Context, id objmeta.ID) (*unstructured.Unstructured, error) {
	return c.objects.get(id, func() (*unstructured.Unstructured, error) {
		kind, err := c.Mapping(id.GroupKind().WithVersion(""))
		if err != nil {
			return nil, err
		}
		return c.Read(ctx, kind, id)
	})
}

// Read is Get that always asks the API server.
func (c *Cluster) Read(ctx context.Context, kind *meta.RESTMapping, id objmeta.ID) (*unstructured.Unstructured, error) {
	resource, err := c.resource(ctx, kind, id.Namespace)
	if err != nil {
		return nil, err
	}
	object, err := resource.Get(ctx, id.Name, metav1.GetOptions{})
	if !apierrors.IsForbidden(err) {
		return object, err
	}
	// A role for all kinds can grant list safely, but not get, which on some
	// subresources is more than reading.
	list, listErr := resource.List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", id.Name).String()})
	switch {
	case listErr != nil:
		return nil, err
	case len(list.Items) == 0:
		return nil, apierrors.NewNotFound(kind.Resource.GroupResource(), id.Name)
	}
	return &list.Items[0], nil
}

// Lookup is a render.Lookup.
func (c *Cluster) Lookup(ctx context.Context, kind, namespace, name string) (*unstructured.Unstructured, error) {
	return c.Get(ctx, objmeta.ID{Kind: kind, Namespace: namespace, Name: name})
}

// LookupOrEmpty is Lookup that takes a missing object for an empty one.
func (c *Cluster) LookupOrEmpty(ctx context.Context, kind, namespace, name string) (*unstructured.Unstructured, error) {
	object, err := c.Lookup(ctx, kind, namespace, name)
	if apierrors.IsNotFound(err) {
		return &unstructured.Unstructured{Object: map[string]any{}}, nil
	}
	return object, err
}

// List returns the objects of a kind in a namespace, or in all. A kind that the cluster does not serve has none.
func (c *Cluster) List(ctx context.Context, kind schema.GroupKind, namespace string) ([]*unstructured.Unstructured, error) {
	return c.lists.get(objmeta.ID{Group: kind.Group, Kind: kind.Kind, Namespace: namespace}, func() ([]*unstructured.Unstructured, error) {
		mapping, err := c.Mapping(kind.WithVersion(""))
		if meta.IsNoMatchError(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		var objects []*unstructured.Unstructured
		err = c.each(ctx, mapping, namespace, "", func(object *unstructured.Unstructured) {
			objects = append(objects, object)
			_, _ = c.objects.get(objmeta.IDOf(object), func() (*unstructured.Unstructured, error) { return object, nil })
		})
		return objects, err
	})
}

func (c *Cluster) each(ctx context.Context, kind *meta.RESTMapping, namespace, selector string, visit func(*unstructured.Unstructured)) error {
	resource, err := c.resource(ctx, kind, namespace)
	if err != nil {
		return err
	}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return resource.List(ctx, options)
	})
	pages.PageSize, pages.PageBufferSize = pageSize, 1
	err = pages.EachListItemWithAlloc(ctx, metav1.ListOptions{LabelSelector: selector}, func(object runtime.Object) error {
		visit(object.(*unstructured.Unstructured))
		return nil
	})
	return client.IgnoreNotFound(err) // The kind's CRD was deleted.
}
