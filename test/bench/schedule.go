package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

const (
	scheduledNamespaces = 100
	scheduledManagers   = 1_000
)

// schedule opens and ends a window over many Namespaces. Each manager applies a Deployment in one of them.
func (b *bench) schedule(ctx context.Context) error {
	c, err := b.newCluster(ctx, sandbox.Options{NoControllerManager: true})
	if err != nil {
		return err
	}
	team := func(i int) string { return fmt.Sprintf("team-%03d", i%scheduledNamespaces) }
	inTeam := func(i int, tag string) write {
		w := deployment(app(i), app(i), image(app(i), tag))
		w.path, w.body = strings.Replace(w.path, apps, team(i), 1), strings.Replace(w.body, apps, team(i), 1)
		return w
	}
	err = errors.Join(c.prepareManagers(ctx), c.fill(ctx, "Namespaces", scheduledNamespaces, func(i int) []write {
		return []write{create("/api/v1/namespaces/"+team(i), fmt.Sprintf(`{"metadata":{"name":%q,"labels":{"tier":"prod"}}}`, team(i)))}
	}))
	if err != nil {
		return err
	}
	err = c.fill(ctx, "managers", scheduledManagers, func(i int) []write {
		return []write{inTeam(i, "1.0.0"), kustomization(app(i), []string{team(i) + "_" + app(i) + "_apps_Deployment"})}
	})
	if err != nil {
		return err
	}
	timeUntilHeld := func(line string, held int) (quantity, error) {
		started := time.Now()
		_, err := c.run(ctx, command{line: line, prints: "freeze.fluxguard.io/sale"})
		if err == nil {
			err = eventually(ctx, func() error { return c.expectCount(ctx, kustomizations, v1alpha1.HeldLabel, held) })
		}
		return seconds(time.Since(started)), err
	}
	holding, err := timeUntilHeld("kubectl fluxguard freeze add sale --namespace-selector tier=prod --time-zone UTC --weekly Mon-Sun", scheduledManagers)
	if err := errors.Join(err, c.expectRefused(ctx, inTeam(0, "1.0.1"), "Freeze/sale"), settle(ctx, c.Replicas[0])); err != nil {
		return err
	}
	calls, err := countCalls(ctx, func() error { return c.send(ctx, deployment(app(0), "", image(app(0), "1.0.0"))) }, c)
	if err != nil {
		return err
	}
	lifting, err := timeUntilHeld("kubectl fluxguard freeze remove sale", 0)
	if err != nil {
		return err
	}
	b.limit("A Freeze of 100 Namespaces, until its 1,000 managers are held", holding, seconds(time.Minute))
	b.limit("Until they have resumed", lifting, seconds(time.Minute))
	b.limit("Calls to the webhook for a deploy to another Namespace meanwhile", count(calls), count(0))
	return nil
}
