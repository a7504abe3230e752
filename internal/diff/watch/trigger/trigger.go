// Package trigger decides when a check runs and how much it must look at.
//
// A Trigger only fires. Run merges what was fired and calls one pass at a
// time, so triggers combine without knowing of each other.
package trigger

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
)

// Object names what a watch event touched.
type Object struct {
	schema.GroupKind
	Namespace, Name string
}

// Scope is what a pass must look at.
type Scope struct {
	// All asks for a full pass; Touched is then irrelevant.
	All     bool
	Touched sets.Set[Object]
}

func (s *Scope) add(other Scope) {
	s.All = s.All || other.All
	if s.Touched == nil {
		s.Touched = sets.New[Object]()
	}
	for object := range other.Touched {
		s.Touched.Insert(object)
	}
}

func (s *Scope) empty() bool { return !s.All && len(s.Touched) == 0 }

// A Trigger says when a pass is due.
type Trigger interface {
	// Fire calls due for each pass it wants, and returns when it wants no more
	// or ctx ends. due never blocks and is safe for concurrent use.
	Fire(ctx context.Context, due func(Scope))
}

// Func adapts a function to a Trigger.
type Func func(ctx context.Context, due func(Scope))

// Fire calls f.
func (f Func) Fire(ctx context.Context, due func(Scope)) { f(ctx, due) }

// Oneoff fires one full pass at once.
func Oneoff() Trigger {
	return Func(func(_ context.Context, due func(Scope)) { due(Scope{All: true}) })
}

// Interval fires a full pass after every period. Up to a tenth is added at
// random, so that watchers started together drift apart.
func Interval(period time.Duration) Trigger {
	return Func(func(ctx context.Context, due func(Scope)) {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait.Jitter(period, 0.1)):
				due(Scope{All: true})
			}
		}
	})
}

// Any fires whenever one of the triggers does, and ends when all have.
func Any(triggers ...Trigger) Trigger {
	return Func(func(ctx context.Context, due func(Scope)) {
		var running sync.WaitGroup
		for _, t := range triggers {
			running.Go(func() { t.Fire(ctx, due) })
		}
		running.Wait()
	})
}

// First ends a trigger after it has fired once.
func First(t Trigger) Trigger {
	return Func(func(ctx context.Context, due func(Scope)) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var once sync.Once
		t.Fire(ctx, func(scope Scope) {
			once.Do(func() { due(scope) })
			cancel()
		})
	})
}
