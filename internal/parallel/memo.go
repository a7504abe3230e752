package parallel

import "sync"

// Memo remembers one result for each key, however many goroutines ask for it at the same time. The zero value is ready for use.
type Memo[K comparable, V any] struct {
	mu      sync.Mutex
	results map[K]func() (V, error)
}

// Get returns the result for a key, which may be an error. Only the first caller's work is done.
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

// GetOrRetry is [Memo.Get] that does not remember an error, so that the next caller tries again.
func (m *Memo[K, V]) GetOrRetry(key K, work func() (V, error)) (V, error) {
	return m.Get(key, func() (V, error) {
		value, err := work()
		if err != nil {
			m.Forget(key)
		}
		return value, err
	})
}

// Known returns the result for a key, if someone has asked for it and it is no error. It waits for work that is under way.
func (m *Memo[K, V]) Known(key K) (value V, isKnown bool) {
	m.mu.Lock()
	result := m.results[key]
	m.mu.Unlock()
	if result == nil {
		return value, false
	}
	value, err := result()
	return value, err == nil
}

// Forget drops the result for a key, and reports whether there was one.
func (m *Memo[K, V]) Forget(key K) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, known := m.results[key]
	delete(m.results, key)
	return known
}
