//go:build !linux || race

package worker

// capMemory does nothing: only Linux counts Go's heap against a limit, and the race detector needs many times that heap.
func capMemory() {}
