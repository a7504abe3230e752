package verb

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Result is what a verb has done to one object. A verb that has written
// the object and then fails returns both a Result and the error.
type Result struct {
	Object runtime.Object
	// Action completes the line that names the object, such as "locked".
	Action string
	// Details say what follows from the action, and Warnings what needs the user's attention.
	Details, Warnings []string
}

// Detailf adds a detail.
func (r *Result) Detailf(format string, args ...any) {
	r.Details = append(r.Details, fmt.Sprintf(format, args...))
}

// Warnf adds a warning.
func (r *Result) Warnf(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// AddOrphans warns of each object that Git dropped while it was held.
func (r *Result) AddOrphans(orphans []hold.Orphan) {
	for _, orphan := range orphans {
		r.Warnf("%s", orphan)
	}
}

// AddOtherHolds says what an object stays held for, now that one cause has gone.
func (r *Result) AddOtherHolds(obj objmeta.Object, gone flux.HoldCause) {
	holds, _ := flux.HoldsOf(obj) // check reports a record that is unreadable
	for _, other := range holds.Causes() {
		if other != gone {
			r.Detailf("it stays held for %s", other)
		}
	}
}

// Describe puts an error on one line that leads with its cause, and ends with a remedy if it knows one.
func Describe(err error) string {
	if transport, failed := errors.AsType[*url.Error](err); failed && !errors.Is(err, context.Canceled) {
		if address, parseErr := url.Parse(transport.URL); parseErr == nil {
			return fmt.Sprintf("cannot reach %s://%s: %v", address.Scheme, address.Host, transport.Err)
		}
	}
	line := text.Fold(err.Error())
	if guard.IsOutage(line) {
		line += ". The webhook is down: run kubectl fluxguard check"
	}
	return NameRole(line)
}
