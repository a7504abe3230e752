package hold

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Step is the hold on one object.
type Step struct {
	Object *unstructured.Unstructured
	// SkippedBy is the Kustomization that is to pass over the object, if any.
	SkippedBy owners.Ref
	// Pause is true when the object's own reconciliation is to stop.
	Pause bool

	// depth orders the steps: a parent is stopped before it can undo its child's hold.
	depth int
}

func (s *Step) skips() bool { return s.SkippedBy != owners.Ref{} }

// Plan is what a lock pauses.
type Plan struct {
	Steps []*Step
	// Unheld are the managers that should be paused and cannot be.
	Unheld []Unheld

	// seen has every object that was looked at, which is where holds may be.
	seen map[owners.ID]*unstructured.Unstructured
}

// Unheld is a manager that will run into the lock.
type Unheld struct {
	Manager owners.Ref
	Why     string
	// LeftToWebhook is true where the author may not pause it, and the webhook will.
	LeftToWebhook bool
}

// Plan works out the holds of a lock on an object.
func (k *Keeper) Plan(ctx context.Context, obj *unstructured.Unstructured, lock *guard.Lock) (*Plan, error) {
	p := &planner{
		Keeper: k, lock: lock,
		plan:     &Plan{seen: map[owners.ID]*unstructured.Unstructured{lock.Object: obj}},
		steps:    map[owners.ID]*Step{},
		paused:   map[owners.ID]bool{},
		managers: map[owners.ID]*owners.Manager{},
	}
	if lock.Object.IsNamespace() {
		return p.plan, p.namespace(ctx, obj)
	}
	if slices.Contains(config.FluxKinds(), lock.Object.GroupKind()) {
		p.step(obj, 0).Pause, p.paused[lock.Object] = true, true
	}
	return p.plan, p.againstOwners(ctx, obj, 0)
}

type planner struct {
	*Keeper
	lock     *guard.Lock
	plan     *Plan
	steps    map[owners.ID]*Step
	paused   map[owners.ID]bool // false where pausing was refused
	managers map[owners.ID]*owners.Manager
}

func (p *planner) step(obj *unstructured.Unstructured, depth int) *Step {
	id := owners.IDOf(obj)
	if p.steps[id] == nil {
		p.steps[id] = &Step{Object: obj}
		p.plan.Steps = append(p.plan.Steps, p.steps[id])
	}
	p.steps[id].depth = max(p.steps[id].depth, depth)
	return p.steps[id]
}

// againstOwners keeps an object's owners off it.
func (p *planner) againstOwners(ctx context.Context, obj *unstructured.Unstructured, depth int) error {
	id := owners.IDOf(obj)
	for _, claim := range p.Tools.Claims(obj) {
		if !claim.Verifiable() || claim.Owner.Name == "" {
			if !claim.Foreign && claim.APIVersion == "" && claim.Owner.Kind != owners.Helm {
				p.cannotHold(Unheld{Manager: claim.Owner, Why: "fluxguard can pause only Flux"})
			}
			continue
		}
		m, readable, err := p.manager(ctx, claim)
		if err != nil {
			return err
		}
		switch standing := claim.Standing(id, m, readable); {
		case standing == owners.Copied:
		case claim.Owner.Kind == owners.Kustomization:
			// Also where Git has dropped the object: it may come back.
			p.step(obj, depth).SkippedBy = claim.Owner
		case standing == owners.Unverified:
			p.forbidden(claim.Owner, "you may not read it")
		case standing == owners.Gone:
			p.cannotHold(Unheld{Manager: claim.Owner, Why: "it is gone, or in another cluster"})
		case standing == owners.Active && !id.IsNamespace():
			// Only a Kustomization can pass over one object. A lock leaves a
			// Namespace's metadata free, so nothing is paused for its sake.
			if _, err := p.pause(ctx, m, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *planner) manager(ctx context.Context, claim owners.Claim) (m *owners.Manager, readable bool, err error) {
	kind, _ := owners.FindManagerKind(claim.Owner.Kind)
	id := kind.ID(claim.Owner)
	if _, asked := p.managers[id]; !asked && id.Namespace != "" {
		obj, err := p.Client.Get(ctx, id)
		switch {
		case apierrors.IsForbidden(err):
			p.managers[id] = nil
		case err != nil:
			return nil, false, fmt.Errorf("reading %s: %w", id, err)
		case obj == nil:
			p.managers[id] = &owners.Manager{Remote: true} // read, and not here
		default:
			p.remember(obj)
		}
	}
	if m = p.managers[id]; m != nil && !claim.Is(m) {
		return nil, true, nil
	}
	return m, m != nil, nil
}

func (p *planner) remember(obj *unstructured.Unstructured) *owners.Manager {
	m := owners.ReadManager(obj)
	p.managers[m.ID], p.plan.seen[m.ID] = m, obj
	return m
}

// pause stops a manager and holds it against its own owners, if it may.
func (p *planner) pause(ctx context.Context, m *owners.Manager, depth int) (bool, error) {
	if paused, decided := p.paused[m.ID]; decided {
		return paused, nil
	}
	obj := p.plan.seen[m.ID]
	// Whoever recorded the lock there was allowed to.
	_, allowed := HeldFor(obj, p.lock.Object)
	if !allowed && !m.Deleting { // paused while it is deleted, it would orphan its objects
		var err error
		if allowed, err = p.MayPause(ctx, p.lock, m.ID); err != nil {
			return false, fmt.Errorf("checking access to %s: %w", m.ID, err)
		}
		if !allowed {
			p.forbidden(m.Ref(), "the lock's author may not patch it")
		}
	}
	if p.paused[m.ID] = allowed; !allowed {
		return false, nil
	}
	p.step(obj, depth).Pause = true
	return true, p.againstOwners(ctx, obj, depth)
}

func (p *planner) forbidden(manager owners.Ref, why string) {
	p.cannotHold(Unheld{manager, why, manager.Namespace == p.lock.Object.Home() && !p.lock.NoHold})
}

func (p *planner) cannotHold(unheld Unheld) {
	if !slices.Contains(p.plan.Unheld, unheld) {
		p.plan.Unheld = append(p.plan.Unheld, unheld)
	}
}

// managers returns the managers that a plan pauses or makes skip an object.
func (p *Plan) managers() []owners.ID {
	kustomization, _ := owners.FindManagerKind(owners.Kustomization)
	var ids []owners.ID
	add := func(id owners.ID) {
		if _, isManager := owners.FindManagerKind(id.Kind); isManager && id.Namespace != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	for _, step := range p.Steps {
		if step.Pause {
			add(owners.IDOf(step.Object))
		}
		add(kustomization.ID(step.SkippedBy))
	}
	return ids
}
