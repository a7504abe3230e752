package status

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fluxguard/fluxguard/internal/plugin/rollback"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Trouble is something wrong with an object.
type Trouble struct {
	Object objmeta.ID `json:"object"`
	// Message has the cause and the remedy.
	Message string `json:"message"`
}

func troubleWith(id objmeta.ID, format string, args ...any) Trouble {
	return Trouble{id, fmt.Sprintf(format, args...)}
}

// addManagers finds the Flux objects that Git does not reach, for a cause other than a denial.
func (r *Report) addManagers(found *scan, concerns func(objmeta.ID) bool) {
	pausedFor := map[objmeta.Ref][]flux.HoldCause{}
	for _, obj := range found.marked {
		holds, _ := flux.HoldsOf(obj) // check reports a record that is unreadable
		pausedFor[objmeta.IDOf(obj).Ref()] = flux.CausesOf(holds.Pause)
	}
	for _, m := range found.managers {
		switch {
		case m.Failure == "" || m.Paused || guard.WasRefused(m):
		case m.Blocked:
			for _, other := range found.managers {
				causes := pausedFor[other.Ref()]
				if len(causes) > 0 && m.WaitsFor(other.Ref(), found.managers) && (concerns(m.ID) || causes[0].Object.Home() == found.namespace) {
					r.Waiting = append(r.Waiting, troubleWith(m.ID, "it waits for %s, which is paused for %s", other.Ref(), causes[0]))
					break
				}
			}
		case concerns(m.ID):
			r.Failing = append(r.Failing, troubleWith(m.ID, "%.*s", maxFailureLength, text.Fold(m.Failure)))
		}
	}
	for _, m := range found.managers {
		if !slices.Contains(r.Resuming, m.ID) {
			continue
		}
		for _, parent := range found.managers {
			if slices.Contains(m.Parents, parent.Ref()) && (parent.PausedByPerson || parent.Failure != "") {
				r.Waiting = append(r.Waiting, troubleWith(m.ID, "it stays paused after its unlock until %s applies it, and that is suspended or not Ready. "+
					"To see how to resume it now: kubectl describe %s", parent.Ref(), m.ID.Target()))
			}
		}
	}
}

// maxFailureLength keeps one of Flux's messages, which can have 20,000 characters, to a few lines.
const maxFailureLength = 300

// addUnenforced finds the locks and protections that refuse nothing.
func (r *Report) addUnenforced(protections []*guard.Protection, admitsLocked bool) {
	const isExempt = "it is %s, but fluxguard guards nothing in %s"
	for _, row := range r.Locks {
		switch {
		case row.Expired:
		case guard.IsUnguarded(row.Object.Home()):
			r.Unenforced = append(r.Unenforced, troubleWith(row.Object, isExempt, "locked", row.Object.Home()))
		case admitsLocked:
			r.Unenforced = append(r.Unenforced, troubleWith(row.Object, "it is locked, but no webhook refuses a change to it. To find out why: kubectl fluxguard check"))
		}
	}
	for _, protection := range protections {
		if guard.IsUnguarded(protection.Object.Home()) {
			r.Unenforced = append(r.Unenforced, troubleWith(protection.Object, isExempt, "protected", protection.Object.Home()))
		}
	}
}

// addUnfinished finds the HelmReleases whose lock has a rollback that their release has not reached. A workload's rollback is one write.
func (r *Report) addUnfinished(ctx context.Context, c *verb.Cluster) {
	for _, row := range r.Locks {
		if row.RollbackRevision == 0 || row.Expired {
			continue
		}
		switch isDone, err := rollback.IsDone(ctx, c, row.Object, row.RollbackRevision); {
		case err != nil:
			r.Gaps = append(r.Gaps, fmt.Sprintf("could not tell whether the rollback of %s has finished: %s", row.Object, verb.Describe(err)))
		case !isDone:
			r.Unfinished = append(r.Unfinished, troubleWith(row.Object, "its rollback to revision %d has not finished. "+
				"Unless someone is still running it, finish it: kubectl fluxguard lock %s --rollback", row.RollbackRevision, row.Object.Target()))
		}
	}
}

// addStale finds the holds whose lock, freeze or protection is over. It asks the cluster only about those whose cause the scan has not seen.
func (r *Report) addStale(ctx context.Context, c *verb.Cluster, found *scan, concerns func(objmeta.ID) bool) {
	isKnown := map[flux.HoldCause]bool{}
	for _, obj := range found.marked {
		id := objmeta.IDOf(obj)
		isKnown[flux.HoldCause{Kind: flux.ForLock, Object: id}] = guard.ReadLock(obj, c.Tools).Active(time.Now())
		isKnown[flux.HoldCause{Kind: flux.ForProtection, Object: id}] = guard.IsProtected(obj)
	}
	for _, obj := range found.marked {
		id := objmeta.IDOf(obj)
		holds, _ := flux.HoldsOf(obj) // check reports a record that is unreadable
		if holds.Resume != nil || !concerns(id) && id.Home() != found.namespace {
			continue
		}
		for _, cause := range holds.Causes() {
			isFrozen := cause.Kind == flux.ForFreeze && slices.Contains(r.Frozen, cause.Object.Name)
			if isKnown[cause] || isFrozen || !cause.StopsChanges() && cause.Kind != flux.ForProtection {
				continue
			}
			isKnown[cause] = true
			// A cause that may not be read is taken to stand.
			if needed, err := c.Holds("").Needed(ctx, cause); err == nil && !needed {
				r.Stale = append(r.Stale, troubleWith(id, "it is still held for %s, which is over. To lift that: kubectl fluxguard check --lift-stale-holds", cause))
			}
		}
	}
}

// Transfer is a transfer that is not complete.
type Transfer struct {
	Object objmeta.ID  `json:"object"`
	To     objmeta.Ref `json:"to"`
	// From are the old owners that have yet to drop the object.
	From []objmeta.Ref `json:"from,omitempty"`
}

func (r *Report) addTransfers(found *scan, tools owners.Tools, concerns func(objmeta.ID) bool) {
	for _, obj := range found.marked {
		id, from := objmeta.IDOf(obj), owners.OldOwnersOf(obj)
		to, isTransferred := owners.TransferOf(obj)
		isPending := isTransferred && (len(from) > 0 || !owners.Claimed(tools.Claims(obj), to))
		if isPending && (concerns(id) || id.Home() == found.namespace) {
			r.Transfers = append(r.Transfers, Transfer{id, to, from})
		}
	}
}
