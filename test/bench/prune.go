package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"time"

	"k8s.io/client-go/rest"

	"github.com/fluxguard/fluxguard/test/fluxsim"
)

const (
	pruneSize   = 1_000
	pruneRounds = 5
)

// prune has a Kustomization drop all its objects, in a bare cluster and in one with fluxguard.
// Both have many other managers on the same source, any of which might be taking the objects over.
func (b *bench) prune(ctx context.Context) error {
	clusters, err := b.newRivals(ctx, withoutFluxguard, withFluxguard)
	if err != nil {
		return err
	}
	bare, guarded := clusters[0], clusters[1]
	if err := errors.Join(bare.addManagers(ctx, 0, fleetManagers), guarded.addManagers(ctx, 0, fleetManagers)); err != nil {
		return err
	}
	times := make([][]time.Duration, len(clusters))
	for round := range pruneRounds {
		owner := fmt.Sprint("pruner-", round)
		if err := errors.Join(bare.addPruner(ctx, owner), guarded.addPruner(ctx, owner), settle(ctx, guarded.Replicas[0])); err != nil {
			return err
		}
		calls, err := countCalls(ctx, func() error {
			for turn := range clusters {
				i := (round + turn) % len(clusters) // none always goes first
				took, err := clusters[i].timePrune(ctx, owner)
				if err != nil {
					return err
				}
				times[i] = append(times[i], took)
			}
			return nil
		}, guarded)
		if err != nil {
			return err
		}
		if calls < pruneSize {
			return fmt.Errorf("the webhook has judged only %d deletes", calls)
		}
	}
	b.ratio("A prune of 1,000 objects, among 1,000 managers", seconds(median(times[1])), seconds(median(times[0])), "no webhook", atMost(1.5))
	return b.profilePrunes(ctx, guarded)
}

// addPruner adds a Kustomization with objects of four kinds in equal parts. The Pods of a lock might need two of these kinds, which takes a second review.
func (c *cluster) addPruner(ctx context.Context, owner string) error {
	objects := func(i int) []write {
		name := fmt.Sprint(owner, "-", app(i))
		return []write{deployment(name, owner, image(name, "1.0.0")), configMap(name, owner), serviceAccount(name, owner), service(name, owner)}
	}
	var inventory []string
	for i := 0; len(inventory) < pruneSize; i++ {
		name := path.Base(objects(i)[0].path)
		inventory = append(inventory, deploymentID(name), configMapID(name), apps+"_"+name+"__ServiceAccount", apps+"_"+name+"__Service")
	}
	return errors.Join(c.store(ctx, "apps", 0, pruneSize/len(objects(0)), objects),
		c.store(ctx, "Kustomization", 0, 1, func(int) []write { return []write{kustomization(owner, inventory)} }))
}

// timePrune reconciles a Kustomization whose manifests have become empty, with the library that kustomize-controller uses.
func (c *cluster) timePrune(ctx context.Context, owner string) (time.Duration, error) {
	controller, err := fluxsim.New(c.Config)
	if err != nil {
		return 0, err
	}
	started := time.Now()
	if err := controller.Reconcile(ctx, home, owner, ""); err != nil {
		return 0, err
	}
	took := time.Since(started)
	for _, collection := range []string{deployments, configMaps, serviceAccounts, services} {
		err = errors.Join(err, c.expectCount(ctx, collection, "kustomize.toolkit.fluxcd.io/name="+owner, 0))
	}
	return took, err
}

func (b *bench) profilePrunes(ctx context.Context, c *cluster) error {
	client, err := rest.HTTPClientFor(c.Config)
	if err != nil {
		return err
	}
	next := pruneRounds
	work := func() error {
		next++
		owner := fmt.Sprint("pruner-", next)
		if err := c.addPruner(ctx, owner); err != nil {
			return err
		}
		_, err := c.timePrune(ctx, owner)
		return err
	}
	return errors.Join(b.profile(ctx, "webhook-prune", http.DefaultClient, "http://"+c.Replicas[0].MetricsAddress+cpuProfile, work),
		b.profile(ctx, "apiserver-prune", client, c.Config.Host+cpuProfile, work))
}
