package trigger

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// settle lets a burst of events, such as one apply, become one pass.
	settle = 250 * time.Millisecond

	firstRetry = time.Second
	lastRetry  = 5 * time.Minute
	// lastRetryWhileAway is shorter: nothing is watched until the next pass.
	lastRetryWhileAway = 30 * time.Second
)

// A Pass checks a scope. It reports its own errors in a long run: Run only
// uses them to decide on a retry.
type Pass func(ctx context.Context, scope Scope) error

// Run calls pass for whatever t fires, one pass at a time; what is fired during
// a pass is merged into the next. A failed pass is retried with backoff for as
// long as t keeps running.
//
// When t ends, Run returns the error of the last pass. When ctx ends first, it
// returns ctx's error.
func Run(ctx context.Context, t Trigger, pass Pass) error {
	ctx, cancel := context.WithCancel(ctx)
	work := &backlog{wake: make(chan struct{}, 1)}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		t(ctx, work.add)
	}()
	defer func() {
		cancel()
		<-ended
	}()

	var (
		err     error
		failed  Scope
		retry   <-chan time.Time
		backoff = firstRetry
		wake    = work.wake // nil while the API server is away
	)
	for last := false; !last; {
		select {
		case <-ended:
			last = true
		case <-retry:
			work.add(failed)
			failed, retry, wake = Scope{}, nil, work.wake
		case <-wake:
			select {
			case <-ended:
				last = true
			case <-time.After(settle):
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		scope := work.take()
		if scope.empty() {
			continue
		}
		err = pass(ctx, scope)
		if err == nil {
			backoff = firstRetry
			continue
		}
		failed.add(scope)
		isAway := errors.Is(err, ErrAway)
		if isAway {
			wake, backoff = nil, min(backoff, lastRetryWhileAway)
		}
		if retry == nil || isAway {
			retry = time.After(backoff)
			backoff = min(2*backoff, lastRetry)
		}
	}
	return err
}

// backlog is everything fired since the last pass began.
type backlog struct {
	mu    sync.Mutex
	scope Scope
	wake  chan struct{}
}

func (b *backlog) add(scope Scope) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.scope.add(scope)
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

func (b *backlog) take() Scope {
	b.mu.Lock()
	defer b.mu.Unlock()
	scope := b.scope
	b.scope = Scope{}
	return scope
}
