package hold

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// A mark is the hold on a Namespace, CRD or HelmRelease that contains protected objects. Its record names one of them for each
// kind, the witness, so its size does not grow with their number. When a witness's protection ends, the mark passes
// to another protected object of that kind in the very write that would have lifted it.

// mark is how a step changes the witness of a container.
type mark struct {
	// isUnconfirmed is true for a protection that is not stored yet.
	isUnconfirmed bool
	// successor takes over from a witness that is lifted. It is zero if there is none.
	successor flux.HoldCause
}

// edit holds a container by some switches, or with none, lifts a witness.
func (m *mark) edit(cause flux.HoldCause, switches flux.Switches) kube.Edit {
	return func(container *unstructured.Unstructured) error {
		witnesses := witnessesOf(container, cause.Object)
		hasAnother := len(witnesses) > 0 && !slices.Contains(witnesses, cause)
		switch {
		case switches == 0 && (m.successor == flux.HoldCause{} || HeldFor(container, cause) == 0):
			return setSwitches(container, cause, 0)
		case switches == 0:
			return makeWitness(container, m.successor, HeldFor(container, cause), witnesses)
		case hasAnother && (len(witnesses) == 1 || m.isUnconfirmed):
			// The witness stays. It also gets the opt-outs for a manager that the container has gained since.
			return setSwitches(container, witnesses[0], switches|HeldFor(container, witnesses[0]))
		case m.isUnconfirmed:
			return setSwitches(container, cause, switches)
		}
		return makeWitness(container, cause, switches, witnesses)
	}
}

// witnessesOf returns the protections of one kind that a container is marked for. Formats 1 and 2 listed every one.
func witnessesOf(container *unstructured.Unstructured, ofKind objmeta.ID) []flux.HoldCause {
	holds, _ := readHolds(container)
	return slices.DeleteFunc(flux.CausesOf(holds.ContainsProtected), func(cause flux.HoldCause) bool {
		return cause.Object.GroupKind() != ofKind.GroupKind()
	})
}

// makeWitness puts one witness in the place of others.
func makeWitness(container *unstructured.Unstructured, witness flux.HoldCause, switches flux.Switches, others []flux.HoldCause) error {
	return editHolds(witness, func(_ *unstructured.Unstructured, holds *flux.HoldRecord) flux.Switches {
		for _, held := range holds.Switches() {
			for _, other := range others {
				if held != nil && other != witness {
					other.SetIn(held, false)
				}
			}
		}
		return switches
	})(container)
}

func setSwitches(obj *unstructured.Unstructured, cause flux.HoldCause, switches flux.Switches) error {
	return editHolds(cause, func(*unstructured.Unstructured, *flux.HoldRecord) flux.Switches { return switches })(obj)
}

// passMarksOn carries out the steps that lift a protection. A mark whose container cannot be searched stays.
func (r *Reconciler) passMarksOn(ctx context.Context, cause flux.HoldCause, steps []*Step, outcome *Outcome) error {
	var errs []error
	for _, step := range steps {
		err := r.passMarkOn(ctx, cause, step, outcome)
		if kube.LacksRight(err) {
			outcome.Forbidden = append(outcome.Forbidden, objmeta.IDOf(step.Object))
		} else {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (r *Reconciler) passMarkOn(ctx context.Context, cause flux.HoldCause, step *Step, outcome *Outcome) error {
	switches := HeldFor(step.Object, cause)
	if !switches.Has(flux.ContainsProtected) {
		return r.write(ctx, cause, []*Step{step}, outcome)
	}
	successor, err := r.findSuccessor(ctx, step.Object, cause.Object)
	if err != nil {
		return err
	}
	step.mark = &mark{successor: successor}
	if err := r.write(ctx, cause, []*Step{step}, outcome); err != nil || successor != (flux.HoldCause{}) {
		return err
	}
	// An object that was protected since the search has found the old witness in place, and has written nothing.
	if successor, err = r.findSuccessor(ctx, step.Object, cause.Object); err != nil || successor == (flux.HoldCause{}) {
		return err
	}
	container := outcome.objects[objmeta.IDOf(step.Object)]
	if container == nil {
		return nil
	}
	return r.write(ctx, successor, []*Step{{Object: container, Switches: switches, mark: &mark{}}}, outcome)
}

// findSuccessor returns the protection of another object of the witness's kind in a container, or the zero Cause.
// It chooses at random. In whatever order many protections then end, only a few of them are witnesses and need a search.
func (r *Reconciler) findSuccessor(ctx context.Context, container *unstructured.Unstructured, witness objmeta.ID) (flux.HoldCause, error) {
	id, query := objmeta.IDOf(container), kube.Query{Kind: witness.GroupKind(), Labels: v1alpha1.ProtectedLabel}
	if id.IsNamespace() {
		query.Namespace = id.Name
	}
	var candidates []objmeta.ID
	collect := func(obj *metav1.PartialObjectMetadata) {
		containers, _ := r.containersOf(obj) // The list has just mapped this kind.
		if objmeta.IDOf(obj) != witness && wantsProtection(obj) && slices.Contains(containers, id) && r.contains(container, obj) {
			candidates = append(candidates, objmeta.IDOf(obj))
		}
	}
	err := r.Client.EachMetadata(ctx, query, collect)
	if kube.LacksRight(err) && flux.IsManager(id) && fillsOnly(r.Client.ReadManager(container), witness) {
		query.Namespace = witness.Namespace
		err = r.Client.EachMetadata(ctx, query, collect)
	}
	if err != nil {
		return flux.HoldCause{}, fmt.Errorf("looking for other protected objects in %s: %w", id, err)
	}
	if len(candidates) == 0 {
		return flux.HoldCause{}, nil
	}
	return ForProtection(candidates[rand.IntN(len(candidates))]), nil //nolint:gosec // It only spreads the work.
}

// fillsOnly reports whether all that a manager lists of an object's kind is in that object's namespace.
func fillsOnly(m *flux.Manager, like objmeta.ID) bool {
	for id := range m.Inventory.All() {
		if id.GroupKind() == like.GroupKind() && id.Namespace != like.Namespace {
			return false
		}
	}
	return m.Inventory.Complete()
}

// MissingMark is a container that can be deleted although a protected object is in it.
type MissingMark struct {
	Container, Protected objmeta.ID
}

// MissingMarks looks at the containers of every protected object of some kinds. It returns one result for each container and kind.
// With an error, it still returns what it could read.
func (r *Reconciler) MissingMarks(ctx context.Context, kinds []kube.Kind) ([]MissingMark, error) {
	protected, errs := r.list(ctx, kube.GroupKinds(kinds), "", []string{v1alpha1.ProtectedLabel})
	containers, reported := newPlan(), map[MissingMark]bool{}
	var missing []MissingMark
	for _, obj := range slices.DeleteFunc(protected, func(obj *unstructured.Unstructured) bool { return !wantsProtection(obj) }) {
		plan, id := newPlan(), objmeta.IDOf(obj)
		plan.seen = containers.seen
		errs = append(errs, r.newPlanner(plan).markContainers(ctx, obj))
		for _, forbidden := range plan.Forbidden {
			errs = append(errs, fmt.Errorf("you may not read %s, which contains the protected %s", forbidden, id))
		}
		for _, step := range plan.Steps {
			key := MissingMark{objmeta.IDOf(step.Object), objmeta.ID{Group: id.Group, Kind: id.Kind}}
			isMarked := step.Object.GetLabels()[v1alpha1.ContainsProtectedLabel] == "true" && len(witnessesOf(step.Object, id)) > 0
			if !isMarked && !reported[key] {
				reported[key], missing = true, append(missing, MissingMark{key.Container, id})
			}
		}
	}
	return missing, errors.Join(errs...)
}
