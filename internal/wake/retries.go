package wake

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Cluster is all that can stand in the way of a manager.
type Cluster struct {
	Managers map[objmeta.Ref]*flux.Manager
	// Contests are those on record. Free has those of them in which the claimant would now be admitted.
	Contests, Free []guard.Contest
	Drops          []flux.Drop
	// Frozen has, for each frozen Namespace, a text that changes with the terms of its freeze.
	Frozen map[string]string
}

// Retries wakes a manager that fluxguard has refused, each time that what stood in its way has changed.
// For each such manager, it has what stood there at the manager's last attempt.
type Retries map[objmeta.Ref]obstacles

// obstacles is what stands in the way of one manager.
type obstacles struct {
	// state changes when one of the obstacles does. freed names the contested objects that the manager may now claim.
	state, freed string
	// isMoving is true while a manager that the denial names is applying. A retry would be refused again.
	isMoving bool
	// mayBeOver is true if the obstacle may have gone before the refusal showed in the manager's status.
	mayBeOver bool
}

// Wake calls ask for each manager that is due. After an error, that manager is due again.
func (r Retries) Wake(cluster Cluster, ask func(objmeta.Ref) error) error {
	maps.DeleteFunc(r, func(ref objmeta.Ref, _ obstacles) bool {
		return cluster.Managers[ref] == nil || cluster.Managers[ref].Ready
	})
	var errs []error
	for ref, m := range cluster.Managers {
		if !guard.WasRefused(m) || m.Applying || m.Paused {
			continue
		}
		now := cluster.obstaclesOf(m)
		before, wasSeen := r[ref]
		isFreed := now.freed != "" && now.freed != before.freed
		if !isFreed && (now.isMoving || now.state == before.state) {
			continue
		}
		if isFreed || wasSeen || now.mayBeOver {
			if err := ask(ref); err != nil {
				errs = append(errs, err)
				continue
			}
		}
		r[ref] = now
	}
	return errors.Join(errs...)
}

func (c Cluster) obstaclesOf(m *flux.Manager) (o obstacles) {
	var states, freed []string
	add := func(mayBeOver bool, state ...any) {
		states, o.mayBeOver = append(states, fmt.Sprintln(state...)), o.mayBeOver || mayBeOver
	}
	isDelete := guard.WasRefusedDeletion(m)
	if guard.IsOutage(m.Failure) {
		add(true, "no answer")
	}
	for _, denial := range guard.DenialsIn(m) {
		if denial.Code == "" {
			add(true, "no code") // The denial is older than this release. Its retry gets one that can be read.
		}
		// The record of the drop may be gone before the refusal shows: a new owner erases it as it adopts the data.
		if denial.Code == guard.CodeStoresData && isDelete {
			add(true, "data", m.AttemptedRevision)
		}
		for _, name := range denial.Names {
			if other := c.Managers[name]; other != nil && other != m {
				o.isMoving = o.isMoving || other.Applying && !other.Paused
				isClaimant := slices.ContainsFunc(c.Contests, func(contest guard.Contest) bool { return contest.Claimant == name })
				add(isDelete, name, other.Ready, other.Paused, other.Deleting, guard.IsStalled(other), isClaimant, other.Inventory.Len())
			}
			if terms := c.Frozen[name.Name]; name.Kind == "Namespace" && (terms != "" || denial.Code == guard.CodeFrozen) {
				add(terms == "", name, terms)
			}
		}
	}
	// The end of a contest frees all that was kept for it, even if the denial that is quoted names no claimant.
	// The start of a contest further down lets the manager prune the child that is in the way.
	if isDelete {
		for _, contest := range c.contestsUnder(m) {
			add(true, contest.Object, contest.Claimant)
		}
	}
	for _, contest := range c.Free {
		if contest.Claimant == m.Ref() {
			freed = append(freed, contest.Object.String())
		}
	}
	// This does not change when the same delete is refused again, as it is under force.
	for _, drop := range c.Drops {
		if drop.By == m.Ref() && !drop.IsLeftBehind {
			add(true, "to leave behind", drop.Object)
		}
	}
	slices.Sort(states)
	slices.Sort(freed)
	o.state, o.freed = strings.Join(slices.Compact(states), ""), strings.Join(freed, " ")
	return o
}

// Reapply has a manager apply again, once another has finished deleting something that it declares.
// The manager's note names that deleter. deleter is nil if it is gone.
func Reapply(ctx context.Context, client *kube.Client, m, deleter *flux.Manager) error {
	if deleter != nil && (deleter.Deleting || deleter.Applying) {
		return nil
	}
	annotations := flux.NewRequest(m.ID.Kind == flux.HelmRelease) // Without an upgrade, Helm does not notice that an object is missing.
	annotations[v1alpha1.ReapplyAfterAnnotation] = ""
	return client.AnnotateManager(ctx, m.Ref(), annotations)
}

// contestsUnder returns the contests over the objects of a manager, and of the managers that it applies.
func (c Cluster) contestsUnder(m *flux.Manager) []guard.Contest {
	if len(c.Contests) == 0 {
		return nil
	}
	owners := flux.WithDescendants([]*flux.Manager{m}, slices.Collect(maps.Values(c.Managers)))
	return slices.DeleteFunc(slices.Clone(c.Contests), func(contest guard.Contest) bool {
		return !slices.Contains(owners, c.Managers[contest.Owner])
	})
}
