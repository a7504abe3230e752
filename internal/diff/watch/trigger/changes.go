package trigger

import (
	"maps"
	"slices"
)

// Changes turns the findings of successive passes into what appeared and what
// cleared. The zero value is ready to use.
type Changes[T any] struct {
	known map[string]T
}

// Update takes every current finding, under a key that changes whenever the
// finding is worth reporting again. Both results are in key order.
func (c *Changes[T]) Update(current map[string]T) (appeared, cleared []T) {
	appeared, cleared = onlyIn(current, c.known), onlyIn(c.known, current)
	c.known = current
	return appeared, cleared
}

func onlyIn[T any](these, others map[string]T) []T {
	var only []T
	for _, key := range slices.Sorted(maps.Keys(these)) {
		if _, found := others[key]; !found {
			only = append(only, these[key])
		}
	}
	return only
}
