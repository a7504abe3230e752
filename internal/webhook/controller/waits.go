package controller

import (
	"slices"
	"sync"

	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// waits remembers which managers each cause's holds are waiting for.
type waits struct {
	mu       sync.Mutex
	managers map[flux.HoldCause][]objmeta.Ref
	// reported has the waits that an Event has explained.
	reported map[flux.HoldCause][]string
}

// set reports whether the cause waits for a manager that it did not before.
func (w *waits) set(cause flux.HoldCause, managers []objmeta.Ref) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.managers[cause]
	w.managers[cause] = managers
	if len(managers) == 0 {
		delete(w.managers, cause)
	}
	return slices.ContainsFunc(managers, func(ref objmeta.Ref) bool { return !slices.Contains(before, ref) })
}

func (w *waits) on(manager objmeta.Ref) []flux.HoldCause {
	w.mu.Lock()
	defer w.mu.Unlock()
	var causes []flux.HoldCause
	for cause, managers := range w.managers {
		if slices.Contains(managers, manager) {
			causes = append(causes, cause)
		}
	}
	return causes
}

// unreported returns the waits that will not end by themselves, each only once.
func (w *waits) unreported(cause flux.HoldCause, waiting []hold.Wait) []hold.Wait {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(waiting) == 0 {
		delete(w.reported, cause)
	}
	var unreported []hold.Wait
	for _, wait := range waiting {
		if wait.State != hold.InProgress && !slices.Contains(w.reported[cause], wait.String()) {
			w.reported[cause] = append(w.reported[cause], wait.String())
			unreported = append(unreported, wait)
		}
	}
	return unreported
}
