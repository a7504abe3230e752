//go:build unix && !linux

package sandbox

import "syscall"

// childAttributes keep Ctrl-C from the child. Only Linux can also tie its life to ours.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
