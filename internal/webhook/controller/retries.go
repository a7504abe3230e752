package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// retryRefused wakes each manager that was refused for another manager's sake, when that other one has changed.
// It also wakes each that is to leave an object behind, and once each that got no answer.
// Flux would wait out its whole interval.
func (l *leader) retryRefused(ctx context.Context, managers []*flux.Manager, contests []guard.Contest) error {
	byRef := make(map[objmeta.Ref]*flux.Manager, len(managers))
	for _, m := range managers {
		byRef[m.Ref()] = m
	}
	maps.DeleteFunc(l.refusals, func(ref objmeta.Ref, _ string) bool { return byRef[ref] == nil || byRef[ref].Ready })

	var errs []error
	for _, m := range managers {
		if !guard.WasRefused(m) || m.Applying || m.Paused {
			continue
		}
		now, settled := describeBlockers(m, byRef, contests)
		drops := describeDrops(m, l.State.Drops())
		now += drops
		before, seenBefore := l.refusals[m.Ref()]
		if !settled || now == before {
			continue
		}
		// A first sighting is only noted, with two exceptions. What blocked a deletion
		// may have gone before the refusal showed here, and an outage is over by now.
		if seenBefore || guard.WasRefusedDeletion(m) || drops != "" || guard.IsOutage(m.Failure) {
			if err := l.Client.RequestReconcile(ctx, m.Ref()); err != nil {
				errs = append(errs, err)
				continue
			}
		}
		l.refusals[m.Ref()] = now
	}
	return errors.Join(errs...)
}

// describeBlockers returns a text that changes when one of the other managers that
// a denial names does. settled is false while one of them is applying.
func describeBlockers(refused *flux.Manager, byRef map[objmeta.Ref]*flux.Manager, contests []guard.Contest) (description string, settled bool) {
	var states []string
	if guard.IsOutage(refused.Failure) {
		states = append(states, "no answer")
	}
	for _, ref := range guard.ManagersNamedIn(refused) {
		other := byRef[ref]
		if other == nil {
			continue
		}
		if other.Applying && !other.Paused {
			return "", false
		}
		isClaimant := slices.ContainsFunc(contests, func(c guard.Contest) bool { return c.Claimant == ref })
		states = append(states, fmt.Sprint(ref, other.Ready, other.Paused, other.Deleting, guard.IsStalled(other), isClaimant, other.Inventory.Len()))
	}
	// The end of a contest frees all that was kept for it, even if the denial that is quoted names no claimant.
	for _, contest := range contests {
		if contest.Owner == refused.Ref() && guard.WasRefusedDeletion(refused) {
			states = append(states, fmt.Sprint(contest.Object, contest.Claimant))
		}
	}
	slices.Sort(states)
	return strings.Join(slices.Compact(states), ";"), true
}

// describeDrops returns a text that changes when a manager gets another object to leave behind. It does not change
// when the same delete is refused again, as it is under force.
func describeDrops(m *flux.Manager, drops []flux.Drop) string {
	var pending []string
	for _, drop := range drops {
		if drop.By == m.Ref() && !drop.IsLeftBehind {
			pending = append(pending, ";"+drop.Object.String())
		}
	}
	slices.Sort(pending)
	return strings.Join(pending, "")
}
