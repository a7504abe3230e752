package heap_test

import (
	"math"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/fluxguard/fluxguard/internal/heap"
)

var garbage []byte //nolint:gochecknoglobals // The compiler drops an allocation that nothing keeps.

func TestTheCollectorStartsLateAndThenRunsAsAsked(t *testing.T) {
	collections := func() uint32 {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return stats.NumGC
	}
	const mebibyte, limit = 1 << 20, math.MaxInt64 - 1
	heap.StartLazily(150, limit)
	before := collections()
	for range 24 {
		garbage = make([]byte, mebibyte)
	}
	if collections() != before {
		t.Error("it has collected after only 24 MiB")
	}
	for allocated := 0; debug.SetMemoryLimit(-1) != limit; allocated++ {
		if garbage = make([]byte, mebibyte); allocated > 10_000 {
			t.Fatal("the limit for the first collection is still in force")
		}
		runtime.Gosched()
	}
	if percent := debug.SetGCPercent(100); percent != 150 {
		t.Errorf("got the percentage %d", percent)
	}
}
