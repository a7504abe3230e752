package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Trial is what the ImagePolicies select under a ban's exclusions, before any automation may commit that.
type Trial struct {
	// Before and After have the same policies, in the same order.
	Before, After []*flux.Selection
	Unheld        []Unheld
}

// maxScans ends a trial whose range has more banned tags than scans can bring to light. Each scan shows ten more.
const maxScans = 20

// TryExclusion pauses image automation, sets the exclusions of a ban, and has the user decide on what the policies then select.
// If decide returns nil, the ban keeps its exclusions. Otherwise the policies get back their selections before automation resumes.
func (r *Reconciler) TryExclusion(ctx context.Context, name string, timeout time.Duration, decide func(Trial) error) error {
	cause := ForBan(name)
	entry, err := r.Client.Get(ctx, cause.Object)
	if entry == nil {
		return cmp.Or(err, fmt.Errorf("%s has been deleted", cause.Object))
	}
	ban, err := guard.ReadPoison(entry)
	if err != nil {
		return err
	}
	return r.setUp(ctx, cause, entry, func(ctx context.Context, written *Outcome) error {
		trial, err := r.excludeWhilePaused(ctx, ban, timeout, written)
		if err == nil {
			err = decide(trial)
		}
		if err == nil {
			_, err = r.Client.Mutate(ctx, entry, func(entry *unstructured.Unstructured) error {
				return unstructured.SetNestedField(entry.Object, true, "spec", "excludeFromAutomation")
			})
		}
		if err == nil || ban.Excludes {
			return err
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
		defer cancel()
		var lift []*Step
		for _, obj := range heldIn(written.objects, cause) {
			if HeldFor(obj, cause).Has(flux.Excludes) {
				lift = append(lift, &Step{Object: obj})
			}
		}
		liftErr := r.write(ctx, cause, lift, written)
		_, selectErr := r.reselect(ctx, trial.Before)
		return errors.Join(err, liftErr, selectErr)
	})
}

func (r *Reconciler) excludeWhilePaused(ctx context.Context, ban *guard.Poison, timeout time.Duration, written *Outcome) (trial Trial, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for scan := range maxScans {
		p := r.newPlanner(newPlan())
		selections, err := p.planExclusions(ctx, ban)
		if err != nil {
			return trial, err
		}
		if scan == 0 {
			trial.Before, trial.Unheld = selections, p.plan.Unheld
			if err := r.pauseAutomation(ctx, ForBan(ban.Name), selections, written); err != nil {
				return trial, err
			}
		}
		if err := r.writeAll(ctx, ForBan(ban.Name), p.plan.Steps, written); err != nil {
			return trial, err
		}
		if trial.After, err = r.reselect(ctx, trial.Before); err != nil {
			return trial, err
		}
		if !slices.ContainsFunc(trial.After, ban.BansSelection) {
			return trial, nil
		}
	}
	return trial, fmt.Errorf("a policy still selects a banned tag after %d scans", maxScans)
}

// writeAll is write, where a step that the client may not make is an error.
func (r *Reconciler) writeAll(ctx context.Context, cause flux.HoldCause, steps []*Step, written *Outcome) error {
	err := r.write(ctx, cause, steps, written)
	if err == nil && len(written.Forbidden) > 0 {
		return fmt.Errorf("you may not patch %s: ask for the ClusterRole fluxguard-oncall", written.Forbidden[0])
	}
	return err
}

// pauseAutomation pauses each ImageUpdateAutomation that can see one of some policies, which are those of its own namespace.
func (r *Reconciler) pauseAutomation(ctx context.Context, cause flux.HoldCause, selections []*flux.Selection, written *Outcome) error {
	var steps []*Step
	err := r.Client.Each(ctx, kube.Query{Kind: flux.ImageKind(flux.ImageUpdateAutomation)}, func(automation *unstructured.Unstructured) {
		if slices.ContainsFunc(selections, func(s *flux.Selection) bool { return s.Policy.Namespace == automation.GetNamespace() }) {
			// A parent that declares suspend: false would resume it meanwhile.
			steps = append(steps, &Step{Object: automation, Switches: flux.Pause | flux.Skip})
		}
	})
	if err != nil {
		return fmt.Errorf("listing ImageUpdateAutomations: %w", err)
	}
	return r.writeAll(ctx, cause, steps, written)
}

// reselect has the repositories of some policies scan, and then the policies select. It returns what those select now.
func (r *Reconciler) reselect(ctx context.Context, before []*flux.Selection) (after []*flux.Selection, err error) {
	scanned := sets.New[objmeta.ID]()
	for _, selection := range before {
		if !scanned.Has(selection.Repository) {
			scanned.Insert(selection.Repository)
			if !r.Refresh(ctx, selection.Repository) {
				return nil, fmt.Errorf("%s has not scanned its registry. To see why: kubectl describe %s", selection.Repository, selection.Repository.Target())
			}
		}
		isReady := r.Refresh(ctx, selection.Policy)
		policy, err := r.Client.Get(ctx, selection.Policy)
		if policy == nil {
			return nil, cmp.Or(err, fmt.Errorf("%s has been deleted", selection.Policy))
		}
		selected := flux.SelectionOf(policy)
		if !isReady {
			selected.Image = "" // The status still has the last selection.
		}
		after = append(after, selected)
	}
	return after, nil
}
