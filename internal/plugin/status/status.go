// Package status says why something is not deploying, and what is about to happen.
package status

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/plugin/freeze"
	"github.com/fluxguard/fluxguard/internal/plugin/gate"
	"github.com/fluxguard/fluxguard/internal/plugin/install"
	"github.com/fluxguard/fluxguard/internal/plugin/lock"
	"github.com/fluxguard/fluxguard/internal/plugin/poison"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Report is the status of one cluster, or of one namespace in it.
type Report struct {
	Guard   []install.Result `json:"guard"`
	Stalled []Stall          `json:"stalled"`
	// Failing are Flux's objects that fail for a reason of their own.
	Failing []Trouble `json:"failing,omitempty"`
	// Waiting are the managers that a hold keeps from deploying, although it is not on them or is over.
	Waiting []Trouble `json:"waiting,omitempty"`
	// Unfinished are rollbacks.
	Unfinished []Trouble `json:"unfinished,omitempty"`
	// Unenforced are locks and protections.
	Unenforced []Trouble `json:"unenforced,omitempty"`
	// Stale are held for a cause that is over.
	Stale     []Trouble  `json:"stale,omitempty"`
	Transfers []Transfer `json:"transfers,omitempty"`
	// Selected are the ImagePolicies that select a banned image.
	Selected []Trouble `json:"selected,omitempty"`
	// Gates are those at which a revision waits.
	Gates  []gate.Row       `json:"gates,omitempty"`
	Banned []poison.Running `json:"banned"`
	// Freezes are those that cover a Namespace, and have a window left.
	Freezes []freeze.Row `json:"freezes,omitempty"`
	// Frozen are the Namespaces in which Flux is held for a Freeze.
	Frozen     []string          `json:"frozen,omitempty"`
	Exemptions []guard.Exemption `json:"exemptions,omitempty"`
	// Suspended are Flux's objects that a person has paused, and no hold.
	Suspended []objmeta.ID `json:"suspended"`
	// Paused are Flux's objects that the namespace depends on, and that are held for something other than Locks and Freezes.
	Paused []Pause `json:"paused,omitempty"`
	// Locks has those that end soonest first.
	Locks []lock.Row `json:"locks"`
	// Resuming are unlocked, and stay paused until their parents have applied them.
	Resuming   []objmeta.ID `json:"resuming,omitempty"`
	Protected  int          `json:"protected"`
	LeftBehind []LeftBehind `json:"leftBehind,omitempty"`
	// Unprotected are labelled so that Flux may delete their data, or the data below them.
	Unprotected []objmeta.ID `json:"unprotected,omitempty"`
	// Gaps says what could not be read.
	Gaps []string `json:"gaps,omitempty"`
}

// Stall is a manager whose last attempt fluxguard has refused, or was down for.
type Stall struct {
	Manager objmeta.ID `json:"manager"`
	// Message has the cause and the remedy.
	Message string `json:"message"`
}

// Pause is one of Flux's objects, and what it is held for.
type Pause struct {
	Object objmeta.ID `json:"object"`
	For    string     `json:"for"`
}

// HasFindings is false for what someone has meant: locks, transfers, suspensions, data that is left behind, and guards that are off.
func (r *Report) HasFindings() bool {
	isGuardAtFault := slices.ContainsFunc(r.Guard, func(result install.Result) bool {
		return result.Status == install.Failed || result.Status == install.Warning && result.Check != "modes" && result.Check != "replicas"
	})
	return isGuardAtFault || len(r.Stalled)+len(r.Banned)+len(r.Frozen)+len(slices.Concat(r.Failing, r.Waiting, r.Unfinished, r.Unenforced, r.Stale, r.Selected)) > 0
}

// IsPartial reports whether there is something that it could not look at.
func (r *Report) IsPartial() bool {
	return len(r.Gaps) > 0 || slices.ContainsFunc(r.Guard, func(result install.Result) bool { return result.Status == install.Unknown })
}

// Take reports on a namespace, with the managers that deploy to it, or on all if namespace is empty.
func Take(ctx context.Context, c *verb.Cluster, namespace string) (*Report, error) {
	checkHealth := parallel.Start(func() (install.Health, error) {
		installation, err := install.Connect(c)
		if err != nil {
			return install.Health{}, err
		}
		return installation.Health(ctx), nil
	})
	found, err := scanCluster(ctx, c, namespace)
	if err != nil {
		return nil, err
	}
	health, err := checkHealth()
	if err != nil {
		return nil, err
	}
	listing, concerns := lock.ListingOf(found.marked, c.Tools, namespace), concernsOf(found.managers, namespace)
	report := reportOf(found, listing, c.Tools, concerns)
	report.Guard = health.Results
	report.addManagers(found, concerns)
	report.addUnenforced(listing.Protections, health.AdmitsLocked)
	report.addUnfinished(ctx, c)
	report.addRevisions(c, found, concerns)
	report.addSelected(found, concerns)
	report.addStale(ctx, c, found, concerns)
	report.addTransfers(found, c.Tools, concerns)
	report.addData(ctx, c.Client, found.marked, namespace)
	return report, nil
}

func reportOf(found *scan, listing *lock.Listing, tools owners.Tools, concerns func(objmeta.ID) bool) *Report {
	namespace := found.namespace
	report := &Report{
		Stalled: []Stall{}, Banned: append([]poison.Running{}, found.census.Running()...), Suspended: []objmeta.ID{},
		Locks: listing.Items, Resuming: listing.Resuming, Protected: len(listing.Protections), Gaps: found.gaps,
	}
	slices.SortStableFunc(report.Locks, func(a, b lock.Row) int {
		if a.Expires.IsZero() || b.Expires.IsZero() {
			return b.Expires.Compare(a.Expires)
		}
		return a.Expires.Compare(b.Expires)
	})
	for _, m := range found.managers {
		if concerns(m.ID) && guard.WasRefused(m) && !m.Paused {
			report.Stalled = append(report.Stalled, Stall{m.ID, explain(m)})
		}
		if concerns(m.ID) && m.PausedByPerson && kinds.Of(m.ID.GroupKind()).IsPausable() {
			report.Suspended = append(report.Suspended, m.ID)
		}
	}
	report.addFreezes(found, time.Now())
	for _, obj := range found.marked {
		id := objmeta.IDOf(obj)
		if exemption := guard.ReadExemption(obj, tools); exemption.Active(time.Now()) && (concerns(id) || id.Namespace == namespace) {
			report.Exemptions = append(report.Exemptions, *exemption)
		}
		holds, _ := flux.HoldsOf(obj) // check reports a record that is unreadable
		for _, cause := range flux.CausesOf(holds.Pause) {
			isToldElsewhere := (cause.Kind == flux.ForLock || cause.Kind == flux.ForFreeze) && (namespace == "" || cause.Object.Home() == namespace)
			if concerns(id) && !isToldElsewhere {
				report.Paused = append(report.Paused, Pause{id, cause.String()})
			}
		}
	}
	slices.SortFunc(report.Stalled, func(a, b Stall) int { return cmp.Compare(a.Manager.String(), b.Manager.String()) })
	slices.SortFunc(report.Suspended, func(a, b objmeta.ID) int { return cmp.Compare(a.String(), b.String()) })
	return report
}

func (r *Report) addFreezes(found *scan, now time.Time) {
	for _, f := range found.freezes {
		if row := freeze.RowOf(f, found.homes, now); len(row.Namespaces) > 0 && len(row.Windows) > 0 {
			row.NameManagers(found.freezes, found.managers)
			r.Freezes = append(r.Freezes, row)
		}
	}
	for _, namespace := range found.homes {
		// A user who may not read the Freezes still sees the label.
		isLabelled := namespace.GetLabels()[v1alpha1.FreezeLabel] == v1alpha1.FreezeActive
		if isLabelled || len(found.freezes.Holding(namespace, now)) > 0 {
			r.Frozen = append(r.Frozen, namespace.GetName())
		}
	}
}

func explain(m *flux.Manager) string {
	if guard.IsOutage(m.Failure) {
		return "it could not reach the webhook. To find out why: kubectl fluxguard check"
	}
	return text.Fold(guard.RefusalOf(m))
}

// concernsOf returns a test for the Flux objects that a namespace depends on: its own, those that deploy to it,
// and in turn their parents, sources and dependencies.
func concernsOf(managers []*flux.Manager, namespace string) func(objmeta.ID) bool {
	if namespace == "" {
		return func(objmeta.ID) bool { return true }
	}
	reached := map[objmeta.Ref]bool{}
	var reach func(*flux.Manager)
	reach = func(m *flux.Manager) {
		if reached[m.Ref()] {
			return
		}
		reached[m.Ref()] = true
		for _, other := range managers {
			if other.Ref() == m.Source || slices.Contains(m.DependsOn, other.Ref()) || other.Inventory.Lists(m.ID) {
				reach(other)
			}
		}
	}
	for _, m := range managers {
		// A manager that has never applied has no inventory, but its denial names the object.
		if m.ID.Namespace == namespace || m.Inventory.Fills(namespace) || guard.WasRefusedIn(m, namespace) {
			reach(m)
		}
	}
	return func(id objmeta.ID) bool { return reached[id.Ref()] }
}
