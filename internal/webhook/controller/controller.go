// Package controller has the webhook's loops, one a file. Only the replica that has the Lease runs them.
package controller

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/record"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/wake"
	"github.com/fluxguard/fluxguard/internal/webhook/recorder"
	"github.com/fluxguard/fluxguard/internal/webhook/state"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Controller is what the loops share.
type Controller struct {
	Client   *kube.Client
	State    *state.State
	Config   config.Config
	Events   record.EventRecorder
	Recorder *recorder.Recorder
	Log      *slog.Logger
	// EnforcesPoison is false when that rule is off, or only warns.
	EnforcesPoison bool
	// Settings are those of this process.
	Settings config.Settings
}

// all is the key of a loop that always looks at everything.
type all struct{}

// leader is the state of the loops. It starts empty each time this replica gets the Lease.
type leader struct {
	*Controller
	holds           *loop[flux.HoldCause]
	contests        *loop[all]
	filters         *loop[all]
	pace            filterPace
	statuses        *loop[poisonStatus]
	freezes         *loop[all]
	exemptions      *loop[objmeta.ID]
	claimOwnerKinds *loop[all]
	settings        *loop[all]
	gates           *loop[all]
	// toldWaiting has the revision that the history is known to have as waiting at each gate.
	toldWaiting map[objmeta.ID]string
	// recordedSettings is what the history is known to say of the settings.
	recordedSettings string
	// frozen has the terms of each frozen Namespace, as the loop of freezes last saw them.
	frozen  atomic.Pointer[map[string]string]
	retries wake.Retries
	waits   waits
	// coarseness is that of the filter that was last written.
	coarseness atomic.Pointer[string]
}

func (l *leader) CauseChanged(cause flux.HoldCause) { l.holds.queue.Add(cause) }
func (l *leader) ContestChanged()                   { l.contests.queue.Add(all{}) }

func (l *leader) ManagerChanged(manager objmeta.Ref) {
	for _, cause := range l.waits.on(manager) {
		l.CauseChanged(cause)
	}
	l.recheckDrops(manager)
}

// ClaimOwnersChanged merges a burst: each pass reads the owners of every claim.
func (l *leader) ClaimOwnersChanged() { l.claimOwnerKinds.queue.AddAfter(all{}, 200*time.Millisecond) }

// FilterChanged merges a burst: each pass reads the whole list.
func (l *leader) FilterChanged() {
	l.filters.queue.AddAfter(all{}, 100*time.Millisecond)
	l.settings.queue.AddAfter(all{}, 500*time.Millisecond)
	l.claimOwnerKinds.queue.AddAfter(all{}, 500*time.Millisecond)
}

// FreezeChanged merges a burst: each pass reads every Namespace.
func (l *leader) FreezeChanged() { l.freezes.queue.AddAfter(all{}, 50*time.Millisecond) }

func (l *leader) ExemptionChanged(id objmeta.ID) { l.exemptions.queue.Add(id) }

// SourceChanged merges a burst: each pass reads every source.
func (l *leader) SourceChanged() { l.gates.queue.AddAfter(all{}, 50*time.Millisecond) }

// Run works until ctx ends. The state must have synced.
func (c *Controller) Run(ctx context.Context) {
	l := &leader{
		Controller: c, retries: wake.Retries{},
		waits: waits{managers: map[flux.HoldCause][]objmeta.Ref{}, reported: map[flux.HoldCause][]string{}},
	}
	l.frozen.Store(&map[string]string{})
	l.holds = newLoop("holds", l.reconcileHolds)
	l.contests = newLoop("contests", l.reconcileContests)
	l.filters = newLoop("filters", l.reconcileFilters)
	l.statuses = newLoopOn(&stack[poisonStatus]{}, "poison status", l.reportStatus)
	l.freezes = newLoop("freezes", l.reconcileFreezes)
	l.exemptions = newLoop("exemptions", l.reconcileExemption)
	l.gates = newLoop("gates", l.tellOfWaiting)
	l.settings = newLoop("settings", l.recordSettings)
	l.claimOwnerKinds = newLoop("claim owners", l.reconcileClaimOwners)

	c.State.Observe(l)
	defer c.State.Observe(nil)
	l.FilterChanged()
	l.ContestChanged()
	l.FreezeChanged()
	l.SourceChanged()
	for _, exemption := range c.State.Exemptions() {
		l.ExemptionChanged(exemption.Object)
	}
	for _, cause := range c.State.Causes() {
		l.CauseChanged(cause)
	}

	var workers sync.WaitGroup
	for range holdWorkers {
		workers.Go(func() { l.holds.work(ctx, c.Log) })
	}
	for range 4 {
		workers.Go(func() { l.statuses.work(ctx, c.Log) })
	}
	workers.Go(func() { l.contests.work(ctx, c.Log) })
	workers.Go(func() { l.filters.work(ctx, c.Log) })
	workers.Go(func() { l.freezes.work(ctx, c.Log) })
	workers.Go(func() { l.exemptions.work(ctx, c.Log) })
	workers.Go(func() { l.claimOwnerKinds.work(ctx, c.Log) })
	workers.Go(func() { l.gates.work(ctx, c.Log) })
	workers.Go(func() { l.settings.work(ctx, c.Log) })
	pruning := newLoop("history", l.pruneHistory)
	pruning.queue.Add(all{})
	workers.Go(func() { pruning.work(ctx, c.Log) })
	workers.Wait()
}
