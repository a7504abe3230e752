package hold

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Step is the hold on one object.
type Step struct {
	Object   *unstructured.Unstructured
	Switches flux.Switches
	// SkippedBy is the Kustomization that is to pass over the object, if any.
	SkippedBy objmeta.Ref

	// upgrade is true for a HelmRelease that is to upgrade when its pause ends.
	upgrade bool
	// inOrder is true where a pause is to end only after the parent has applied.
	inOrder bool
	// mark is set for the step on what contains a protected object: see marks.go.
	mark *mark
	// exclusion is the item that a ban has in the exclusions of an ImageRepository: see plan_ban.go.
	exclusion string
	// depth orders the steps: a parent is stopped before it can undo its child's hold.
	depth int
}

// stopsFluxAnew is false for an opt-out, and for a pause of what is paused already.
func (s *Step) stopsFluxAnew() bool {
	return s.Switches.Has(flux.Skip) || s.Switches.Has(flux.Pause) && !flux.IsPaused(s.Object)
}

// Plan is the holds that a cause needs.
type Plan struct {
	Steps []*Step
	// Unheld are the managers that should be paused, or told to skip the object, and cannot be.
	Unheld []Unheld
	// Forbidden are the objects that may need an opt-out, and may not be read.
	Forbidden []objmeta.ID

	// inForce is false when the steps only show where holds may be.
	inForce bool
	// partial is true when the cause may need more holds than the plan has, so none is lifted.
	partial bool
	// ending says how the holds that are not in the plan are lifted.
	ending ending
	// drop is the record that a plan for a drop was made from, with IsLeftBehind as it should be.
	drop    *flux.Drop
	awaited []objmeta.Ref
	steps   map[objmeta.ID]*Step
	// seen has every object that was looked at. It is nil for one that is not there.
	seen map[objmeta.ID]*unstructured.Unstructured
}

// Unheld is a manager that will run into the denial.
type Unheld struct {
	Manager objmeta.Ref
	Why     string
	// LeftToWebhook is true where the author may not pause it, and the webhook will.
	LeftToWebhook bool
	// MayBeGone is true for one that is not in this cluster.
	MayBeGone bool
}

func newPlan(objects ...*unstructured.Unstructured) *Plan {
	plan := &Plan{steps: map[objmeta.ID]*Step{}, seen: map[objmeta.ID]*unstructured.Unstructured{}}
	for _, obj := range objects {
		plan.seen[objmeta.IDOf(obj)] = obj
	}
	return plan
}

// hold adds switches to an object's step.
func (p *Plan) hold(obj *unstructured.Unstructured, switches flux.Switches, depth int) *Step {
	id := objmeta.IDOf(obj)
	step := p.steps[id]
	if step == nil {
		step = &Step{Object: obj}
		p.steps[id] = step
		p.Steps = append(p.Steps, step)
	}
	step.Switches, step.depth = step.Switches|switches, max(step.depth, depth)
	return step
}

func (p *Plan) cannotHold(unheld Unheld) {
	if !slices.Contains(p.Unheld, unheld) {
		p.Unheld = append(p.Unheld, unheld)
	}
}

func (p *Plan) heldFor(cause flux.HoldCause) []*unstructured.Unstructured {
	return heldIn(p.seen, cause)
}

// heldIn returns those objects that are held for a cause, in a stable order.
func heldIn(objects map[objmeta.ID]*unstructured.Unstructured, cause flux.HoldCause) []*unstructured.Unstructured {
	var held []*unstructured.Unstructured
	for _, obj := range objects {
		if obj != nil && HeldFor(obj, cause) != 0 {
			held = append(held, obj)
		}
	}
	slices.SortFunc(held, byName)
	return held
}

func byName[Object objmeta.Object](a, b Object) int {
	return strings.Compare(objmeta.IDOf(a).InventoryID(), objmeta.IDOf(b).InventoryID())
}

// readOnce reads an object once for a plan. It returns nil for one that is not
// there, or out of the client's reach.
func (r *Reconciler) readOnce(ctx context.Context, plan *Plan, id objmeta.ID) (*unstructured.Unstructured, error) {
	if obj, looked := plan.seen[id]; looked || !r.reaches(id.GroupKind()) {
		return obj, nil
	}
	obj, err := r.Client.GetTogether(ctx, id)
	if apierrors.IsForbidden(err) {
		plan.Forbidden = append(plan.Forbidden, id)
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", id, err)
	}
	plan.seen[id] = obj
	return obj, nil
}

// planner fills a plan, and reads each manager once.
type planner struct {
	*Reconciler
	plan     *Plan
	managers map[objmeta.ID]*flux.Manager
}

func (r *Reconciler) newPlanner(plan *Plan) *planner {
	return &planner{Reconciler: r, plan: plan, managers: map[objmeta.ID]*flux.Manager{}}
}

// manager returns nil for a manager that is not here, or may not be read.
func (p *planner) manager(ctx context.Context, claim owners.Claim) (m *flux.Manager, readable bool, err error) {
	id, _ := flux.ManagerID(claim.Owner)
	if _, asked := p.managers[id]; !asked && id.Namespace != "" {
		obj, err := p.Client.GetTogether(ctx, id)
		switch {
		case apierrors.IsForbidden(err):
			p.managers[id] = nil
		case err != nil:
			return nil, false, fmt.Errorf("reading %s: %w", id, err)
		case obj == nil:
			p.managers[id] = &flux.Manager{Remote: true} // read, and not here
		default:
			p.remember(obj)
		}
	}
	m = p.managers[id]
	if m != nil && !claim.Is(m) {
		return nil, true, nil
	}
	return m, m != nil, nil
}

func (p *planner) remember(obj *unstructured.Unstructured) {
	m := p.Client.ReadManager(obj)
	p.managers[m.ID], p.plan.seen[m.ID] = m, obj
}

// optOutOfPrune tells an object's managers to leave it behind, by those of some opt-outs that they read.
func (p *planner) optOutOfPrune(obj *unstructured.Unstructured, optOuts flux.Switches) {
	var switches flux.Switches
	for _, claim := range p.Tools.Claims(obj) {
		if !claim.IsCopied && claim.APIVersion == "" {
			switches |= flux.OptOutOf(claim.Owner.Kind) & optOuts
		}
	}
	if switches != 0 {
		p.plan.hold(obj, switches, 0)
	}
}
