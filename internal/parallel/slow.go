package parallel

import (
	"fmt"
	"time"
)

// Patience is how long a person waits before wanting to know what for.
const Patience = time.Second

// Slow is told what a long wait is for, as in "the webhook to enforce the ban". It may be nil.
type Slow func(what string)

// Begin reports a wait once that has lasted for [Patience]. Call end when the wait is over.
func (s Slow) Begin(format string, args ...any) (end func()) {
	if s == nil {
		return func() {}
	}
	timer := time.AfterFunc(Patience, func() { s(fmt.Sprintf(format, args...)) })
	return func() { timer.Stop() }
}
