package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/client-go/rest"
)

const (
	writesPoison = 100
	// A round is five writes, so this makes 3,000.
	writeRounds  = 600
	warmUpRounds = 20
)

// unguarded is a round of writes that concern no guard. The images come from the repositories of
// the poison entries, which is the filter's hardest case.
func unguarded(i int) []write {
	name, repository := app(i), app(i%writesPoison)
	rollout := deployment(name, name, image(repository, "1.0.1"))
	return []write{
		deployment(name, name, image(repository, "1.0.0")), rollout, rollout.asDryRun(),
		pod(name, image(repository, "1.0.1")), configMap(name, name),
	}
}

// writes sends the same writes to four clusters: a bare one, one with a policy, and two with fluxguard, of which one has bans.
func (b *bench) writes(ctx context.Context) error {
	clusters, err := b.newRivals(ctx, withoutFluxguard, withoutFluxguard, withFluxguard, withFluxguard)
	if err != nil {
		return err
	}
	policed, unbanned, guarded := clusters[1], clusters[2], clusters[3]
	if err := errors.Join(guarded.addPoison(ctx, writesPoison), policed.Apply(ctx, poisonPolicy())); err != nil {
		return err
	}
	if err := errors.Join(guarded.awaitPoisonRefused(ctx), policed.awaitPoisonRefused(ctx), settle(ctx, unbanned.Replicas[0])); err != nil {
		return err
	}

	var times []time.Duration
	calls, err := countCalls(ctx, func() (err error) {
		times, err = timeWrites(ctx, clusters...)
		return err
	}, unbanned, guarded)
	if err != nil {
		return err
	}
	// The counter does count: one guarded write moves it by one.
	if err := expectCalls(ctx, guarded, 1, func() error { return guarded.awaitPoisonRefused(ctx) }); err != nil {
		return err
	}
	b.limit("Calls to the webhook for 3,000 unguarded writes, with no ban and with 100", count(calls), count(0))
	b.ratio("Latency of such a write, with no ban", finely(times[2]), finely(times[0]), "no webhook", atMost(1.05))
	b.ratio("The same with 100 bans", finely(times[3]), finely(times[1]), "a ValidatingAdmissionPolicy", atMost(1))
	b.beside("The same under that policy instead", finely(times[1]), finely(times[0]), "no webhook")

	return errors.Join(b.profileWrites(ctx, "apiserver-writes", guarded), b.profileWrites(ctx, "apiserver-writes-no-ban", unbanned),
		b.profileWrites(ctx, "apiserver-writes-policy", policed))
}

func (b *bench) profileWrites(ctx context.Context, name string, c *cluster) error {
	client, err := rest.HTTPClientFor(c.Config)
	if err != nil {
		return err
	}
	next := warmUpRounds + writeRounds
	return b.profile(ctx, name, client, c.Config.Host+cpuProfile, func() error {
		next++
		return c.send(ctx, unguarded(next)...)
	})
}

func finely(d time.Duration) quantity { return quantity{milliseconds(d).value, "%.2f ms"} }

// timeWrites returns, for each cluster, the time of one write in the median round.
func timeWrites(ctx context.Context, clusters ...*cluster) ([]time.Duration, error) {
	rounds := make([][]time.Duration, len(clusters))
	for round := range warmUpRounds + writeRounds {
		writes := unguarded(round)
		for turn := range clusters {
			i := (round + turn) % len(clusters) // none always goes first
			started := time.Now()
			if err := clusters[i].send(ctx, writes...); err != nil {
				return nil, err
			}
			rounds[i] = append(rounds[i], time.Since(started)/time.Duration(len(writes)))
		}
	}
	times := make([]time.Duration, len(clusters))
	for i := range times {
		times[i] = median(rounds[i][warmUpRounds:])
	}
	return times, nil
}

// awaitPoisonRefused waits until the last entry of the list is in force.
func (c *cluster) awaitPoisonRefused(ctx context.Context) error {
	return eventually(ctx, func() error {
		return c.expectRefused(ctx, deployment("probe", "", image(app(writesPoison-1), poisonTag)), "poison image")
	})
}

// poisonPolicy bans the same images, by exact name, in the containers of Deployments and Pods.
func poisonPolicy() string {
	banned := make([]string, writesPoison)
	for i := range banned {
		banned[i] = "'" + image(app(i), poisonTag) + "'"
	}
	return fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: poison}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: ["", apps], apiVersions: [v1], resources: [pods, deployments], operations: [CREATE, UPDATE]}
  variables:
    - {name: pod, expression: "request.kind.kind == 'Pod' ? object.spec : object.spec.template.spec"}
  validations:
    - expression: "(variables.pod.containers + variables.pod.?initContainers.orValue([])).all(c, !(c.image in [%s]))"
      message: uses a poison image
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: poison}
spec: {policyName: poison, validationActions: [Deny]}
`, strings.Join(banned, ", "))
}
