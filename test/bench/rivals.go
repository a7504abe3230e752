package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/fluxguard/fluxguard/test/sandbox"
)

// installation says whether a cluster has fluxguard.
type installation bool

const (
	withFluxguard    installation = true
	withoutFluxguard installation = false
)

// newRivals starts clusters that are to get the same requests in turn. Each has the Namespaces.
func (b *bench) newRivals(ctx context.Context, installations ...installation) (clusters []*cluster, err error) {
	for _, wanted := range installations {
		c, err := b.newCluster(ctx, sandbox.Options{NoControllerManager: true, NoInstall: wanted == withoutFluxguard})
		if err != nil {
			return nil, err
		}
		if err := c.send(ctx, namespaces()...); err != nil {
			return nil, err
		}
		clusters = append(clusters, c)
	}
	return clusters, nil
}

// countCalls returns how many reviews the webhooks of some clusters have answered during some work.
func countCalls(ctx context.Context, work func() error, clusters ...*cluster) (int, error) {
	total := func() (sum int, err error) {
		for _, c := range clusters {
			decisions, metricErr := metric(ctx, c.Replicas[0], "fluxguard_decisions_total")
			sum, err = sum+decisions, errors.Join(err, metricErr)
		}
		return sum, err
	}
	before, beforeErr := total()
	workErr := work()
	after, afterErr := total()
	return after - before, errors.Join(beforeErr, workErr, afterErr)
}

func expectCalls(ctx context.Context, c *cluster, want int, work func() error) error {
	calls, err := countCalls(ctx, work, c)
	if err == nil && calls != want {
		err = fmt.Errorf("the webhook has answered %d reviews, want %d", calls, want)
	}
	return err
}
