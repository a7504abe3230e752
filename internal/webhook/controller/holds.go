package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/fluxguard/fluxguard/internal/history"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

const (
	// recheck is how soon a hold follows what no watch of ours shows, such as a
	// new manager in a frozen Namespace or a change of RBAC.
	recheck = 5 * time.Minute
	// recheckWait is the same for a pause that waits to end.
	recheckWait = 15 * time.Second
	// holdWorkers is how many locks can share a write to what they all hold.
	holdWorkers = 32
)

// Reconciler returns the reconciler of holds that acts with the webhook's rights.
func (c *Controller) Reconciler() *hold.Reconciler {
	return &hold.Reconciler{Client: c.Client, Tools: c.Config.Tools, Now: time.Now, MayPause: c.authorMayPause, Reaches: c.Config.Tracks, Cache: c.State}
}

// reconcileHolds makes a cause's holds match it, and lifts a lock that has expired.
func (l *leader) reconcileHolds(ctx context.Context, cause flux.HoldCause) (time.Time, error) {
	outcome, err := l.Reconciler().Sync(ctx, cause, l.State.Holds()[cause]...)
	l.report(cause, outcome, err)
	if l.waits.set(cause, outcome.Awaited) {
		l.CauseChanged(cause) // the manager may have changed since it was read
	}

	var again time.Time
	switch {
	case !outcome.PendingUntil.IsZero():
		return outcome.PendingUntil, err
	case len(outcome.Waiting) > 0:
		again = time.Now().Add(recheckWait)
	case cause.Kind == flux.ForProtection && len(outcome.Forbidden) == 0:
		// Watches show all that its marks depend on, and there may be ten thousand protections.
	case outcome.InForce:
		again = time.Now().Add(recheck)
	}
	switch {
	case outcome.Object == nil:
	case cause.Kind == flux.ForDrop:
		l.tellOfLeftBehind(outcome.Object)
	case cause.Kind == flux.ForBan && outcome.InForce:
		if ban, _ := guard.ReadPoison(outcome.Object); ban != nil && !ban.Expires.IsZero() {
			l.holds.queue.AddAfter(cause, time.Until(ban.Expires))
		}
	case cause.Kind == flux.ForLock:
		err = errors.Join(err, l.followExpiry(ctx, cause, outcome))
	}
	return again, err
}

// followExpiry lifts a lock that has expired, and comes back when a lock is about to.
func (l *leader) followExpiry(ctx context.Context, cause flux.HoldCause, outcome *hold.Outcome) error {
	expired, err := l.Reconciler().ClearExpired(ctx, outcome.Object)
	if expired != nil && err == nil {
		l.Log.Info("lock expired", "object", cause.Object.String())
	}
	if fact, found := history.OfClock(outcome.Object, l.Config.Tools, time.Now()); found {
		l.Recorder.Happened(fact)
	}
	lock := guard.ReadLock(outcome.Object, l.Config.Tools)
	switch active := lock.Active(time.Now()); {
	case active && time.Until(lock.Expires) > history.EndingSoon:
		l.holds.queue.AddAfter(cause, time.Until(lock.Expires)-history.EndingSoon)
	case active && !lock.Expires.IsZero():
		l.holds.queue.AddAfter(cause, time.Until(lock.Expires))
	case lock != nil && !active && outcome.InForce:
		l.CauseChanged(cause) // it expired during the Sync
	}
	return err
}

// report leaves an Event for each thing that needs a person.
func (l *leader) report(cause flux.HoldCause, outcome *hold.Outcome, err error) {
	if cause.Kind == flux.ForProtection && outcome.InForce && outcome.Object != nil {
		for _, id := range outcome.Forbidden {
			err = errors.Join(err, fmt.Errorf("the webhook may not patch %s", id))
		}
		if err != nil {
			l.Events.Eventf(kube.Reference(outcome.Object), corev1.EventTypeWarning, "NotMarked",
				"This object can still be deleted with what contains it: %s. To repair that: kubectl fluxguard check --lift-stale-holds", text.Fold(err.Error()))
		}
	}
	for _, orphan := range outcome.Orphans {
		l.Events.Event(kube.Reference(orphan.Object), corev1.EventTypeWarning, "Orphaned", orphan.String())
	}
	for _, unheld := range outcome.Unheld {
		if cause.StopsChanges() && outcome.Object != nil && !unheld.MayBeGone {
			l.Events.Eventf(kube.Reference(outcome.Object), corev1.EventTypeWarning, "NotHeld",
				"%s is not paused, and will stall if it changes this object: %s", unheld.Manager, unheld.Why)
		}
	}
	for _, wait := range l.waits.unreported(cause, outcome.Waiting) {
		l.Events.Event(kube.Reference(wait.Object), corev1.EventTypeWarning, "StillPaused", wait.String())
		if outcome.Object != nil && outcome.Object.GetUID() != wait.Object.GetUID() {
			l.Events.Event(kube.Reference(outcome.Object), corev1.EventTypeWarning, "StillPaused", wait.String())
		}
	}
}

// authorMayPause keeps a tenant from pausing the platform. Only the author's
// name is on record, so rights that come through a group do not count here;
// the plugin, which acts as the author, has no such limit.
func (c *Controller) authorMayPause(ctx context.Context, lock *guard.Lock, manager objmeta.ID) (bool, error) {
	if manager.Namespace == lock.Object.Home() {
		return true, nil
	}
	if lock.By == "" {
		return false, nil
	}
	author := guard.User{Username: lock.By, Groups: []string{user.AllAuthenticated}}
	if namespace, _, err := serviceaccount.SplitUsername(lock.By); err == nil {
		author.Groups = append(author.Groups, serviceaccount.MakeGroupNames(namespace)...)
	}
	access, err := c.Client.PatchAccess(manager)
	if err != nil {
		return false, err
	}
	return c.Client.Allows(ctx, author, access)
}
