package hold

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/internal/wake"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// A paused manager was also kept from its parent, so its spec is as old as the
// lock. Resumed at once, it would deploy the version that the lock kept out. So
// a pause ends from the top down, in steps that each leave their state on record:
//
//  1. The parent may apply the manager again, and the record gets Resume.
//  2. Once the parent is idle, its last reconcile request is noted, and a new one made.
//  3. Once the parent has applied its source's newest revision, the pause ends.

// Wait is a manager that stays paused until its parent has applied it.
type Wait struct {
	Object *unstructured.Unstructured
	Lock   objmeta.ID
	Parent objmeta.Ref
	// Why says what the parent is doing, or why it cannot apply.
	Why   string
	State WaitState
}

// WaitState says what can end a wait.
type WaitState int

// The states of a wait.
const (
	// InProgress ends by itself, in the time of one reconcile.
	InProgress WaitState = iota
	// Blocked ends when the parent's dependencies are ready.
	Blocked
	// Stuck needs someone to fix or resume the parent.
	Stuck
	// Forbidden is a parent that the client may not read or wake. The webhook goes on.
	Forbidden
)

func (w Wait) String() string {
	return fmt.Sprintf("%s stays paused until %s has applied the newest revision: %s. It then resumes by itself. "+
		"To resume it now, with the spec that it has: kubectl fluxguard unlock %s --now",
		objmeta.IDOf(w.Object), w.Parent, text.Line(w.Why), w.Lock.Target())
}

// parentOf returns the manager that applies another, if there is one.
func (r *Reconciler) parentOf(obj *unstructured.Unstructured) (objmeta.Ref, bool) {
	if !flux.IsManager(objmeta.IDOf(obj)) {
		return objmeta.Ref{}, false
	}
	for _, owner := range r.fluxOwners(obj) {
		if owner != objmeta.IDOf(obj).Ref() {
			return owner, true
		}
	}
	return objmeta.Ref{}, false
}

// waitsForParent reports whether lifting a cause would resume a manager that has a parent.
func (r *Reconciler) waitsForParent(obj *unstructured.Unstructured, holds *flux.HoldRecord, cause flux.HoldCause) bool {
	isLast := slices.Equal(flux.CausesOf(holds.Pause), []flux.HoldCause{cause})
	if !isLast || !flux.IsPaused(obj) {
		return false
	}
	parent, hasParent := r.parentOf(obj)
	// A Helm upgrade fails at once over a manager that stays stalled, and its remediation may uninstall that.
	if parent.Kind == flux.HelmRelease && flux.StatusOf(obj).IsStalled() {
		return false
	}
	return hasParent && !flux.ReadManager(obj).PausedByPerson
}

// resume takes each pause that is ending as far as it can go now.
func (r *Reconciler) resume(ctx context.Context, cause flux.HoldCause, outcome *Outcome) error {
	outcome.Waiting = nil
	parents := parents{Reconciler: r, read: map[objmeta.Ref]*parent{}}
	var errs []error
	for _, obj := range heldIn(outcome.objects, cause) {
		holds, _ := flux.HoldsOf(obj) // an unreadable record holds for no cause
		if holds.Resume == nil || !HeldFor(obj, cause).Has(flux.Pause) {
			continue
		}
		kube.DropAnswers(ctx) // The parent must be read after the record that says how far it had got.
		wait, err := parents.advance(ctx, cause, obj, holds.Resume)
		switch {
		case err != nil:
		case wait == nil:
			err = r.endPause(ctx, cause, obj, outcome)
		default:
			wait.Object, wait.Lock = obj, cause.Object
			outcome.Waiting, outcome.Awaited = append(outcome.Waiting, *wait), append(outcome.Awaited, wait.Parent)
		}
		errs = append(errs, err)
	}
	return errors.Join(append(errs, parents.ask(ctx, outcome))...)
}

// parents reads each parent once, and asks it once.
type parents struct {
	*Reconciler
	read  map[objmeta.Ref]*parent
	toAsk []objmeta.Ref
}

func (ps *parents) get(ctx context.Context, ref objmeta.Ref) (*parent, error) {
	if p := ps.read[ref]; p != nil {
		return p, nil
	}
	p, err := ps.readParent(ctx, ref)
	if err == nil {
		ps.read[ref] = p
	}
	return p, err
}

// goesFirstInCycle ends the wait of paused managers that apply each other, as a
// FluxInstance in Git and its Kustomization do. A Kustomization reads Git, so it goes first.
func (ps *parents) goesFirstInCycle(ctx context.Context, obj *unstructured.Unstructured, p *parent) (bool, error) {
	self := objmeta.IDOf(obj).Ref()
	if self.Kind != flux.Kustomization && p.ref.Kind == flux.Kustomization {
		return false, nil
	}
	for seen := map[objmeta.Ref]bool{}; p.object != nil && p.Paused && !seen[p.ref]; {
		seen[p.ref] = true
		above, found := ps.parentOf(p.object)
		if !found || above == self {
			return found, nil
		}
		var err error
		if p, err = ps.get(ctx, above); err != nil {
			return false, err
		}
	}
	return false, nil
}

// advance returns nil when a manager may resume.
func (ps *parents) advance(ctx context.Context, cause flux.HoldCause, obj *unstructured.Unstructured, progress *flux.Resume) (*Wait, error) {
	ref, hasParent := ps.parentOf(obj)
	if !hasParent || !flux.IsPaused(obj) {
		return nil, nil
	}
	p, err := ps.get(ctx, ref)
	if err != nil {
		return nil, err
	}
	if first, err := ps.goesFirstInCycle(ctx, obj, p); first || err != nil {
		return nil, err
	}
	if wait, over := p.cannotBeAsked(); wait != nil || over {
		return wait, nil
	}
	// Helm and Flux Operator do not say when they have applied, and may then wait for this manager's health.
	if applied := progress.Generation != 0 && progress.Generation != obj.GetGeneration(); applied && ref.Kind != flux.Kustomization {
		return nil, nil
	}

	if progress.ParentRequest != nil && *progress.ParentRequest != flux.LastRequest(p.object) {
		return p.stillToApply(objmeta.IDOf(obj)), nil
	}
	if progress.ParentRequest == nil {
		if flux.StatusOf(p.object).IsRunning() { // that attempt may have passed over the object
			return p.wait(InProgress, "it is finishing an earlier reconcile"), nil
		}
		_, err := ps.Client.Mutate(ctx, obj, editHolds(cause, func(obj *unstructured.Unstructured, holds *flux.HoldRecord) flux.Switches {
			if holds.Resume != nil && holds.Resume.ParentRequest == nil {
				holds.Resume.ParentRequest = new(flux.LastRequest(p.object))
			}
			return HeldFor(obj, cause)
		}))
		if err != nil {
			return nil, err
		}
	}
	if !slices.Contains(ps.toAsk, ref) {
		ps.toAsk = append(ps.toAsk, ref)
	}
	return p.wait(InProgress, "it has been asked to reconcile"), nil
}

func (ps *parents) ask(ctx context.Context, outcome *Outcome) error {
	var errs []error
	for _, ref := range ps.toAsk {
		err := wake.Ask(ctx, ps.Client, ref)
		if !apierrors.IsForbidden(err) {
			errs = append(errs, err)
			continue
		}
		for i, wait := range outcome.Waiting {
			if wait.Parent == ref {
				outcome.Waiting[i].State, outcome.Waiting[i].Why = Forbidden, "you may not ask it to, so the webhook will"
			}
		}
	}
	return errors.Join(errs...)
}

// endPause lifts a pause that is ending, unless a new lock has taken it up.
func (r *Reconciler) endPause(ctx context.Context, cause flux.HoldCause, obj *unstructured.Unstructured, outcome *Outcome) error {
	resumed, err := r.Client.Mutate(ctx, obj, editHolds(cause, func(obj *unstructured.Unstructured, holds *flux.HoldRecord) flux.Switches {
		if holds.Resume == nil {
			return HeldFor(obj, cause)
		}
		return HeldFor(obj, cause) &^ flux.Pause
	}))
	if err != nil {
		return fmt.Errorf("resuming %s: %w", objmeta.IDOf(obj), err)
	}
	outcome.objects[objmeta.IDOf(obj)], outcome.hasWritten = resumed, true
	// A parent that has dropped the manager was refused its prune while it was paused.
	if parent, found := r.parentOf(resumed); found {
		return wake.Owners{parent: wake.IfRefused}.Wake(ctx, r.Client)
	}
	return nil
}
