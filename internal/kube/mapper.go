package kube

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// LazyMapper discovers one API group at a time. client-go's mappers load the
// whole cluster's discovery, so their memory grows with every unrelated CRD.
type LazyMapper struct {
	client rest.Interface
	known  sync.Map // schema.GroupKind to *meta.RESTMapping
}

// NewLazyMapper returns a mapper that reads discovery through a REST client.
func NewLazyMapper(client rest.Interface) *LazyMapper { return &LazyMapper{client: client} }

// Forget makes the next lookup of a kind ask the API server.
func (m *LazyMapper) Forget(kind schema.GroupKind) { m.known.Delete(kind) }

// Known returns the mapping of a kind that was found before, or nil.
func (m *LazyMapper) Known(kind schema.GroupKind) *meta.RESTMapping {
	value, _ := m.known.Load(kind)
	mapping, _ := value.(*meta.RESTMapping)
	return mapping
}

// RESTMapping returns the best version that serves a kind.
func (m *LazyMapper) RESTMapping(kind schema.GroupKind, _ ...string) (*meta.RESTMapping, error) {
	if mapping := m.Known(kind); mapping != nil {
		return mapping, nil
	}
	root, group := "/api", metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{{Version: "v1"}}}
	if kind.Group != "" {
		root, group.Versions = path.Join("/apis", kind.Group), nil
		if err := discover(m.client, root, &group); err != nil {
			return nil, err
		}
	}
	for _, version := range group.Versions { // best first
		var list metav1.APIResourceList
		if err := discover(m.client, path.Join(root, version.Version), &list); err != nil {
			return nil, err
		}
		i := slices.IndexFunc(list.APIResources, func(r metav1.APIResource) bool {
			return r.Kind == kind.Kind && !strings.Contains(r.Name, "/")
		})
		if i < 0 {
			continue
		}
		gvk := kind.WithVersion(version.Version)
		mapping := &meta.RESTMapping{GroupVersionKind: gvk, Resource: gvk.GroupVersion().WithResource(list.APIResources[i].Name), Scope: meta.RESTScopeRoot}
		if list.APIResources[i].Namespaced {
			mapping.Scope = meta.RESTScopeNamespace
		}
		m.known.Store(kind, mapping)
		return mapping, nil
	}
	return nil, &meta.NoKindMatchError{GroupKind: kind}
}

// discover leaves the document empty when the path is not served.
func discover[Document metav1.APIGroup | metav1.APIResourceList](client rest.Interface, path string, into *Document) error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	body, err := client.Get().AbsPath(path).DoRaw(ctx)
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}
