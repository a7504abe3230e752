//go:build !race

package worker

import "syscall"

// capMemory has the kernel refuse one huge allocation, which would be filled before the worker next looks at its memory.
// The cap is on addresses, of which Go keeps more than it uses, so it is above the limit.
func capMemory() {
	_ = syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: 2 * MaxMemory, Max: 2 * MaxMemory}) // It fails only under a lower cap.
}
