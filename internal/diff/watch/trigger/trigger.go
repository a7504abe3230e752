// Package trigger decides when a check runs and how much it must look at.
//
// A Trigger only fires. Run merges what was fired and calls one pass at a
// time, so triggers combine without knowing of each other.
package trigger

import (
	"context"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Scope is what a pass must look at.
type Scope struct {
	// All asks for a full pass; Touched is then irrelevant.
	All     bool
	Touched sets.Set[objmeta.ID]
}

func (s *Scope) add(other Scope) {
	s.All = s.All || other.All
	if s.Touched == nil {
		s.Touched = sets.New[objmeta.ID]()
	}
	maps.Copy(s.Touched, other.Touched)
}

func (s *Scope) empty() bool { return !s.All && len(s.Touched) == 0 }

// A Trigger calls due for each pass that it wants, and returns when it wants no more or ctx ends.
// due never blocks and is safe for concurrent use.
type Trigger func(ctx context.Context, due func(Scope))

// Oneoff is a Trigger that fires one full pass at once.
func Oneoff(_ context.Context, due func(Scope)) { due(Scope{All: true}) }

// Interval fires a full pass after every period. Up to a tenth is added at
// random, so that watchers started together drift apart.
func Interval(period time.Duration) Trigger {
	return func(ctx context.Context, due func(Scope)) {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait.Jitter(period, 0.1)):
				due(Scope{All: true})
			}
		}
	}
}

// Any fires whenever one of the triggers does, and ends when all have.
func Any(triggers ...Trigger) Trigger {
	return func(ctx context.Context, due func(Scope)) {
		var running sync.WaitGroup
		for _, t := range triggers {
			running.Go(func() { t(ctx, due) })
		}
		running.Wait()
	}
}
