// Package worker runs jobs in copies of this program, each under a limit on time and memory.
//
// A goroutine cannot be stopped, and a stack overflow cannot be recovered from. So work on
// files that anyone may have written gets a process, whose end fails that one job alone.
package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"
)

// MaxMemory is the most that one job may take.
const MaxMemory = 512 << 20

// Pool has a worker for each core, and starts each when it is first needed. It is safe for concurrent use.
// The program must call [Serve] with the same types when it starts.
type Pool[Job, Result any] struct {
	// idle has the workers that wait for a job, and slots a token for each job that is running.
	idle  chan *process
	slots chan struct{}
}

// NewPool returns a Pool. Close it when done.
func NewPool[Job, Result any]() *Pool[Job, Result] {
	size := runtime.GOMAXPROCS(0)
	return &Pool[Job, Result]{idle: make(chan *process, size), slots: make(chan struct{}, size)}
}

// Close ends the workers. No job may be running.
func (p *Pool[Job, Result]) Close() {
	for len(p.idle) > 0 {
		_ = (<-p.idle).stop() // It has no job that could have failed.
	}
}

// waitFactor bounds a job that waits, as for a remote base. Its time on the clock may be this many times its limit on CPU time.
const waitFactor = 10

// ErrTimeLimit is the cause of a job's end when its time is up.
var ErrTimeLimit = errors.New("rendering takes longer than the limit")

// cutShortError ends a job that more time or memory might have let finish.
type cutShortError struct{ error }

func (e cutShortError) Unwrap() error { return e.error }

// WasCutShort reports whether a job has failed for a limit or a crash. That says nothing of its input.
func WasCutShort(err error) bool {
	_, wasCutShort := errors.AsType[cutShortError](err)
	return wasCutShort
}

// Do runs a job. The limit is on CPU time, so that a busy machine does not fail the job.
func (p *Pool[Job, Result]) Do(ctx context.Context, job Job, limit time.Duration) (result Result, err error) {
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		return result, context.Cause(ctx)
	}
	worker, err := p.take()
	if err != nil {
		return result, fmt.Errorf("starting a worker: %w", err)
	}

	limited, cancel := context.WithTimeoutCause(ctx, waitFactor*limit, fmt.Errorf("%w of %s on the clock", ErrTimeLimit, waitFactor*limit))
	defer cancel()
	keepAlive := context.AfterFunc(limited, worker.kill)
	answer, at, err := exchange[Result](worker, request[Job]{job, limit})
	wasKilled := !keepAlive()
	if err == nil && !wasKilled {
		p.idle <- worker
		return answer.Result, answer.err()
	}

	switch err = worker.stop(); {
	case wasKilled:
		err = context.Cause(limited)
	case errors.Is(err, ErrTimeLimit):
		err = fmt.Errorf("%w of %s of CPU time", err, limit)
	}
	if at != "" {
		err = fmt.Errorf("%s: %w", at, err)
	}
	return result, cutShortError{err}
}

func (p *Pool[Job, Result]) take() (*process, error) {
	select {
	case worker := <-p.idle:
		return worker, nil
	default:
		return start()
	}
}

// exchange sends a job, and returns the answer. at is what the worker last said that it was working on.
func exchange[Result, Job any](worker *process, job request[Job]) (answer message[Result], at string, err error) {
	err = worker.encoder.Encode(job)
	for err == nil && !answer.Done {
		at = answer.At
		err = worker.decoder.Decode(&answer)
	}
	return answer, at, err
}
