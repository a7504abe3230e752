package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/transfer"
	"github.com/fluxguard/fluxguard/internal/wake"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// reconcileContests records each stall on the contested object, because a
// retry overwrites the condition that shows it. It then wakes the refused managers that can go on.
func (l *leader) reconcileContests(ctx context.Context, _ all) (time.Time, error) {
	managers, err := l.State.Managers(ctx, guard.Cached)
	if err != nil {
		return time.Time{}, err
	}
	var errs []error
	recorded := l.State.Contests()
	cluster := wake.Cluster{Managers: make(map[objmeta.Ref]*flux.Manager, len(managers)), Contests: recorded, Drops: l.State.Drops(), Frozen: *l.frozen.Load()}
	for _, contest := range recorded {
		isFree, err := l.advanceContest(ctx, contest, managers)
		if errs = append(errs, err); isFree {
			cluster.Free = append(cluster.Free, contest)
		}
	}
	for _, m := range managers {
		cluster.Managers[m.Ref()] = m
		for _, contest := range guard.ContestsOf(m) {
			if !m.Deleting && !slices.ContainsFunc(recorded, func(c guard.Contest) bool { return c.Object == contest.Object }) {
				errs = append(errs, l.recordContest(ctx, contest))
			}
		}
	}
	ask := func(manager objmeta.Ref) error { return wake.Ask(ctx, l.Client, manager) }
	return time.Time{}, errors.Join(append(errs, l.retries.Wake(cluster, ask), l.followNotes(ctx, managers))...)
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

// advanceContest reports whether the claimant can now take the object. It removes the record once the claimant no longer waits.
func (l *leader) advanceContest(ctx context.Context, contest guard.Contest, managers []*flux.Manager) (bool, error) {
	if isWaiting(find(contest.Claimant, managers)) {
		id, _ := guardedID(contest.Object)
		contested, _ := l.State.Object(ctx, id, guard.Cached) // the cache does not fail
		if contested == nil || !isFree(contest, contested, managers) {
			return false, nil
		}
		err := l.endTransfer(ctx, contested, find(contest.Owner, managers))
		return err == nil, err
	}
	claimant, err := l.liveManager(ctx, contest.Claimant)
	if err != nil || isWaiting(claimant) {
		return false, err
	}
	return false, editRecord(ctx, l.Client, contest.Object, func(current *guard.Contest) *guard.Contest {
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
	if _, isTransferred := owners.TransferOf(contested); owners.IsShared(contested) && !isTransferred {
		return true
	}
	owner := find(contest.Owner, managers)
	if _, isManager := flux.FindManagerKind(contest.Owner.Kind); contest.OwnerDropped || owner == nil {
		return contest.OwnerDropped || isManager
	}
	return flux.HasDropped(owner, contested) || owner.WaitsFor(contest.Claimant, managers)
}

// endTransfer removes the record of a transfer whose owner has taken the object
// and has now dropped it, so that the next move needs no command either.
func (l *leader) endTransfer(ctx context.Context, obj *unstructured.Unstructured, owner *flux.Manager) error {
	if owner == nil {
		return nil
	}
	_, err := l.Client.Mutate(ctx, obj, func(obj *unstructured.Unstructured) error {
		taken := slices.ContainsFunc(l.Config.Tools.Claims(obj), func(c owners.Claim) bool { return !c.IsCopied && c.Is(owner) })
		if named, _ := owners.TransferOf(obj); taken && named.Names(owner.Ref()) {
			return transfer.Edit(objmeta.Ref{}, nil)(obj)
		}
		return nil
	})
	return err
}
