// Package drift reports where a cluster departs from what its managers want.
//
// It lists by kind and compares locally. A server dry-run is spent only on an
// object that seems to differ.
package drift

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/desired/live"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// State sums up a manager.
type State string

// The states, from worst to best.
const (
	// Unknown means that the manager, or some of its objects, could not be compared.
	Unknown State = "unknown"
	Drifted State = "drifted"
	// Pending means that the manager has yet to apply what it wants, or is stuck.
	Pending State = "pending"
	Clean   State = "clean"
)

// Report is the result for one manager.
type Report struct {
	Manager objmeta.Ref `json:"manager"`
	State   State       `json:"state"`
	// Revision is what the cluster was compared with.
	Revision string `json:"revision,omitempty"`
	// Suspended is true when a person or one of our holds has paused the manager.
	Suspended bool `json:"suspended,omitempty"`
	// Cause says why the state is unknown, who changed a release, or what is pending.
	Cause string `json:"cause,omitempty"`
	// Objects counts those that were looked at.
	Objects int       `json:"objects"`
	Drift   []Finding `json:"drift,omitempty"`
	// Pending has the differences that come from a change not yet applied.
	Pending     []Finding `json:"pending,omitempty"`
	NotCompared []Skip    `json:"notCompared,omitempty"`
	// Stuck has what keeps Git from the cluster, whatever the state.
	Stuck []desired.Stuck `json:"stuck,omitempty"`

	// Transient is true when the state is unknown for a cause that may pass by itself.
	Transient bool `json:"-"`
	// Object is the manager's own object; a plain Helm release has none.
	Object *corev1.ObjectReference `json:"-"`
}

// Finding is an object that is not as its manager wants it.
type Finding struct {
	Object  objmeta.ID `json:"object"`
	Missing bool       `json:"missing,omitempty"`
	Fields  []Field    `json:"fields,omitempty"`
	// Unconfirmed says why no dry-run could confirm the fields.
	Unconfirmed string `json:"unconfirmed,omitempty"`
	// Code is set if it was fluxguard that refused that dry-run.
	Code guard.Code `json:"reason,omitempty"`
}

// Change is what happened to a field in the cluster.
type Change string

// The changes.
const (
	Changed Change = "changed"
	Added   Change = "added"
	Removed Change = "removed"
	// Edited is changed or added, where the wanted value is not known.
	Edited Change = "edited"
)

// Field is one difference. Secret values are already hidden.
type Field struct {
	Path   string `json:"path"`
	Change Change `json:"change"`
	Wanted any    `json:"wanted,omitempty"`
	Live   any    `json:"live,omitempty"`
	// AddedItems and RemovedItems say how two lists differ, other than in order.
	AddedItems   []any `json:"addedItems,omitempty"`
	RemovedItems []any `json:"removedItems,omitempty"`
	// Writer is the field manager of the live value, and Time its
	// latest write to the object.
	Writer string    `json:"writer,omitempty"`
	Time   time.Time `json:"time,omitzero"`
}

// Skip is an object whose content was left out, and why.
type Skip = desired.Unseen

// StuckLongerThan reports whether something has been stuck for longer than a duration.
func (r Report) StuckLongerThan(limit time.Duration) bool {
	return slices.ContainsFunc(r.Stuck, func(stuck desired.Stuck) bool { return isOlder(stuck, limit) })
}

// isOlder reports whether a manager has been stuck for longer than a limit. An unknown age counts as longer.
func isOlder(stuck desired.Stuck, limit time.Duration) bool { return time.Since(stuck.Since) > limit }

// reportOf sums up the results for a manager's objects.
func reportOf(m *desired.Manager, results map[objmeta.ID]result) Report {
	report := Report{Manager: m.Ref(), Revision: m.Revision, Suspended: m.Paused, Cause: m.Pending, Stuck: slices.Clone(m.Stuck), NotCompared: slices.Clone(m.Unseen)}
	if m.Resource != nil {
		report.Object = kube.Reference(m.Resource)
	}
	if m.Skipped != "" {
		report.NotCompared = append(report.NotCompared, Skip{Object: m.ID, Reason: m.Skipped})
	}
	err := m.Err
	for _, object := range m.Objects {
		if m.Covers(object.ID) {
			report.add(shownID(m, object.ID), results[object.ID])
			err = cmp.Or(err, results[object.ID].err)
		}
	}
	if m.OutsideRelease != nil && (m.Filter == nil || report.Objects > 0) {
		report.addOutsideRelease(m)
	}
	if m.Pending == "" && len(report.Pending) > 0 {
		report.Stuck = append(report.Stuck, m.Unapplied("a change to its variables is not applied yet", m.InputsWritten))
	}
	for i, stuck := range report.Stuck {
		report.Stuck[i].Message = m.Secrets.Text(stuck.Message)
	}
	switch {
	case err != nil:
		report.State, report.Cause, report.Transient = Unknown, m.Secrets.Text(err.Error()), live.IsTransient(err)
	case len(report.Drift) > 0:
		report.State = Drifted
	case len(report.Stuck) > 0:
		report.State, report.Cause = Pending, report.Stuck[0].Message
	default:
		report.State = Clean
	}
	return report
}

func (r *Report) add(id objmeta.ID, found result) {
	r.Objects++
	if found.drift != nil {
		r.Drift = append(r.Drift, *found.drift)
	}
	if found.pending != nil {
		r.Pending = append(r.Pending, *found.pending)
	}
	if found.skipped != "" {
		r.NotCompared = append(r.NotCompared, Skip{Object: id, Reason: found.skipped})
	}
	for _, optOut := range found.optOuts {
		message := fmt.Sprintf("%s was opted out by hand, so Flux does not undo edits to it", id)
		r.Stuck = append(r.Stuck, desired.Stuck{Code: desired.OptedOut, Message: message, Since: optOut.Writer.Time})
	}
}

// addOutsideRelease counts the release itself as one more object.
func (r *Report) addOutsideRelease(m *desired.Manager) {
	finding := Finding{Object: m.OutsideRelease.Release, Missing: m.OutsideRelease.Uninstalled}
	for _, d := range m.OutsideRelease.Differences {
		finding.Fields = append(finding.Fields, newField(d, m.Secrets, false))
	}
	r.Objects++
	r.Drift, r.Cause = slices.Insert(r.Drift, 0, finding), m.Secrets.Text(m.OutsideRelease.Summary)
	if m.OutsideRelease.IsOwnRevisionGone {
		r.NotCompared = append(r.NotCompared, Skip{Object: m.ID, Reason: "Helm no longer stores " + m.Revision + ", so only missing objects show"})
	}
}

// shownID hides a secret that was substituted into an object's name.
func shownID(m *desired.Manager, id objmeta.ID) objmeta.ID {
	id.Name = m.Secrets.Text(id.Name)
	return id
}
