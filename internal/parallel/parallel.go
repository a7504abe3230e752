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

// InOrder is [AtMost] for work whose results are to be taken in the order of the items. Each call starts its work,
// and calls awaitTurn before it touches what the calls share. That returns once all earlier calls have returned.
func InOrder[T any](limit int, items []T, do func(item T, awaitTurn func())) {
	if limit == 1 { // In the caller's goroutine, a panic reaches the caller.
		for _, item := range items {
			do(item, func() {})
		}
		return
	}
	var group errgroup.Group
	group.SetLimit(limit)
	awaitEarlier := func() {}
	for _, item := range items {
		awaitTurn, done := awaitEarlier, make(chan struct{})
		awaitEarlier = func() { <-done }
		group.Go(func() error {
			defer close(done)
			defer awaitTurn()
			do(item, awaitTurn)
			return nil
		})
	}
	_ = group.Wait() // no call returns an error
}

// After returns a visitor that first awaits its turn.
func After[T any](awaitTurn func(), visit func(T)) func(T) {
	return func(item T) {
		awaitTurn()
		visit(item)
	}
}

// Start begins some work, and returns a function that waits for its result. Nobody has to call that.
func Start[T any](work func() (T, error)) (result func() (T, error)) {
	result = sync.OnceValues(work)
	go func() { _, _ = result() }()
	return result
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
