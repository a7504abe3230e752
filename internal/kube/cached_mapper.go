package kube

import (
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/restmapper"
)

// CachedMapper maps kinds and short names by kubectl's discovery cache, and renews that cache once if it lacks a kind.
// With kubectl's own mapper, every other lookup would wait for that renewal. Most commands ask for a kind that few clusters have.
type CachedMapper struct {
	client discovery.CachedDiscoveryInterface
	// loading is held during discovery. starting keeps the callers that only need a first catalog from queueing there behind a renewal.
	loading, starting sync.Mutex
	known             atomic.Pointer[catalog]
}

// catalog is one reading of discovery.
type catalog struct {
	discovery.DiscoveryInterface
	groups    []*metav1.APIGroup
	resources []*metav1.APIResourceList
	mapper    meta.RESTMapper
	// isFresh is false if any of it is from an earlier command.
	isFresh bool
}

func (c *catalog) ServerGroupsAndResources() ([]*metav1.APIGroup, []*metav1.APIResourceList, error) {
	return c.groups, c.resources, nil
}

// NewCachedMapper reads nothing before the first lookup.
func NewCachedMapper(client discovery.CachedDiscoveryInterface) *CachedMapper {
	return &CachedMapper{client: client}
}

// Reset has every later lookup, and the discovery client, go by what the cluster serves now.
func (m *CachedMapper) Reset() {
	m.loading.Lock()
	defer m.loading.Unlock()
	m.client.Invalidate()
	m.known.Store(nil)
}

// replace returns a newer catalog than one that has failed its caller, who had none if that is nil.
func (m *CachedMapper) replace(stale *catalog) (*catalog, error) {
	m.loading.Lock()
	defer m.loading.Unlock()
	known := m.known.Load()
	if known != nil && known != stale {
		return known, nil
	}
	if known != nil {
		m.client.Invalidate()
	}
	// An API group that does not answer hides no other.
	groups, resources, err := m.client.ServerGroupsAndResources()
	if err != nil && (groups == nil || resources == nil) {
		return nil, err
	}
	known = &catalog{DiscoveryInterface: m.client, groups: groups, resources: resources, isFresh: m.client.Fresh()}
	byGroup, err := restmapper.GetAPIGroupResources(known)
	if err != nil {
		return nil, err
	}
	known.mapper = restmapper.NewShortcutExpander(restmapper.NewDiscoveryRESTMapper(byGroup), known, nil)
	m.known.Store(known)
	return known, nil
}

func (m *CachedMapper) current() (*catalog, error) {
	m.starting.Lock()
	defer m.starting.Unlock()
	if known := m.known.Load(); known != nil {
		return known, nil
	}
	return m.replace(nil)
}

func lookUp[T any](m *CachedMapper, ask func(meta.RESTMapper) (T, error)) (found T, err error) {
	known, err := m.current()
	if err != nil {
		return found, err
	}
	if found, err = ask(known.mapper); err == nil || known.isFresh {
		return found, err
	}
	if known, err = m.replace(known); err != nil {
		return found, err
	}
	return ask(known.mapper)
}

// KindFor implements meta.RESTMapper.
func (m *CachedMapper) KindFor(resource schema.GroupVersionResource) (schema.GroupVersionKind, error) {
	return lookUp(m, func(in meta.RESTMapper) (schema.GroupVersionKind, error) { return in.KindFor(resource) })
}

// KindsFor implements meta.RESTMapper.
func (m *CachedMapper) KindsFor(resource schema.GroupVersionResource) ([]schema.GroupVersionKind, error) {
	return lookUp(m, func(in meta.RESTMapper) ([]schema.GroupVersionKind, error) { return in.KindsFor(resource) })
}

// ResourceFor implements meta.RESTMapper.
func (m *CachedMapper) ResourceFor(resource schema.GroupVersionResource) (schema.GroupVersionResource, error) {
	return lookUp(m, func(in meta.RESTMapper) (schema.GroupVersionResource, error) { return in.ResourceFor(resource) })
}

// ResourcesFor implements meta.RESTMapper.
func (m *CachedMapper) ResourcesFor(resource schema.GroupVersionResource) ([]schema.GroupVersionResource, error) {
	return lookUp(m, func(in meta.RESTMapper) ([]schema.GroupVersionResource, error) { return in.ResourcesFor(resource) })
}

// RESTMapping implements meta.RESTMapper.
func (m *CachedMapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	return lookUp(m, func(in meta.RESTMapper) (*meta.RESTMapping, error) { return in.RESTMapping(kind, versions...) })
}

// RESTMappings implements meta.RESTMapper.
func (m *CachedMapper) RESTMappings(kind schema.GroupKind, versions ...string) ([]*meta.RESTMapping, error) {
	return lookUp(m, func(in meta.RESTMapper) ([]*meta.RESTMapping, error) { return in.RESTMappings(kind, versions...) })
}

// ResourceSingularizer implements meta.RESTMapper.
func (m *CachedMapper) ResourceSingularizer(resource string) (string, error) {
	return lookUp(m, func(in meta.RESTMapper) (string, error) { return in.ResourceSingularizer(resource) })
}
