package controller

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// recheck is how soon a hold follows what no watch of ours shows, such as a
// new manager in a frozen Namespace or a change of RBAC.
const recheck = 5 * time.Minute

// reconcileLock lifts an expired lock, and makes the holds match what is left.
func (t *term) reconcileLock(ctx context.Context, id owners.ID) (time.Time, error) {
	keeper := &hold.Keeper{Client: t.Client, Tools: t.Config.Tools, Now: time.Now, MayPause: t.authorMayPause}
	outcome, err := keeper.Sync(ctx, id, t.State.Holds()[id]...)
	if apierrors.IsForbidden(err) && !t.Config.Tracks(id.GroupKind()) {
		return time.Time{}, nil // the plugin holds for such a lock, and lifts it
	}
	for _, orphan := range outcome.Orphans {
		t.Events.Event(kube.Reference(orphan.Object), corev1.EventTypeWarning, "Orphaned", orphan.String())
	}
	if outcome.Object == nil || !outcome.PendingUntil.IsZero() {
		return outcome.PendingUntil, err
	}
	for _, unheld := range outcome.Unheld {
		t.Events.Eventf(kube.Reference(outcome.Object), corev1.EventTypeWarning, "NotHeld",
			"%s is not paused, and will stall if it changes this object: %s", unheld.Manager, unheld.Why)
	}

	expired, tidyErr := keeper.Tidy(ctx, outcome.Object)
	if expired != nil && tidyErr == nil {
		t.Events.Eventf(kube.Reference(outcome.Object), corev1.EventTypeNormal, "LockExpired", "the lock has expired: it was %s", expired)
		t.Log.Info("lock expired", "object", id.String())
	}

	var again time.Time
	if lock := outcome.Lock; lock.Active(time.Now()) {
		if again = time.Now().Add(recheck); !lock.Expires.IsZero() && lock.Expires.Before(again) {
			again = lock.Expires
		}
	}
	return again, errors.Join(err, tidyErr)
}

// authorMayPause keeps a tenant from pausing the platform. Only the author's
// name is on record, so rights that come through a group do not count here;
// the plugin, which acts as the author, has no such limit.
func (t *term) authorMayPause(ctx context.Context, lock *guard.Lock, manager owners.ID) (bool, error) {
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
	access, err := t.Client.PatchAccess(manager)
	if err != nil {
		return false, err
	}
	return t.Client.Allows(ctx, author, access)
}
