package alert

import (
	"context"
	"errors"

	"github.com/fluxguard/fluxguard/internal/diff/watch/trigger"
)

// Check makes one pass of a long run, and returns everything that is wrong now.
// With an error the pass is retried, and nil alerts then mean that none are known.
type Check[Finding any] func(context.Context, trigger.Scope) ([]Alert[Finding], error)

// Pass is what one pass of a long run has changed.
type Pass[Finding any] struct {
	Appeared, Cleared []Alert[Finding]
	// Err is the cause of a pass that will be retried.
	Err error
}

// Run makes a pass whenever one is due, and reports each, until ctx ends.
func (t *Tracker[Finding]) Run(ctx context.Context, due trigger.Trigger, check Check[Finding], report func(Pass[Finding])) error {
	err := trigger.Run(ctx, due, func(ctx context.Context, scope trigger.Scope) error {
		alerts, err := check(ctx, scope)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		pass := Pass[Finding]{Err: err}
		// A pass that knows nothing clears nothing.
		if err == nil || alerts != nil {
			pass.Appeared, pass.Cleared = t.Update(alerts)
		}
		if t.Metrics != nil {
			t.Metrics.Passed(err)
		}
		report(pass)
		return err
	})
	if errors.Is(err, ctx.Err()) {
		return nil // A signal is how a long run is meant to end.
	}
	return err
}
