package heap

import (
	"runtime"
	"syscall"
)

// preferHugePages asks the kernel to back the next part of the heap with huge pages. Many distributions give those only on request,
// and a short command then spends an eighth of its time on page faults. Nothing becomes resident before it is used.
func preferHugePages() {
	_ = syscall.Madvise(make([]byte, firstCollection*3/4), syscall.MADV_HUGEPAGE) // The kernel may have none.
	runtime.GC()                                                                  // It frees that part for what comes next.
}
