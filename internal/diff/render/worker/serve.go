package worker

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync/atomic"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/fluxguard/fluxguard/internal/heap"
)

const (
	// argument makes the program a worker. A program that does not call Serve refuses it as an unknown flag.
	argument = "--fluxguard-worker"

	// A worker that takes too much memory ends with the Go runtime's own words for that.
	crashPrefix = "fatal error: "
	outOfMemory = "out of memory"
	outOfTime   = "out of time"

	// maxStack leaves room for Helm's own limit of 1,000 nested includes.
	maxStack       = 64 << 20
	limitCheckTime = 10 * time.Millisecond
)

// Work does one job. It calls at with each file that it starts on, so that a failure can name the file.
type Work[Job, Result any] func(job Job, at func(file string)) (Result, error)

// Serve returns at once unless a [Pool] has started this process. It then does jobs, and never returns.
func Serve[Job, Result any](work Work[Job, Result]) {
	if !slices.Equal(os.Args[1:], []string{argument}) {
		return
	}
	// One thread works, and the other collects garbage and watches the limits.
	runtime.GOMAXPROCS(2)
	debug.SetMaxStack(maxStack)
	heap.StartLazily(200, MaxMemory*3/4) // so that garbage does not count against the limit
	capMemory()
	var deadline atomic.Int64 // in CPU time
	deadline.Store(math.MaxInt64)
	go watchLimits(&deadline)

	answers := cbor.NewEncoder(os.Stdout)
	os.Stdout = os.Stderr // What a library prints must not pass for an answer.
	send := func(m message[Result]) {
		if err := answers.Encode(m); err != nil {
			crash(err.Error())
		}
	}
	for jobs := decoding().NewDecoder(os.Stdin); ; {
		// Standard input ends with the parent, and that ends a job which never would.
		var next request[Job]
		if jobs.Decode(&next) != nil {
			os.Exit(0)
		}
		deadline.Store(int64(cpuTime() + next.CPUTime))
		go func() {
			done := answer(work, next.Job, func(file string) { send(message[Result]{At: file}) })
			deadline.Store(math.MaxInt64)
			checkMemory() // Otherwise the next job would fail for what this one has taken.
			send(done)
		}()
	}
}

func answer[Job, Result any](work Work[Job, Result], job Job, at func(string)) (m message[Result]) {
	m.Done = true
	defer func() {
		if cause := recover(); cause != nil {
			m.Error = fmt.Sprint("rendering crashed: ", cause)
		}
	}()
	var err error
	if m.Result, err = work(job, at); err != nil {
		m.Error = err.Error()
	}
	return m
}

func checkMemory() {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	if samples[0].Value.Uint64()-samples[1].Value.Uint64() > MaxMemory {
		crash(outOfMemory)
	}
}

func watchLimits(deadline *atomic.Int64) {
	for range time.Tick(limitCheckTime) {
		checkMemory()
		if int64(cpuTime()) > deadline.Load() {
			crash(outOfTime)
		}
	}
}

func crash(reason string) {
	fmt.Fprintf(os.Stderr, "\n%s%s\n", crashPrefix, reason)
	os.Exit(2)
}
