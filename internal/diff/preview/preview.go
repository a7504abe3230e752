// Package preview shows what a manager's next apply would do to the cluster.
//
// Each write that would change something is sent as a dry-run, so the API server
// and the real webhooks say whether they would accept it.
package preview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxcd/pkg/apis/meta"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/desired/live"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/source/chartrepo"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Options say what change to preview. The zero value previews what the sources have now.
type Options struct {
	// Path is a directory that stands in for the source of the one selected manager.
	Path   string
	Charts *chartrepo.Client
	// Values are laid over those of the selected release.
	Values map[string]any
	// Unlocking, if set, is a locked object whose lock counts as lifted.
	Unlocking objmeta.ID
	// Revision, if set, stands in for what some sources have now.
	Revision *Revision
	// Forced is true if the selected release will be made to upgrade.
	Forced   bool
	Progress parallel.Progress
}

// Revision is an artifact that some sources are about to have.
type Revision struct {
	Artifact meta.Artifact
	Sources  []objmeta.Ref
	// Pin is set if the revision is that of a pin. Its Kustomization then keeps its own spec, and those below read the copy.
	Pin *flux.Pin
}

// previewer has the state of one Run.
type previewer struct {
	Options
	cluster *live.Cluster
	loader  *desired.Loader
	// steps are in the order in which Flux would reach them. They grow during the run.
	steps []*step
}

// maxRuns ends managers that keep changing each other's inputs.
const maxRuns = 5

// step is the preview of one manager. It is made again if a later step changes the manager's inputs.
type step struct {
	*desired.Manager
	isSelected bool
	// upstreamOf is set if the manager only matters for what it hands to another step.
	upstreamOf *step
	// unseen says what could not be looked into on its behalf.
	unseen []string

	isDone  bool
	runs    int
	section changeset.Section
	// pairs are its objects, applied those that it has applied so far, and recreated those that force will delete.
	pairs     []*desired.Pair
	applied   map[objmeta.ID]*desired.Object
	recreated sets.Set[objmeta.ID]
	// upgrade is nil for a Kustomization.
	upgrade *desired.Upgrade
	// isUnfetched is true if it will upgrade to a chart that Flux has yet to fetch.
	isUnfetched bool
}

func (p *previewer) find(id objmeta.ID) *step {
	if i := slices.IndexFunc(p.steps, func(s *step) bool { return s.ID == id }); i >= 0 {
		return p.steps[i]
	}
	return nil
}

// apply is one manager's next apply.
type apply struct {
	*desired.Manager
	// before has what the manager has applied so far, and so may prune. For Helm the objects have their manifests.
	before map[objmeta.ID]*desired.Object
	// upgrade is nil for a Kustomization.
	upgrade *desired.Upgrade
	// note says why there is nothing to compare.
	note string
}

// isBetweenUpgrades reports whether the manager is a HelmRelease that has no reason to upgrade.
func (a *apply) isBetweenUpgrades() bool { return a.upgrade != nil && !a.upgrade.IsDue }

// Run returns a section for each selected manager, and for each further one that the change reaches.
func Run(ctx context.Context, cluster *live.Cluster, selection desired.Selection, options Options) ([]changeset.Section, error) {
	selected, err := desired.Select(ctx, cluster, selection)
	if err != nil {
		return nil, err
	}
	loader, err := desired.NewLoader(cluster, selected.Managers, desired.Options{Path: options.Path, AllowEmptyPath: true})
	if err != nil {
		return nil, err
	}
	defer loader.Close()
	if len(selected.Managers) == 0 && !slices.ContainsFunc(selection.Targets, objmeta.ID.IsNamespace) {
		return nil, errors.New("no Kustomization, HelmRelease or Helm release manages the target")
	}
	if options.Revision != nil {
		if err := loader.StandIn(ctx, options.Revision.Artifact, options.Revision.Sources); err != nil {
			return nil, err
		}
	}
	p := &previewer{Options: options, cluster: cluster, loader: loader}
	p.addNamespaceOwner(ctx, selected)
	for _, m := range selected.Managers {
		p.steps = append(p.steps, &step{Manager: m, isSelected: true})
	}
	for _, s := range slices.Clone(p.steps) {
		p.addUpstream(ctx, s)
	}
	for ctx.Err() == nil {
		i := slices.IndexFunc(p.steps, func(s *step) bool { return !s.isDone })
		if i < 0 {
			break
		}
		p.run(ctx, p.steps[i])
	}
	p.judge(ctx)
	return p.sections(), ctx.Err()
}

func (p *previewer) run(ctx context.Context, s *step) {
	s.isDone, s.runs, s.section = true, s.runs+1, changeset.Section{Title: s.Ref().String()}
	s.pairs, s.recreated = nil, sets.New[objmeta.ID]()
	next, err := p.load(ctx, s)
	switch {
	case err != nil:
		s.section.Errors = []string{s.Secrets.Text(err.Error())}
		return
	case next.note != "":
		s.section.Notes, s.section.IsPartial = []string{s.ID.String() + ": " + next.note}, true
		return
	}
	s.pairs, s.applied, s.upgrade = p.underPin(next.pairs()), next.before, next.upgrade
	changed := p.predictAll(ctx, next, s)
	for _, name := range s.Undefined {
		s.section.Notes = append(s.section.Notes, s.ID.String()+": "+render.ExplainUndefined(name))
	}
	if next.upgrade != nil && next.upgrade.Note != "" {
		s.section.Notes = append(s.section.Notes, s.ID.String()+": "+next.upgrade.Note)
	}
	if s.Paused && changed.Len() > 0 && p.Unlocking == (objmeta.ID{}) {
		s.section.Notes = append(s.section.Notes, s.ID.String()+": it is suspended, so this happens only once it resumes")
	}
	p.follow(ctx, s, s.pairs, changed)
}

// sections leaves out the upstream steps that change nothing.
func (p *previewer) sections() []changeset.Section {
	anyChanged := slices.ContainsFunc(p.steps, func(s *step) bool { return len(s.section.Changed()) > 0 })
	var sections []changeset.Section
	for _, s := range p.steps {
		if s.upstreamOf != nil && len(s.section.Changed()) == 0 {
			// The step that it is upstream of comes later.
			s.upstreamOf.unseen = append(s.upstreamOf.unseen, s.unseen...)
			for _, failure := range s.section.Errors {
				s.upstreamOf.unseen = append(s.upstreamOf.unseen, fmt.Sprintf("it cannot be told whether %s changes its spec or inputs: %s", s.ID, failure))
			}
			continue
		}
		// A new chart is a change. If nothing else shows one, the run must not pass for "no changes".
		if s.isUnfetched && !anyChanged {
			s.section.Errors, s.section.Notes = s.section.Notes, nil
		}
		for _, unseen := range slices.Compact(slices.Sorted(slices.Values(s.unseen))) {
			s.section.Notes, s.section.IsPartial = append(s.section.Notes, s.ID.String()+": "+s.Secrets.Text(unseen)), true
		}
		sections = append(sections, s.section)
	}
	return sections
}

func (p *previewer) load(ctx context.Context, s *step) (*apply, error) {
	m := s.Manager
	next := &apply{Manager: m}
	isPartOfTarget := m.Filter != nil && p.Path == ""
	switch {
	case m.Err != nil:
		return nil, m.Err
	case s.runs > maxRuns:
		return nil, errors.New("it and another manager keep changing each other's spec or inputs")
	case m.Remote:
		next.note = "not compared: it deploys to another cluster"
		return next, nil
	case isPartOfTarget && !hasSource(m.ID):
		next.note = "not compared: it has no source that can be rendered"
		return next, nil
	case m.IsHelm():
		return next, p.loadUpgrade(ctx, s, next)
	case m.ID.Kind != flux.Kustomization:
		return nil, fmt.Errorf("a %s cannot be previewed: only Flux Operator can render it", m.ID.Kind)
	case len(p.Values) > 0 && s.isSelected:
		return nil, errors.New("values are for Helm releases")
	}
	listed, err := p.loader.Listed(m.Inventory)
	next.before = byID(listed)
	return next, cmp.Or(err, p.loader.LoadKustomization(ctx, m))
}

func (p *previewer) loadUpgrade(ctx context.Context, s *step, next *apply) (err error) {
	options := desired.UpgradeOptions{Charts: p.Charts}
	if s.isSelected {
		options.Values, options.Forced = p.Values, p.Forced
	}
	next.upgrade, err = p.loader.LoadUpgrade(ctx, s.Manager, options)
	next.before = byID(next.upgrade.Installed)
	if s.isUnfetched = next.upgrade.NotRendered != ""; s.isUnfetched {
		next.note = "not rendered: " + next.upgrade.NotRendered
	}
	return err
}

// hasSource reports whether a manager is of a kind that renders from one of Flux's sources.
func hasSource(id objmeta.ID) bool {
	return desired.IsManager(id) && slices.Contains([]string{flux.Kustomization, flux.HelmRelease}, id.Kind)
}

func byID(objects []*desired.Object) map[objmeta.ID]*desired.Object {
	index := make(map[objmeta.ID]*desired.Object, len(objects))
	for _, object := range objects {
		index[object.ID] = object
	}
	return index
}

// pairs returns the objects of interest that the apply wants, and, without content, those that it would prune.
func (a *apply) pairs() []*desired.Pair {
	var pairs []*desired.Pair
	dropped := maps.Clone(a.before)
	for _, object := range a.Objects {
		delete(dropped, object.ID)
		pairs = append(pairs, &desired.Pair{Object: object, Manager: a.Manager})
	}
	if a.Prunes {
		for _, object := range dropped {
			pairs = append(pairs, &desired.Pair{Object: &desired.Object{ID: object.ID, Kind: object.Kind}, Manager: a.Manager})
		}
	}
	return slices.DeleteFunc(pairs, func(pair *desired.Pair) bool { return !a.Covers(pair.ID) })
}

// pin returns nil unless the preview is that of a pin.
func (p *previewer) pin() *flux.Pin {
	if p.Revision == nil {
		return nil
	}
	return p.Revision.Pin
}

// underPin leaves out the pinned Kustomization, which is skipped, and points the managers that read its source at the copy.
func (p *previewer) underPin(pairs []*desired.Pair) []*desired.Pair {
	pin := p.pin()
	if pin == nil {
		return pairs
	}
	for _, pair := range pairs {
		if pair.Wanted != nil && hasSource(pair.ID) && pin.Covers(flux.ReadManager(pair.Wanted)) {
			_ = flux.SetSource(pair.Wanted, pin.Copy) // Its source was just read from that field.
		}
	}
	return slices.DeleteFunc(pairs, func(pair *desired.Pair) bool { return pair.ID == pin.Root })
}

// predictAll fills a step's section, and returns the objects that change.
func (p *previewer) predictAll(ctx context.Context, next *apply, s *step) sets.Set[objmeta.ID] {
	pairs, section := s.pairs, &s.section
	advance := p.Progress.Start("comparing "+section.Title, len(pairs))
	desired.FetchLive(ctx, p.cluster, pairs)
	var mu sync.Mutex
	changed, hide := sets.New[objmeta.ID](), next.Secrets.Text
	parallel.Each(pairs, func(pair *desired.Pair) {
		defer advance()
		w, err := p.predict(ctx, next, pair)
		file := changeset.File{Path: hide(changeset.PathOf(pair.ID))}
		err = cmp.Or(err, file.Append(w.before, w.after, next.Secrets))
		leftovers := describeLeftovers(pair)

		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			section.Errors = append(section.Errors, hide(fmt.Sprintf("%s: %v", pair.ID, err)))
			return
		}
		section.IsPartial = section.IsPartial || pair.Encrypted && w.after == nil
		if w.recreates {
			s.recreated.Insert(pair.ID)
		}
		if w.note != "" {
			section.Notes = append(section.Notes, hide(pair.ID.String()+": "+w.note))
		}
		if leftovers != "" {
			section.Notes = append(section.Notes, hide(pair.ID.String()+": "+leftovers))
		}
		if file.Before != file.After {
			section.Files = append(section.Files, file)
			changed.Insert(pair.ID)
		}
		if w.refusal.Message != "" {
			section.Findings = append(section.Findings, changeset.Finding{Kind: changeset.Refused, Path: file.Path, Message: hide(w.refusal.Message), Code: w.refusal.Code})
		}
	})
	section.Sort()
	return changed
}
