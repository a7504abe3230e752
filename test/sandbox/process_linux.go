package sandbox

import "syscall"

// childAttributes keep Ctrl-C from the child, and end it even when the sandbox is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
