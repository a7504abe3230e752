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
	"sync"
	"time"
)

// MaxMemory is the most that one job may take.
const MaxMemory = 512 << 20

// Pool has a worker for each core, and starts each when it is first needed. It is safe for concurrent use.
// The program must call [Serve] with the same types when it starts.
type Pool[Job, Result any] struct {
	// idle has the workers that wait for a job, and unstarted a token for each worker that may yet start.
	idle      chan *process
	unstarted chan struct{}
	preparing sync.WaitGroup
}

// NewPool returns a Pool. Close it when done.
func NewPool[Job, Result any]() *Pool[Job, Result] {
	size := runtime.GOMAXPROCS(0)
	p := &Pool[Job, Result]{idle: make(chan *process, size), unstarted: make(chan struct{}, size)}
	for range size {
		p.unstarted <- struct{}{}
	}
	return p
}

// Close ends the workers. No call of Do may be running.
func (p *Pool[Job, Result]) Close() {
	p.preparing.Wait()
	var stopping sync.WaitGroup
	for len(p.idle) > 0 {
		worker := <-p.idle
		stopping.Go(func() { _ = worker.stop() }) // It has no job that could have failed.
	}
	stopping.Wait()
}

// Prepare starts up to so many more workers, and gives each a job that gets it ready. It returns at once.
func (p *Pool[Job, Result]) Prepare(ctx context.Context, workers int, job Job, limit time.Duration) {
	for range workers {
		select {
		case <-p.unstarted:
			p.preparing.Go(func() { _, _ = p.doOn(ctx, nil, job, limit) }) // The first real job meets any error again.
		default:
		}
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
	var worker *process
	select {
	case worker = <-p.idle: // One that is ready goes before a new one.
	default:
		select {
		case worker = <-p.idle:
		case <-p.unstarted:
		case <-ctx.Done():
			return result, context.Cause(ctx)
		}
	}
	return p.doOn(ctx, worker, job, limit)
}

// doOn starts a worker if that is nil. It gives back to the pool either the worker, or a token for its successor.
func (p *Pool[Job, Result]) doOn(ctx context.Context, worker *process, job Job, limit time.Duration) (result Result, err error) {
	if worker == nil {
		if worker, err = start(); err != nil {
			p.unstarted <- struct{}{}
			return result, fmt.Errorf("starting a worker: %w", err)
		}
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

	defer func() { p.unstarted <- struct{}{} }()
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

// exchange sends a job, and returns the answer. at is what the worker last said that it was working on.
func exchange[Result, Job any](worker *process, job request[Job]) (answer message[Result], at string, err error) {
	err = worker.encoder.Encode(job)
	for err == nil && !answer.Done {
		at = answer.At
		err = worker.decoder.Decode(&answer)
	}
	return answer, at, err
}
