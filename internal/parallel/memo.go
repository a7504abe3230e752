package parallel

import "sync"

// Memo has the result for each key, however many goroutines ask for it at the same time. The zero value is ready for use.
type Memo[K comparable, V any] struct {
	mu      sync.Mutex
	results map[K]func() (V, error)
}

// Get returns the result for a key. Only the first caller's work is done.
func (m *Memo[K, V]) Get(key K, work func() (V, error)) (V, error) {
	m.mu.Lock()
	if m.results == nil {
		m.results = map[K]func() (V, error){}
	}
	if m.results[key] == nil {
		m.results[key] = sync.OnceValues(work)
	}
	result := m.results[key]
	m.mu.Unlock()
	return result()
}

// Forget reports whether the key was known.
func (m *Memo[K, V]) Forget(key K) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, known := m.results[key]
	delete(m.results, key)
	return known
}
