package state

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"
)

// store is what client-go's reflector fills. It keeps an entry for each object, and passes each change on at once.
// client-go's informer would put a queue and two goroutines in between, and there are over a hundred stores.
type store struct {
	summarize func(*unstructured.Unstructured) *entry
	// changed is called once a change is in the store. before or after may be nil.
	changed func(before, after *entry)

	// isSynced is true once all of the first list has been passed on.
	isSynced atomic.Bool

	mu      sync.RWMutex
	entries map[string]*entry
}

func (s *store) get(key string) *entry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.entries[key]
}

func (s *store) list() []*entry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.AppendSeq(make([]*entry, 0, len(s.entries)), maps.Values(s.entries))
}

// entryOf takes an object from a watch, or an entry from a list.
func (s *store) entryOf(item any) *entry {
	if obj, isWhole := item.(*unstructured.Unstructured); isWhole {
		return s.summarize(obj)
	}
	return item.(*entry)
}

// Add, like the methods below, implements [cache.ReflectorStore].
func (s *store) Add(item any) error { return s.Update(item) }

func (s *store) Update(item any) error {
	after := s.entryOf(item)
	s.mu.Lock()
	before := s.entries[after.key]
	s.entries[after.key] = after
	s.mu.Unlock()
	s.changed(before, after)
	return nil
}

func (s *store) Delete(item any) error {
	key, err := cache.MetaNamespaceKeyFunc(item)
	s.mu.Lock()
	before := s.entries[key]
	delete(s.entries, key)
	s.mu.Unlock()
	if before != nil {
		s.changed(before, nil)
	}
	return err
}

func (s *store) Replace(items []any, _ string) error {
	listed := make(map[string]*entry, len(items))
	for _, item := range items {
		e := s.entryOf(item)
		listed[e.key] = e
	}
	s.mu.Lock()
	earlier := s.entries
	s.entries = listed
	s.mu.Unlock()
	// Only the reflector changes the map, and it waits for this call.
	for key, before := range earlier {
		if listed[key] == nil {
			s.changed(before, nil)
		}
	}
	for key, after := range listed {
		s.changed(earlier[key], after)
	}
	s.isSynced.Store(true)
	return nil
}

func (*store) Resync() error { return nil }
