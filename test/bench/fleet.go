package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

const (
	fleetPoison   = 10_000
	fleetLocks    = 1_000
	fleetManagers = 1_000
	inventorySize = 100
	fleetGates    = 100
	fleetClaims   = 10_000
)

// fleet is a cluster with much for the webhook to know.
type fleet struct {
	*cluster
	replica *sandbox.Replica
	client  *http.Client
}

// newFleet fills a cluster while the webhook runs, and waits until that has caught up.
func (b *bench) newFleet(ctx context.Context) (*fleet, error) {
	c, err := b.newCluster(ctx, sandbox.Options{NoControllerManager: true})
	if err != nil {
		return nil, err
	}
	f := &fleet{cluster: c, replica: c.Replicas[0]}
	if f.client, err = c.newReviewClient(); err != nil {
		return nil, err
	}
	if err := c.prepareManagers(ctx); err != nil {
		return nil, err
	}
	if err := f.addManagers(ctx, 0, fleetManagers); err != nil {
		return nil, err
	}
	if err := errors.Join(c.store(ctx, "gates", 0, fleetGates, waitingGate), c.addDatabases(ctx, fleetClaims), eventually(ctx, func() error { return c.expectDataKept(ctx, 0) })); err != nil {
		return nil, err
	}
	err = c.fill(ctx, "locked Deployments", fleetLocks, func(i int) []write {
		return []write{deployment(app(i), app(i), image(app(i), "1.0.0")), lock(deployments + app(i))}
	})
	if err != nil {
		return nil, err
	}
	// A status write for each entry would take a quarter of the whole run.
	if err := c.acceptStatus(ctx, "poisonimages.fluxguard.io", reportedEntry(0)[0]); err != nil {
		return nil, err
	}
	if err := c.store(ctx, "poison entries", 0, fleetPoison, reportedEntry); err != nil {
		return nil, err
	}
	return f, errors.Join(f.awaitLoaded(ctx), c.expectCount(ctx, deployments, v1alpha1.HeldLabel, fleetLocks))
}

// addManagers adds Kustomizations that each list a Deployment of their name, among other objects.
func (c *cluster) addManagers(ctx context.Context, from, to int) error {
	return c.store(ctx, "managers", from, to, func(i int) []write {
		inventory := []string{deploymentID(app(i))}
		for len(inventory) < inventorySize {
			inventory = append(inventory, configMapID(fmt.Sprintf("%s-part-%d", app(i), len(inventory))))
		}
		return []write{kustomization(app(i), inventory)}
	})
}

func (f *fleet) awaitLoaded(ctx context.Context) error {
	err := eventually(ctx, func() error {
		return errors.Join(expectMetric(ctx, f.replica, "fluxguard_poison_entries", fleetPoison), expectMetric(ctx, f.replica, "fluxguard_locks", fleetLocks),
			expectMetric(ctx, f.replica, "fluxguard_waiting_gates", fleetGates), f.expectDataKept(ctx, fleetClaims/databaseClaims-1))
	})
	return errors.Join(err, settle(ctx, f.replica))
}

// addPoison bans a tag of each of so many apps, and waits until every entry says it is enforced.
func (c *cluster) addPoison(ctx context.Context, entries int) error {
	if err := errors.Join(c.fill(ctx, "poison entries", entries, poisonEntry), settle(ctx, c.Replicas[0])); err != nil {
		return err
	}
	return eventually(ctx, func() error {
		var list v1alpha1.PoisonImageList
		if err := c.get(ctx, poisonImages, &list); err != nil {
			return err
		}
		for _, entry := range list.Items {
			if !meta.IsStatusConditionTrue(entry.Status.Conditions, v1alpha1.ConditionEnforced) {
				return fmt.Errorf("PoisonImage %s is not enforced", entry.Name)
			}
		}
		return nil
	})
}
