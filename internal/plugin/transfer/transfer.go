// Package transfer settles who owns an object: it hands the object to another
// manager and follows the move, or lets several managers share it.
package transfer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/internal/transfer"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// stalledMoveWait is how long to follow a move that Flux is already trying to make.
const stalledMoveWait = 30 * time.Second

// move is the transfer of one object.
type move struct {
	id objmeta.ID
	to objmeta.Ref
	// from are its other owners.
	from []objmeta.Ref
	// manager returns a manager as it was when the command began, or nil.
	manager func(objmeta.Ref) *flux.Manager
	config  config.Config
}

// To names an object's new owner, and has the old ones leave it behind. It follows the move for up to wait.
func To(ctx context.Context, c *verb.Cluster, obj *unstructured.Unstructured, to objmeta.Ref, wait time.Duration) (*verb.Result, error) {
	managers, err := c.Managers(ctx)
	if err != nil {
		return nil, err
	}
	m := move{id: objmeta.IDOf(obj), to: to, from: otherOwners(c.Tools.Assess(obj, managers), to), manager: managers.Manager, config: c.Config}
	edit := transfer.Edit(to, m.from)
	if err := preflight(ctx, c, obj, edit); err != nil {
		return nil, fmt.Errorf("nothing was written: %w", err)
	}
	held, err := findHolds(ctx, c, obj)
	if err != nil {
		return nil, err
	}
	moved, err := c.Write(ctx, obj, edit)
	if err != nil {
		return nil, err
	}

	result, outcome := &verb.Result{Action: "transferred to " + to.String()}, &hold.Outcome{}
	if c.Writes() {
		outcome, err = m.follow(ctx, c, held, wait, result)
	}
	result.Object = cmp.Or(outcome.Object, moved)
	held = outcome.Held(hold.ForTransfer(m.id))
	finished := c.Writes() && len(held) == 0 && outcome.Awaited == nil
	if len(m.from) > 0 && !finished {
		result.Detailf("remove it from the manifests of %s, if you have not", text.Join(m.from, ", "))
	}
	result.AddOrphans(outcome.Orphans)
	if left := m.holdsLeftToUser(held); len(left) > 0 {
		result.Warnf("the webhook cannot lift the hold on %s, and while that hold lasts, %s will not delete it when Git drops it. "+
			"After the move, run this again: kubectl fluxguard transfer %s --to %s", text.FirstFew(left), to, m.id.Target(), to)
	}
	return result, err
}

// otherOwners returns the claimants that count, but for one.
func otherOwners(assessment owners.Assessment, except objmeta.Ref) []objmeta.Ref {
	var others []objmeta.Ref
	for _, claimant := range assessment.Claimants {
		if claimant.Standing.Counts() && !claimant.Owner.Names(except) {
			others = append(others, claimant.Owner)
		}
	}
	return others
}

// preflight tries every hold of a transfer. With only some of them, the old
// owner would fail to prune the rest, and a new owner that depends on it never start.
func preflight(ctx context.Context, c *verb.Cluster, obj *unstructured.Unstructured, edit kube.Edit) error {
	id, moved, holds := objmeta.IDOf(obj), obj.DeepCopy(), c.Holds("holding")
	if err := edit(moved); err != nil {
		return err
	}
	plan, err := holds.PlanTransfer(ctx, moved)
	if err != nil {
		return err
	}
	if len(plan.Unheld) > 0 && id.IsNamespace() {
		return fmt.Errorf("what %s lists in it is unknown: %s", plan.Unheld[0].Manager, plan.Unheld[0].Why)
	}
	if c.DryRun == verb.DryRunClient {
		return nil
	}
	return holds.DryRun(ctx, hold.ForTransfer(id), plan)
}

// findHolds finds the holds of an earlier transfer of an object, on any kind.
func findHolds(ctx context.Context, c *verb.Cluster, obj *unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	id := objmeta.IDOf(obj)
	var inside []kube.Kind
	if _, transferred := owners.TransferOf(obj); transferred && id.IsNamespace() {
		served, _, err := c.Kinds()
		if err != nil {
			return nil, err
		}
		inside = slices.DeleteFunc(served, func(kind kube.Kind) bool { return !kind.Namespaced })
	}
	return c.Holds("holding").Find(ctx, hold.ForTransfer(id), obj, kube.GroupKinds(inside)...)
}

// follow sets the transfer's holds, wakes both sides, and may wait for the move.
func (m move) follow(ctx context.Context, c *verb.Cluster, held []*unstructured.Unstructured, wait time.Duration, result *verb.Result) (*hold.Outcome, error) {
	cause, holds := hold.ForTransfer(m.id), c.Holds("holding")
	outcome, err := holds.Follow(ctx, cause, held, hold.WaitOptions{})
	if err != nil {
		return outcome, fmt.Errorf("%w; run transfer again to finish", err)
	}
	// The new owner goes first, so that the old one finds the object taken.
	c.Wake(ctx, result, append([]objmeta.Ref{m.to}, m.from...)...)
	c.WakeRefused(ctx, result, m.id)

	held = outcome.Held(cause)
	// A move that is under way ends in a moment. Waiting for it spares the user a second run.
	if wait == 0 && m.isUnderWay() && len(m.outOfReach(held, false)) > 0 {
		wait = stalledMoveWait
	}
	isUnfinished := func(outcome *hold.Outcome) bool { return outcome.Awaited != nil }
	if wait == 0 || !isUnfinished(outcome) {
		return outcome, nil
	}
	c.Notify("waiting for %s to take %s", m.to, m.id)
	return holds.Follow(ctx, cause, held, hold.WaitOptions{Timeout: wait, While: isUnfinished})
}

// isUnderWay reports whether either side was refused a deletion, which shows that the move is committed already.
func (m move) isUnderWay() bool {
	return slices.ContainsFunc(append([]objmeta.Ref{m.to}, m.from...), func(side objmeta.Ref) bool {
		manager := m.manager(side)
		return manager != nil && guard.WasRefusedDeletion(manager)
	})
}

// holdsLeftToUser returns the held objects that only the plugin can free. That is all of them
// if only Helm's Secrets say what an old owner has, since the webhook reads no Secrets.
func (m move) holdsLeftToUser(held []*unstructured.Unstructured) []objmeta.ID {
	needsSecrets := slices.ContainsFunc(m.from, func(ref objmeta.Ref) bool {
		old := m.manager(ref)
		lacksInventory := ref.Kind == flux.HelmRelease && old != nil && !old.Inventory.Complete()
		return ref.Kind == flux.Helm || lacksInventory
	})
	return m.outOfReach(held, needsSecrets)
}

// outOfReach returns the held objects that the webhook cannot patch. That is all of them
// if the webhook would need Secrets, or cannot read the transferred object.
func (m move) outOfReach(held []*unstructured.Unstructured, needsSecrets bool) []objmeta.ID {
	var ids []objmeta.ID
	for _, obj := range held {
		if id := objmeta.IDOf(obj); needsSecrets || !m.config.Tracks(id.GroupKind()) || !m.config.Tracks(m.id.GroupKind()) {
			ids = append(ids, id)
		}
	}
	return ids
}
