package live

import "github.com/fluxguard/fluxguard/internal/parallel"

// reads makes each read once, however many managers ask for it. It does not remember a transient error.
type reads[K comparable, V any] struct{ parallel.Memo[K, V] }

func (r *reads[K, V]) get(key K, read func() (V, error)) (V, error) {
	value, err := r.Get(key, read)
	if IsTransient(err) {
		r.Forget(key)
	}
	return value, err
}
