package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

const (
	reviewRounds = 8
	memoryLimit  = 80 << 20
	// A verdict must come within slowestReview in 99 of 100 cases, and at leastThroughput of the empty handler's rate.
	slowestReview   = 25 * time.Millisecond
	leastThroughput = 0.7
)

func (b *bench) webhook(ctx context.Context) error {
	f, admitted, err := b.reviews(ctx)
	if err != nil {
		return err
	}
	return b.growth(ctx, f, admitted)
}

func (b *bench) reviewsOnly(ctx context.Context) error {
	_, _, err := b.reviews(ctx)
	return err
}

// reviews races the webhook against an empty handler. It returns its fleet, and a review that passes.
func (b *bench) reviews(ctx context.Context) (f *fleet, admitted exchange, err error) {
	if f, err = b.newFleet(ctx); err != nil {
		return nil, admitted, err
	}
	baseline, err := f.startEmptyWebhook(ctx)
	if err != nil {
		return nil, admitted, err
	}
	locked, unlocked := app(0), app(fleetLocks)
	if err := f.send(ctx, deployment(unlocked, unlocked, image(unlocked, "1.0.0"))); err != nil {
		return nil, admitted, err
	}
	for _, r := range []struct {
		name, what, app, tag, denial string
		check                        guard.Check
	}{
		{"admitted", "a new image is admitted", unlocked, "1.0.1", "", guard.CheckPoison},
		{"poison", "a poison image is refused", unlocked, poisonTag, "PoisonImage/" + unlocked, guard.CheckPoison},
		{"locked", "a locked Deployment is refused", locked, "1.0.1", "locked by " + sandbox.Admin, guard.CheckLock},
	} {
		review, err := f.capture(ctx, deployment(r.app, r.app, image(r.app, r.tag)))
		if err != nil {
			return nil, admitted, err
		}
		ours := exchange{"https://" + f.replica.Address + match.Path(r.check), review, r.denial}
		if r.denial == "" {
			admitted = ours
		}
		if err := b.raceReviews(ctx, f, r.what, ours, exchange{url: baseline, review: review}); err != nil {
			return nil, admitted, err
		}
		err = b.profile(ctx, "webhook-"+r.name, http.DefaultClient, "http://"+f.replica.MetricsAddress+cpuProfile,
			func() error { return new(traffic).burst(ctx, f.client, ours) })
		if err != nil {
			return nil, admitted, err
		}
	}

	used, err := memoryOf(f.replica.PID())
	if err != nil {
		return nil, admitted, err
	}
	b.limit("Webhook memory, at its peak through loading and those reviews", mebibytes(used.peak), mebibytes(memoryLimit))
	return f, admitted, b.profile(ctx, "webhook-heap", http.DefaultClient, "http://"+f.replica.MetricsAddress+"/debug/pprof/heap?gc=1", nil)
}

func (b *bench) raceReviews(ctx context.Context, f *fleet, what string, ours, empty exchange) error {
	var got, base traffic
	for round := range reviewRounds + 1 {
		if round == 1 { // the first only opens the connections
			got, base = traffic{}, traffic{}
		}
		if err := errors.Join(got.burst(ctx, f.client, ours), base.burst(ctx, f.client, empty)); err != nil {
			return err
		}
	}
	ratio, p99, limit := got.rate().value/base.rate().value, got.p99(), milliseconds(slowestReview)
	throughput := atLeast(leastThroughput)
	goal := target{
		fmt.Sprintf("ratio %s, p99 < %s", throughput.text, limit),
		func(ratio float64) bool { return throughput.holds(ratio) && p99.value < limit.value },
	}
	b.add(fmt.Sprintf("Reviews of %.1f KB, %s", float64(len(ours.review))/1e3, what), fmt.Sprintf("%s, p99 %s", got.rate(), p99),
		fmt.Sprintf("%s, p99 %s empty handler", base.rate(), base.p99()), fmt.Sprintf("%.2f", ratio), goal.text, goal.result(ratio))
	return nil
}

// startEmptyWebhook runs the baseline, which lies beside this program, with the webhook's certificate.
func (c *cluster) startEmptyWebhook(ctx context.Context) (url string, err error) {
	self, selfErr := os.Executable()
	address, addressErr := c.ReserveAddress(ctx)
	health, healthErr := c.ReserveAddress(ctx)
	if err := errors.Join(selfErr, addressErr, healthErr); err != nil {
		return "", err
	}
	_, err = c.StartGuest(ctx, sandbox.Guest{
		Path:     filepath.Join(filepath.Dir(self), "emptywebhook"),
		Args:     []string{"-cert-dir", filepath.Join(c.Dir, "tls"), "-webhook-address", address, "-health-address", health},
		ReadyURL: "http://" + health,
	})
	return "https://" + address, err
}
