package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/transfer"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// reconcileContests records each stall on the contested object, because a
// retry overwrites the condition that shows it. It also wakes whichever side
// can go on, so that a move does not wait out Flux's retry intervals.
func (l *leader) reconcileContests(ctx context.Context, _ all) (time.Time, error) {
	managers, err := l.State.Managers(ctx, guard.Cached)
	if err != nil {
		return time.Time{}, err
	}
	var errs []error
	recorded := l.State.Contests()
	for _, contest := range recorded {
		errs = append(errs, l.advanceContest(ctx, contest, managers))
	}
	for _, m := range managers {
		for _, contest := range guard.ContestsOf(m) {
			if !m.Deleting && !slices.ContainsFunc(recorded, func(c guard.Contest) bool { return c.Object == contest.Object }) {
				errs = append(errs, l.recordContest(ctx, contest))
			}
		}
	}
	return time.Time{}, errors.Join(append(errs, l.retryRefused(ctx, managers, recorded), l.followNotes(ctx, managers))...)
}

func (l *leader) liveManager(ctx context.Context, ref objmeta.Ref) (*flux.Manager, error) {
	return l.State.Manager(ctx, owners.Claim{Owner: ref}, guard.Live)
}

func (l *leader) recordContest(ctx context.Context, contest guard.Contest) error {
	claimant, err := l.liveManager(ctx, contest.Claimant)
	if err != nil || claimant == nil || claimant.Ready {
		return err
	}
	return editRecord(ctx, l.Client, contest.Object, func(current *guard.Contest) *guard.Contest { return cmp.Or(current, &contest) })
}

// advanceContest wakes a claimant once the object is free, and removes the record once the claimant no longer waits.
func (l *leader) advanceContest(ctx context.Context, contest guard.Contest, managers []*flux.Manager) error {
	if isWaiting(find(contest.Claimant, managers)) {
		id, _ := guardedID(contest.Object)
		contested, _ := l.State.Object(ctx, id, guard.Cached) // the cache does not fail
		if contested == nil || l.woken[contest.Object] || !isFree(contest, contested, managers) {
			return nil
		}
		if err := l.endTransfer(ctx, id, find(contest.Owner, managers)); err != nil {
			return err
		}
		err := l.Client.RequestReconcile(ctx, contest.Claimant)
		l.woken[contest.Object] = err == nil
		return err
	}

	claimant, err := l.liveManager(ctx, contest.Claimant)
	if err != nil || isWaiting(claimant) {
		return err
	}
	delete(l.woken, contest.Object)
	return editRecord(ctx, l.Client, contest.Object, func(current *guard.Contest) *guard.Contest {
		if current != nil && current.Claimant == contest.Claimant {
			return nil
		}
		return current
	})
}

func find(ref objmeta.Ref, managers []*flux.Manager) *flux.Manager {
	if i := slices.IndexFunc(managers, func(m *flux.Manager) bool { return m.Ref() == ref }); i >= 0 {
		return managers[i]
	}
	return nil
}

func isWaiting(claimant *flux.Manager) bool {
	return claimant != nil && !claimant.Ready && !claimant.Deleting
}

// isFree reports whether the owner rule would now admit the claimant.
func isFree(contest guard.Contest, contested objmeta.Object, managers []*flux.Manager) bool {
	owner := find(contest.Owner, managers)
	if _, isManager := flux.FindManagerKind(contest.Owner.Kind); contest.OwnerDropped || owner == nil {
		return contest.OwnerDropped || isManager
	}
	return flux.HasDropped(owner, contested) || owner.WaitsFor(contest.Claimant, managers)
}

// endTransfer removes the record of a transfer whose owner has taken the object
// and has now given it up, so that the next move needs no command either.
func (l *leader) endTransfer(ctx context.Context, id objmeta.ID, owner *flux.Manager) error {
	obj, err := l.Client.Get(ctx, id)
	if obj == nil || owner == nil {
		return err
	}
	_, err = l.Client.Mutate(ctx, obj, func(obj *unstructured.Unstructured) error {
		taken := slices.ContainsFunc(l.Config.Tools.Claims(obj), func(c owners.Claim) bool { return !c.IsCopied && c.Is(owner) })
		if named, _ := owners.TransferOf(obj); taken && named.Names(owner.Ref()) {
			return transfer.Edit(objmeta.Ref{}, nil)(obj)
		}
		return nil
	})
	return err
}
