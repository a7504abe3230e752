package hold

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/panics"
	"github.com/fluxguard/fluxguard/internal/wake"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

const (
	// parallelWrites keeps a freeze ahead of the controller manager, which answers each hold with writes of its own.
	parallelWrites = 32
	parallelLists  = 16
)

// edit returns the write of one step.
func (r *Reconciler) edit(cause flux.HoldCause, step *Step) kube.Edit {
	if step.mark != nil {
		return step.mark.edit(cause, step.Switches)
	}
	if cause.Kind == flux.ForBan && step.Object.GetKind() == flux.ImageRepository {
		return exclusionEdit(cause, step)
	}
	return editHolds(cause, func(obj *unstructured.Unstructured, holds *flux.HoldRecord) flux.Switches {
		if step.Switches.Has(flux.Pause) {
			holds.Relocked = holds.Relocked || holds.Resume != nil
			holds.Resume, holds.Upgrade = nil, holds.Upgrade || step.upgrade
			return step.Switches
		}
		inOrder := step.inOrder || holds.Relocked
		if r.ResumeNow || !inOrder || !r.waitsForParent(obj, holds, cause) {
			return step.Switches
		}
		if holds.Resume == nil {
			holds.Resume = &flux.Resume{Generation: obj.GetGeneration()}
		}
		return step.Switches | flux.Pause
	})
}

// write carries out steps, deepest first, and wakes the Kustomizations that
// they concern. One failure does not stop the rest. next is what the caller will read afterwards.
func (r *Reconciler) write(ctx context.Context, cause flux.HoldCause, steps []*Step, outcome *Outcome, next ...objmeta.ID) error {
	var mu sync.Mutex
	var errs []error
	var done int
	toWake := wake.Owners{}
	finish := func(step *Step, written *unstructured.Unstructured, err error) {
		mu.Lock()
		defer mu.Unlock()
		done++
		if r.Progress != nil {
			r.Progress(done, len(steps))
		}
		id := objmeta.IDOf(step.Object)
		switch stopsFlux := (step.Switches | HeldFor(step.Object, cause)).Has(flux.Skip | flux.Pause); {
		case apierrors.IsNotFound(err):
			outcome.objects[id] = nil
		case kube.LacksRight(err) && !stopsFlux:
			outcome.Forbidden = append(outcome.Forbidden, id)
		case err != nil:
			errs = append(errs, fmt.Errorf("hold on %s: %w", id, err))
		default:
			outcome.objects[id] = written
			outcome.hasWritten = outcome.hasWritten || written.GetResourceVersion() != step.Object.GetResourceVersion()
			r.noteOwners(step.Object, written, toWake)
		}
	}

	byDepth := map[int][]*Step{}
	for _, step := range steps {
		byDepth[step.depth] = append(byDepth[step.depth], step)
	}
	for _, depth := range slices.Backward(slices.Sorted(maps.Keys(byDepth))) {
		var group errgroup.Group
		group.SetLimit(parallelWrites)
		for _, step := range byDepth[depth] {
			if ctx.Err() != nil {
				break
			}
			group.Go(func() (fault error) {
				defer panics.Catch(&fault)
				written, err := r.Client.MutateTogether(ctx, step.Object, r.edit(cause, step))
				finish(step, written, err)
				return nil
			})
		}
		fault := group.Wait()
		errs = append(errs, fault)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	r.Client.ReadAhead(ctx, next...)
	return errors.Join(FirstOf(errors.Join(errs...)), toWake.Wake(ctx, r.Client))
}

// noteOwners adds the owners of an object that a write has changed to toWake.
func (r *Reconciler) noteOwners(before, after *unstructured.Unstructured, toWake wake.Owners) {
	if before.GetResourceVersion() != after.GetResourceVersion() {
		was, _ := readHolds(before)
		is, _ := readHolds(after)
		toWake.AddFor(was, is, r.fluxOwners(after))
	}
}

// fluxOwners returns the managers of Flux whose own marks are on an object.
func (r *Reconciler) fluxOwners(obj objmeta.Object) []objmeta.Ref {
	var refs []objmeta.Ref
	for _, claim := range r.Tools.Claims(obj) {
		hasFullName := claim.Owner.Namespace != "" && claim.Owner.Name != ""
		if claim.Verifiable() && !claim.IsCopied && hasFullName {
			refs = append(refs, claim.Owner)
		}
	}
	return refs
}

// FirstOf keeps one cause that has failed many objects from filling the screen. It takes the result of errors.Join.
func FirstOf(err error) error {
	if joined, several := err.(interface{ Unwrap() []error }); several && len(joined.Unwrap()) > 1 {
		return fmt.Errorf("%w, and %d more", joined.Unwrap()[0], len(joined.Unwrap())-1)
	}
	return err
}
