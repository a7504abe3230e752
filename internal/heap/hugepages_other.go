//go:build !linux

package heap

// preferHugePages does nothing: only Linux takes such advice.
func preferHugePages() {}
