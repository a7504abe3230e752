package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/internal/wake"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// A pinned Kustomization gives the managers below it their specs of the pinned revision. Those specs name the original
// source, and a manager with the skip label gets no spec at all. So a pin is made, and moved, from the top down:
//
//  1. Every manager that reads the source is paused, and none is skipped.
//  2. The Kustomization gets the copy, resumes, and applies.
//  3. Each manager that it has applied is skipped, gets the copy, resumes, and applies in turn.

// PinMove takes a Kustomization, and the managers below it that read the same source, to one revision.
type PinMove struct {
	flux.Pin
	Revision string
	// Dropped are the managers that the revision lacks. They are not paused: Flux would leave a paused manager's objects behind.
	Dropped sets.Set[objmeta.ID]
	// Start runs once all is paused. Afterwards the Kustomization must be locked, and read a copy that has the revision.
	Start func(context.Context) error
	// Timeout is how long all the managers together may take to apply.
	Timeout time.Duration
	// Waiting is told of each manager that takes more than a moment.
	Waiting func(manager objmeta.Ref, why string)
}

// PinOutcome says what has become of the managers that read the source.
type PinOutcome struct {
	// Pinned are those below the Kustomization that now read the copy. Paused are those that something else keeps from applying it.
	Pinned, Paused []objmeta.Ref
	// Skipped have kept their specs, because their parents would have resumed them on the original source.
	Skipped []objmeta.ID
}

// pinMover carries out one PinMove.
type pinMover struct {
	*Reconciler
	PinMove
	cause flux.HoldCause

	mu      sync.Mutex
	written *Outcome
	visited sets.Set[objmeta.ID]
	outcome PinOutcome
}

// MovePin carries out a move. If it fails, each manager that does not read the copy yet stays paused.
func (r *Reconciler) MovePin(ctx context.Context, root *unstructured.Unstructured, move PinMove) (PinOutcome, error) {
	mover := &pinMover{Reconciler: r, PinMove: move, cause: ForPin(move.Root), visited: sets.New[objmeta.ID]()}
	err := r.setUp(ctx, mover.cause, root, func(ctx context.Context, written *Outcome) error {
		mover.written = written
		if err := mover.pauseAll(ctx, flux.ReadManager(root)); err != nil {
			return err
		}
		if err := move.Start(ctx); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeoutCause(ctx, move.Timeout, fmt.Errorf("it has taken more than %s", move.Timeout))
		defer cancel()
		return mover.pinFrom(ctx, move.Root)
	})
	slices.SortFunc(mover.outcome.Pinned, func(a, b objmeta.Ref) int { return strings.Compare(a.String(), b.String()) })
	return mover.outcome, err
}

func (p *pinMover) managers(ctx context.Context) ([]*flux.Manager, error) {
	return p.newPlanner(newPlan()).stopOn(terms{cause: p.cause}).listManagers(ctx, p.Root.Namespace)
}

// set holds an object for the pin by just some switches. edit, if set, goes into the same write.
func (p *pinMover) set(ctx context.Context, id objmeta.ID, switches flux.Switches, edit kube.Edit) error {
	obj, err := p.Client.Get(ctx, id)
	if obj == nil {
		return err
	}
	obj, err = p.Client.Mutate(ctx, obj, func(obj *unstructured.Unstructured) error {
		if edit != nil {
			if err := edit(obj); err != nil {
				return err
			}
		}
		return setSwitches(obj, p.cause, switches)
	})
	if err != nil {
		return fmt.Errorf("pinning %s: %w", id, err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.written.objects[id] = obj
	return nil
}

func (p *pinMover) pauseAll(ctx context.Context, root *flux.Manager) error {
	managers, err := p.managers(ctx)
	if err != nil {
		return err
	}
	dropped := slices.DeleteFunc(slices.Clone(managers), func(m *flux.Manager) bool { return !p.Dropped.Has(m.ID) })
	dropped = append(dropped, flux.Below(dropped, managers)...)
	// A manager is paused before its skip goes, and a parent that is not pinned resumes after that.
	for _, isPaused := range []bool{true, false} {
		var writes errgroup.Group
		writes.SetLimit(parallelWrites)
		for _, m := range append(flux.Below([]*flux.Manager{root}, managers), root) {
			switch toPause := p.Covers(m) && !slices.Contains(dropped, m); {
			case toPause && isPaused:
				writes.Go(func() error { return p.pause(ctx, m.ID) })
			case !toPause && !isPaused:
				writes.Go(func() error { return p.set(ctx, m.ID, 0, nil) })
			}
		}
		if err := writes.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// pause lets a manager's parent apply it, unless the manager declares suspend: false. That apply would resume it on the original source.
func (p *pinMover) pause(ctx context.Context, id objmeta.ID) error {
	obj, err := p.Client.Get(ctx, id)
	if obj == nil {
		return err
	}
	isSuspended, isSet, _ := unstructured.NestedBool(Without(obj, p.cause).Object, "spec", "suspend")
	if id == p.Root || !isSet || isSuspended {
		return p.set(ctx, id, flux.Pause, nil)
	}
	p.mu.Lock()
	p.outcome.Skipped = append(p.outcome.Skipped, id)
	p.mu.Unlock()
	return p.set(ctx, id, flux.Pause|flux.Skip, nil)
}

// ForgetSuspension has a manager that a hold has paused resume with the end of that hold, although a person had suspended it before.
func ForgetSuspension(manager *unstructured.Unstructured) error {
	before, _ := readHolds(manager)
	if before.Pause == nil || !flux.ReadManager(manager).PausedByPerson {
		return nil
	}
	holds, _ := readHolds(manager)
	holds.Pause.Was = nil
	return flux.StoreHolds(manager, before, holds)
}

// pinFrom pins one manager, if it reads the source, and then what that applies.
func (p *pinMover) pinFrom(ctx context.Context, id objmeta.ID) error {
	obj, err := p.Client.Get(ctx, id)
	if obj == nil {
		return err
	}
	m := flux.ReadManager(obj)
	if p.Covers(m) {
		if err := p.pointAtCopy(ctx, obj); err != nil {
			return err
		}
		p.record(id)
	} else if err := wake.Ask(ctx, p.Client, m.Ref()); err != nil {
		return err
	}
	// A release that applies no manager has nothing to hand down, so its upgrade is not waited for.
	if id.Kind != flux.Kustomization && !slices.ContainsFunc(slices.Collect(m.Inventory.All()), flux.IsManager) {
		return nil
	}
	if m, err = p.awaitApply(ctx, id); m == nil {
		return err
	}
	managers, err := p.managers(ctx)
	if err != nil {
		return err
	}
	// All go on together, since one may depend on another.
	children, errs := p.childrenToPin(m, managers), make([]error, len(managers))
	var pinning sync.WaitGroup
	for i, child := range children {
		pinning.Go(func() { errs[i] = p.pinFrom(ctx, child.ID) })
	}
	pinning.Wait()
	return FirstOf(errors.Join(errs...))
}

// childrenToPin returns the children of a manager that read the source, or lead to a manager that does. Each is returned only once in a move.
func (p *pinMover) childrenToPin(parent *flux.Manager, managers []*flux.Manager) (children []*flux.Manager) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range managers {
		if m.ID == p.Root || p.Dropped.Has(m.ID) || p.visited.Has(m.ID) || !parent.Applies(m) {
			continue
		}
		if p.Covers(m) || slices.ContainsFunc(flux.Below([]*flux.Manager{m}, managers), p.Covers) {
			p.visited.Insert(m.ID)
			children = append(children, m)
		}
	}
	return children
}

// pointAtCopy holds a manager against its parent, and then has it read the copy and resume.
func (p *pinMover) pointAtCopy(ctx context.Context, obj *unstructured.Unstructured) error {
	id, plan := objmeta.IDOf(obj), newPlan(obj)
	if id == p.Root {
		// Its lock holds it against its parent. A plain lock that the pin replaces has also paused it.
		return p.set(ctx, id, 0, func(root *unstructured.Unstructured) error {
			return setSwitches(root, ForLock(id), HeldFor(root, ForLock(id))&^flux.Pause)
		})
	}
	own := plan.hold(obj, flux.Pause, 0)
	if err := p.newPlanner(plan).stopOn(terms{cause: p.cause}).holdAgainstOwners(ctx, obj, 0); err != nil {
		return err
	}
	slices.SortStableFunc(plan.Steps, func(a, b *Step) int { return b.depth - a.depth })
	for _, step := range plan.Steps {
		if err := p.set(ctx, objmeta.IDOf(step.Object), step.Switches, nil); err != nil {
			return err
		}
	}
	return p.set(ctx, id, own.Switches&^flux.Pause, func(obj *unstructured.Unstructured) error { return flux.SetSource(obj, p.Copy) })
}

// record notes a manager that has just been pointed at the copy.
func (p *pinMover) record(id objmeta.ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if id != p.Root {
		p.outcome.Pinned = append(p.outcome.Pinned, id.Ref())
	}
	if obj := p.written.objects[id]; obj != nil && flux.IsPaused(obj) {
		p.outcome.Paused = append(p.outcome.Paused, id.Ref())
	}
}

// awaitApply returns a manager once it has applied the revision. It returns nil for one that is gone, or that something else has paused.
func (p *pinMover) awaitApply(ctx context.Context, id objmeta.ID) (*flux.Manager, error) {
	var applied *flux.Manager
	var askedAt time.Time
	why, tellAt := "it has been asked to reconcile", time.Now().Add(parallel.Patience)
	var isFreed bool
	hasApplied := func(obj *unstructured.Unstructured) (isOver bool, err error) {
		if obj == nil {
			return true, nil
		}
		m := flux.ReadManager(obj)
		isOnRevision := id.Kind != flux.Kustomization || m.Source != p.Copy || flux.IsSameRevision(m.AttemptedRevision, p.Revision)
		switch progress := flux.ProgressOf(obj, objmeta.ID{}); {
		case m.Paused:
			applied = m // Its children keep the specs that they have.
			return true, nil
		case progress == flux.ProgressApplied && isOnRevision:
			isFreed, err = p.freeRefusedPrunes(ctx, m)
			applied = m
			return true, err
		case progress == flux.ProgressFailed && isOnRevision:
			return false, fmt.Errorf("it cannot apply that revision: %s", text.Fold(m.Failure))
		case progress == flux.ProgressApplied && flux.StatusOf(obj).IsRunning():
			why = "it is still checking the health of the last revision, and Flux cannot be made to cancel that. " +
				"To roll one workload back meanwhile: kubectl fluxguard lock deploy/NAME --rollback"
		case progress == flux.ProgressBlocked && time.Since(askedAt) > time.Second:
			askedAt = time.Now() // Flux itself would look at the dependencies only every 30 s.
			return false, wake.Ask(ctx, p.Client, m.Ref())
		case m.Failure != "":
			why = text.Fold(m.Failure)
		}
		if !tellAt.IsZero() && time.Now().After(tellAt) {
			p.Waiting(id.Ref(), why)
			tellAt = time.Time{}
		}
		return false, nil
	}
	err := p.Client.Await(ctx, id, hasApplied)
	for isFreed && err == nil { // The manager has been asked to prune again.
		isFreed = false
		err = p.Client.Await(ctx, id, hasApplied)
	}
	if err != nil {
		return nil, fmt.Errorf("waiting for %s: %w", id, cmp.Or(context.Cause(ctx), err))
	}
	return applied, nil
}

// freeRefusedPrunes resumes each manager that the revision lacks, where no preview had shown that. The refused parent then prunes again.
func (p *pinMover) freeRefusedPrunes(ctx context.Context, parent *flux.Manager) (isFreed bool, err error) {
	for _, denial := range guard.DenialsIn(parent) {
		if denial.Code != guard.CodeHeld || len(denial.Names) == 0 {
			continue
		}
		id, _ := flux.ManagerID(denial.Names[0])
		p.mu.Lock()
		isNew := !p.Dropped.Has(id)
		p.Dropped.Insert(id)
		p.mu.Unlock()
		if isNew {
			isFreed, err = true, errors.Join(err, p.resumeFrom(ctx, id))
		}
	}
	if isFreed && err == nil {
		err = wake.Ask(ctx, p.Client, parent.Ref())
	}
	return isFreed, err
}

// resumeFrom lifts the pin's holds from a manager, and from all below it.
func (p *pinMover) resumeFrom(ctx context.Context, id objmeta.ID) error {
	managers, err := p.managers(ctx)
	tops := slices.DeleteFunc(slices.Clone(managers), func(m *flux.Manager) bool { return m.ID != id })
	for _, m := range append(flux.Below(tops, managers), tops...) {
		err = errors.Join(err, p.set(ctx, m.ID, 0, nil))
	}
	return err
}
