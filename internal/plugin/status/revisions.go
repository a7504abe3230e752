package status

import (
	"slices"
	"strings"
	"time"

	"github.com/fluxguard/fluxguard/internal/plugin/gate"
	"github.com/fluxguard/fluxguard/internal/plugin/pin"
	"github.com/fluxguard/fluxguard/internal/plugin/poison"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// addRevisions adds the revisions that wait at gates, and the pins that are half made or half removed.
func (r *Report) addRevisions(c *verb.Cluster, found *scan, concerns func(objmeta.ID) bool) {
	for _, row := range gate.RowsOf(found.sources, found.managers) {
		isConcerned := concerns(row.Object) || row.Object.Namespace == found.namespace || slices.ContainsFunc(row.Behind, func(ref objmeta.Ref) bool {
			id, _ := flux.ManagerID(ref)
			return concerns(id)
		})
		if isConcerned && row.Waiting != "" {
			r.Gates = append(r.Gates, row)
		} else if isConcerned && row.Problem != "" {
			r.Gaps = append(r.Gaps, row.Problem)
		}
	}
	for _, m := range found.managers {
		if !m.IsPinnedWith(m.ID) || !concerns(m.ID) {
			continue
		}
		isLocked := slices.ContainsFunc(found.marked, func(obj objmeta.Object) bool {
			return objmeta.IDOf(obj) == m.ID && guard.ReadLock(obj, c.Tools).Active(time.Now())
		})
		if !isLocked {
			r.Unfinished = append(r.Unfinished, troubleWith(m.ID, "it is unlocked, and still pinned. To finish: kubectl fluxguard unlock %s", m.ID.Target()))
		} else if left := pin.Unfinished(m, found.managers); len(left) > 0 {
			r.Unfinished = append(r.Unfinished, troubleWith(m.ID, "its pin has not reached %s. Unless someone is still running it, finish it: kubectl fluxguard lock %s --pin",
				text.FirstFew(left), m.ID.Target()))
		}
	}
}

// addSelected adds the ImagePolicies that would write a banned image into Git. A policy in another namespace counts if its ban shows in the report.
func (r *Report) addSelected(found *scan, concerns func(objmeta.ID) bool) {
	for _, selection := range found.selections {
		i := slices.IndexFunc(found.entries, func(ban *guard.Poison) bool { return ban.Active(time.Now()) && ban.BansSelection(selection) })
		if i < 0 {
			continue
		}
		ban := found.entries[i]
		isRunning := slices.ContainsFunc(r.Banned, func(running poison.Running) bool { return running.Entry == ban.Name })
		isStalling := slices.ContainsFunc(r.Stalled, func(stall Stall) bool { return strings.Contains(stall.Message, "PoisonImage/"+ban.Name) })
		if concerns(selection.Policy) || selection.Policy.Namespace == found.namespace || isRunning || isStalling {
			r.Selected = append(r.Selected, troubleWith(selection.Policy, "it %s", poison.ExplainSelection(selection, ban)))
		}
	}
}
