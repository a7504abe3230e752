// Package heap fits Go's garbage collector to a command that is over in a second.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
)

// firstCollection is the memory that a command may take before it collects any garbage. Go starts at 4 MiB, and collects at each doubling.
const firstCollection = 64 << 20

// StartLazily puts off the first collection. After that, the collector runs with a percentage and a limit, as [debug.SetGCPercent] and
// [debug.SetMemoryLimit] take them. So a short command collects nothing, and a long one needs no more memory than it otherwise would.
func StartLazily(percent int, limit int64) {
	debug.SetGCPercent(-1)
	preferHugePages()
	debug.SetMemoryLimit(firstCollection)
	runtime.AddCleanup(new(*byte), func(struct{}) {
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(limit)
	}, struct{}{})
}

// IsTunedByUser reports whether the environment has settings for the collector.
func IsTunedByUser() bool { return os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" }
