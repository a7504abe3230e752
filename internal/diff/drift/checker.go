package drift

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/desired/live"
	"github.com/fluxguard/fluxguard/internal/diff/watch/trigger"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Options adjust a Checker. The zero value works.
type Options struct {
	// Path is a directory that stands in for the source of the one selected manager.
	Path string
	// IgnoreWriters are patterns of further field managers whose additions are no drift.
	IgnoreWriters []string
	Progress      parallel.Progress
}

// Checker compares one cluster with its managers, again and again. It keeps what it has
// rendered and compared, so that a later check repeats only what has changed.
// Only Work may be called during a check.
type Checker struct {
	options Options
	cluster *live.Cluster

	fullChecks int
	// compared has what the last check found, by manager.
	compared map[objmeta.ID]*comparison
	// reports are those of the last check, if it could read all it asked for.
	reports []Report

	renders, dryRuns atomic.Int64
}

// comparison is the results for the objects of one state.
type comparison struct {
	state   *desired.State
	pending string
	results map[objmeta.ID]result
}

// NewChecker returns a Checker for a cluster.
func NewChecker(cluster *live.Cluster, options Options) *Checker {
	return &Checker{options: options, cluster: cluster}
}

// Work returns how many renders and dry-runs the Checker has spent.
func (c *Checker) Work() (renders, dryRuns int64) { return c.renders.Load(), c.dryRuns.Load() }

// Check returns a report for every selected manager. Unless scope is All, it
// reads only what was touched, and takes the rest from the last check.
func (c *Checker) Check(ctx context.Context, selection desired.Selection, scope trigger.Scope) ([]Report, error) {
	full := scope.All || c.reports == nil
	retry := slices.ContainsFunc(c.reports, func(r Report) bool { return r.Transient })
	stale := c.forget(scope)
	switch {
	case full:
		c.fullChecks++
		if c.fullChecks > 1 {
			c.cluster = c.cluster.Fresh()
		}
	case stale || retry:
		c.cluster.ExpectNewKinds()
	default:
		return c.reports, nil
	}
	c.reports = nil

	selected, err := desired.Select(ctx, c.cluster, selection)
	if err != nil {
		return nil, err
	}
	managers, err := c.load(ctx, selected.Managers)
	if err != nil {
		return nil, err
	}
	c.compareAll(ctx, managers, full)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if !selection.Matched && len(selected.Unlisted) == 0 {
		if err := c.requireWanted(selected.Objects, managers); err != nil {
			return nil, err
		}
	}
	c.reports = c.reportAll(managers, selected.Unlisted)
	return c.reports, nil
}

// forget drops what a scope makes stale, and reports whether that was anything.
func (c *Checker) forget(scope trigger.Scope) bool {
	var stale bool
	for id := range scope.Touched {
		stale = c.cluster.Forget(id) || stale
		for _, comparison := range c.compared {
			if _, known := comparison.results[id]; known {
				delete(comparison.results, id)
				stale = true
			}
		}
	}
	return stale
}

// load returns the selected managers and those below them, each with what it wants.
func (c *Checker) load(ctx context.Context, selected []*desired.Manager) ([]*desired.Manager, error) {
	earlier := make(map[objmeta.ID]*desired.State, len(c.compared))
	for id, comparison := range c.compared {
		earlier[id] = comparison.state
	}
	loader, err := desired.NewLoader(c.cluster, selected, desired.Options{
		Path: c.options.Path, PathVersion: c.fullChecks, Earlier: earlier, Progress: c.options.Progress,
	})
	if err != nil {
		return nil, err
	}
	defer loader.Close()
	managers := loader.LoadAll(ctx, selected)
	c.renders.Add(loader.Renders())
	return managers, nil
}

// compareAll leaves a result for each object of interest in c.compared.
func (c *Checker) compareAll(ctx context.Context, managers []*desired.Manager, full bool) {
	earlier := c.compared
	c.compared = map[objmeta.ID]*comparison{}
	var pairs []*desired.Pair
	for _, m := range managers {
		current := earlier[m.ID]
		if !current.isOf(m) {
			current = &comparison{state: m.State, pending: m.Pending, results: map[objmeta.ID]result{}}
		}
		c.compared[m.ID] = current
		for _, object := range m.Objects {
			last, known := current.results[object.ID]
			isUpToDate := !full && known && last.err == nil && !last.unwatched
			if m.Covers(object.ID) && !isUpToDate {
				pairs = append(pairs, &desired.Pair{Object: object, Manager: m})
			}
		}
	}

	step := c.options.Progress.Start("comparing", len(pairs))
	desired.FetchLive(ctx, c.cluster, pairs)
	var mu sync.Mutex
	parallel.Each(pairs, func(pair *desired.Pair) {
		defer step()
		results := c.compared[pair.Manager.ID].results
		mu.Lock()
		found := results[pair.ID]
		mu.Unlock()
		if pair.Live == nil || found.cleanAt != pair.Live.GetResourceVersion() {
			found = c.compare(ctx, pair)
		}
		found.unwatched = pair.Kind == nil
		mu.Lock()
		defer mu.Unlock()
		results[pair.ID] = found
	})
}

// isOf reports whether the results are about what a manager wants now. c may be nil.
func (c *comparison) isOf(m *desired.Manager) bool {
	if c == nil || m.Fingerprint == "" {
		return false
	}
	return c.state.Fingerprint == m.Fingerprint && c.pending == m.Pending
}

// requireWanted returns an error for a target that no manager wants, which must not pass for a clean one.
func (c *Checker) requireWanted(targets []objmeta.ID, managers []*desired.Manager) error {
	for _, target := range targets {
		mayWant := func(m *desired.Manager) bool {
			_, wants := c.compared[m.ID].results[target]
			isUnknown := m.Err != nil && m.Covers(target)
			return wants || isUnknown
		}
		if !slices.ContainsFunc(managers, mayWant) {
			return fmt.Errorf("no Kustomization, HelmRelease, Helm release or ResourceSet wants %s", target)
		}
	}
	return nil
}

func (c *Checker) reportAll(managers []*desired.Manager, unlisted map[string]error) []Report {
	reports := []Report{}
	for kind, err := range unlisted {
		reports = append(reports, Report{Manager: objmeta.Ref{Kind: kind}, State: Unknown, Cause: err.Error(), Transient: live.IsTransient(err)})
	}
	for _, m := range managers {
		report := reportOf(m, c.compared[m.ID].results)
		// A manager that was selected for some of its objects may turn out to have none of them.
		if m.Filter == nil || report.Objects > 0 || report.State == Unknown {
			reports = append(reports, report)
		}
	}
	slices.SortFunc(reports, func(a, b Report) int { return cmp.Compare(a.Manager.String(), b.Manager.String()) })
	return reports
}
