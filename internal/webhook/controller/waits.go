package controller

import (
	"slices"
	"sync"

	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// waits remembers which managers each reason's holds are waiting for.
type waits struct {
	mu       sync.Mutex
	managers map[flux.Reason][]objmeta.Ref
	// reported has the waits that an Event has explained.
	reported map[flux.Reason][]string
}

// set reports whether the reason waits for a manager that it did not before.
func (w *waits) set(reason flux.Reason, managers []objmeta.Ref) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.managers[reason]
	w.managers[reason] = managers
	if len(managers) == 0 {
		delete(w.managers, reason)
	}
	return slices.ContainsFunc(managers, func(ref objmeta.Ref) bool { return !slices.Contains(before, ref) })
}

func (w *waits) on(manager objmeta.Ref) []flux.Reason {
	w.mu.Lock()
	defer w.mu.Unlock()
	var reasons []flux.Reason
	for reason, managers := range w.managers {
		if slices.Contains(managers, manager) {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

// unreported returns the waits that will not end by themselves, each only once.
func (w *waits) unreported(reason flux.Reason, waiting []hold.Wait) []hold.Wait {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(waiting) == 0 {
		delete(w.reported, reason)
	}
	var unreported []hold.Wait
	for _, wait := range waiting {
		if wait.State != hold.InProgress && !slices.Contains(w.reported[reason], wait.String()) {
			w.reported[reason] = append(w.reported[reason], wait.String())
			unreported = append(unreported, wait)
		}
	}
	return unreported
}
