package server

import (
	"os"
	"runtime"
	"runtime/debug"
)

// gcPercent trades some speed under load for memory: the heap is mostly
// caches, and Go's default would let garbage grow to their size.
const gcPercent = 40

func tuneRuntime(profiling bool) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if !profiling {
		runtime.MemProfileRate = 0 // nobody could read the samples
	}
}
