package preview

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/verdict"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// evidence turns the steps into the change that package verdict judges. Before is the cluster, as far as the steps have looked.
type evidence struct {
	*previewer
	verdict.Change
	live map[objmeta.ID]*unstructured.Unstructured
	// stepOf has the step that led to each path.
	stepOf map[string]*step
	// changesReferences is true if a manager, or something that one may refer to, comes, goes or changes.
	changesReferences bool
}

// judge adds the findings other than refusals, which the dry-runs have brought.
func (p *previewer) judge(ctx context.Context) {
	e := &evidence{previewer: p, live: map[objmeta.ID]*unstructured.Unstructured{}, stepOf: map[string]*step{}}
	e.Before.Managers, e.After.Managers = map[verdict.Key]*unstructured.Unstructured{}, map[verdict.Key]*unstructured.Unstructured{}
	e.Before.Charts, e.After.Charts = map[verdict.Key]string{}, map[verdict.Key]string{}
	e.Unseen, e.IsWhole = sets.New[verdict.Key](), true
	e.InCluster = func(key verdict.Key) *unstructured.Unstructured { return e.read(ctx, key.ID) }
	for _, s := range p.steps {
		for _, pair := range s.pairs {
			e.live[pair.ID] = e.withoutLock(pair.Live)
		}
	}
	for _, s := range p.steps {
		e.addStep(ctx, s)
	}
	if e.changesReferences {
		e.addBystanders(ctx)
	}

	found := verdict.Judge(e.Change)
	first := slices.IndexFunc(p.steps, func(s *step) bool { return s.isSelected })
	for _, finding := range found.Findings {
		s := cmp.Or(e.stepOf[finding.Path], p.steps[first])
		finding.Path, finding.Message = s.Secrets.Text(finding.Path), s.Secrets.Text(finding.Message)
		s.section.Findings = append(s.section.Findings, finding)
		s.section.Sort()
	}
	if found.IsPartial {
		p.steps[first].section.Notes, p.steps[first].section.IsPartial = append(p.steps[first].section.Notes, found.Notes...), true
	}
}

// read returns an empty object for one that the user may not read: it cannot be called missing.
func (e *evidence) read(ctx context.Context, id objmeta.ID) *unstructured.Unstructured {
	if object, isKnown := e.live[id]; isKnown {
		return object
	}
	object, err := e.cluster.Get(ctx, id)
	if err != nil && !apierrors.IsNotFound(err) {
		object = &unstructured.Unstructured{Object: map[string]any{}}
	}
	e.live[id] = e.withoutLock(object)
	return e.live[id]
}

func (e *evidence) withoutLock(object *unstructured.Unstructured) *unstructured.Unstructured {
	if object == nil || e.Unlocking == (objmeta.ID{}) {
		return object
	}
	return withoutHolds(object, e.Unlocking)
}

func (e *evidence) object(s *step, manager verdict.Key, id objmeta.ID, content *unstructured.Unstructured) *verdict.Object {
	path := changeset.PathOf(id)
	e.stepOf[path] = cmp.Or(e.stepOf[path], s)
	return &verdict.Object{Key: verdict.Key{ID: id}, Content: content, Manager: manager, Path: path}
}

func (e *evidence) addManager(ctx context.Context, id objmeta.ID, after *unstructured.Unstructured) {
	key, before := verdict.Key{ID: id}, e.read(ctx, id)
	if before != nil {
		e.Before.Managers[key] = before
	}
	if after != nil {
		e.After.Managers[key] = after
	}
	e.changesReferences = e.changesReferences || before == nil || after == nil || !hasSameReferences(before, after)
}

func hasSameReferences(before, after *unstructured.Unstructured) bool {
	was, is := flux.ReadManager(before), flux.ReadManager(after)
	return was.Target == is.Target && reflect.DeepEqual(was.DependsOn, is.DependsOn)
}

func (e *evidence) addStep(ctx context.Context, s *step) {
	var manager verdict.Key // It stays zero for a plain Helm release.
	if s.Resource != nil && len(s.pairs) > 0 {
		manager.ID = s.ID
		e.addManager(ctx, s.ID, s.Resource)
		if s.upgrade != nil && s.upgrade.IsDue {
			e.Before.Charts[manager], e.After.Charts[manager] = s.upgrade.InstalledChart, s.upgrade.NextChart
		}
	}
	for _, pair := range s.pairs {
		wasApplied := pair.Live != nil && s.applied[pair.ID] != nil
		switch {
		case pair.Wanted == nil && wasApplied && !isLeftBehind(pair, e.Unlocking):
			e.addDropped(ctx, s, manager, pair.ID)
		case pair.Wanted == nil:
		case wasApplied && s.recreated.Has(pair.ID) && verdict.MayHoldData(pair.ID):
			e.Before.Objects = append(e.Before.Objects, e.object(s, manager, pair.ID, e.live[pair.ID]))
		case wasApplied: // The dry-run has shown that it can be patched.
			e.Before.Objects = append(e.Before.Objects, e.object(s, manager, pair.ID, pair.Wanted))
		case pair.Live != nil:
			e.addPresentOwners(ctx, s, pair)
		}
		if pair.Wanted == nil {
			continue
		}
		e.After.Objects = append(e.After.Objects, e.object(s, manager, pair.ID, pair.Wanted))
		if hasSource(pair.ID) {
			e.addManager(ctx, pair.ID, pair.Wanted)
		}
	}
}

// addDropped adds an object that its manager will no longer apply. If that is a manager too, its inventory tells what goes with it.
func (e *evidence) addDropped(ctx context.Context, s *step, manager verdict.Key, id objmeta.ID) {
	object := e.read(ctx, id)
	if object == nil {
		return
	}
	e.Before.Objects = append(e.Before.Objects, e.object(s, manager, id, object))
	e.changesReferences = e.changesReferences || id.Group == verdict.SourceGroup || id.Kind == "ConfigMap"
	key := verdict.Key{ID: id}
	if !desired.IsManager(id) || e.Before.Managers[key] != nil {
		return
	}
	e.addManager(ctx, id, nil)
	dropped := flux.ReadManager(object)
	if !dropped.Inventory.Complete() || dropped.Remote {
		e.Unseen.Insert(key)
		return
	}
	for listed := range dropped.Inventory.All() {
		if verdict.MayHoldData(listed) || listed.Group == verdict.SourceGroup {
			e.addDropped(ctx, s, key, listed)
		}
	}
}

// addPresentOwners is for an object that a step starts to apply. A Kustomization that has it now may drop it in the same change.
func (e *evidence) addPresentOwners(ctx context.Context, s *step, pair *desired.Pair) {
	present, _ := desired.OwnersOf(ctx, e.cluster, pair.ID) // An owner that cannot be read is not known to conflict.
	for _, owner := range present {
		key := verdict.Key{ID: owner.ID}
		if owner.Resource == nil || e.find(owner.ID) != nil || !owner.Inventory.Lists(pair.ID) || e.Before.Managers[key] != nil && e.After.Managers[key] == nil {
			continue
		}
		e.addManager(ctx, owner.ID, owner.Resource)
		claim := e.object(s, key, pair.ID, e.live[pair.ID])
		e.Before.Objects = append(e.Before.Objects, claim)
		isLoaded := owner.ID.Kind == flux.Kustomization && e.loader.LoadKustomization(ctx, owner) == nil
		if !isLoaded || byID(owner.Objects)[pair.ID] != nil {
			e.After.Objects = append(e.After.Objects, claim)
		}
	}
}

// addBystanders adds the managers that the change leaves as they are, which may depend on what it does not.
func (e *evidence) addBystanders(ctx context.Context) {
	for _, kind := range []string{flux.Kustomization, flux.HelmRelease} {
		managers, _ := e.managersIn(ctx, kind, metav1.NamespaceAll) // A tenant sees only the managers in the preview.
		for _, m := range managers {
			if key := (verdict.Key{ID: m.ID}); e.Before.Managers[key] == nil {
				e.Before.Managers[key], e.After.Managers[key] = m.Resource, m.Resource
			}
		}
	}
}

// withoutHolds returns an object as it will be once the lock of another has gone, with any pin.
func withoutHolds(object *unstructured.Unstructured, unlocked objmeta.ID) *unstructured.Unstructured {
	return hold.Without(hold.Without(object, hold.ForLock(unlocked)), hold.ForPin(unlocked))
}
