// Package parallel does the same work for many items, a few at a time.
package parallel

import (
	"sync"

	"golang.org/x/sync/errgroup"
)

// limit bounds the requests in flight.
const limit = 8

// Each calls do for every item, and returns when all calls have.
func Each[T any](items []T, do func(T)) { AtMost(limit, items, do) }

// AtMost is Each with a limit of the caller's.
func AtMost[T any](limit int, items []T, do func(T)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error {
			do(item)
			return nil
		})
	}
	_ = group.Wait() // no call returns an error
}

// Progress is told how far an activity has got. It may be nil, and is never called twice at the same time.
type Progress func(activity string, done, total int)

// Start reports that an activity has begun. It returns a function that reports one more step as done.
func (p Progress) Start(activity string, total int) (step func()) {
	if p == nil {
		return func() {}
	}
	p(activity, 0, total)
	var mu sync.Mutex
	var done int
	return func() {
		mu.Lock()
		defer mu.Unlock()
		done++
		p(activity, done, total)
	}
}
