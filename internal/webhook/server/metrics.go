package server

import (
	"context"
	"crypto/tls"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/webhook/state"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

// outcome is the verdict label.
type outcome string

const (
	outcomeAllowed outcome = "allowed"
	outcomeDenied  outcome = "denied"
	outcomeWarned  outcome = "warned"
	outcomeError   outcome = "error"
)

// metrics has only labels with a fixed set of values, but for the namespaces of data that is left behind, and the names of gates.
type metrics struct {
	registry  *prometheus.Registry
	decisions *prometheus.CounterVec
	reasons   *prometheus.CounterVec
	durations *prometheus.HistogramVec
}

func newMetrics(cluster *state.State, certificate func(*tls.ClientHelloInfo) (*tls.Certificate, error)) *metrics {
	m := &metrics{
		registry: prometheus.NewRegistry(),
		decisions: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "fluxguard_decisions_total", Help: "Admission reviews, by rule and verdict.",
		}, []string{"rule", "verdict"}),
		reasons: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "fluxguard_decision_reasons_total", Help: "Denials and warnings, by reason code and verdict.",
		}, []string{"reason", "verdict"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "fluxguard_decision_duration_seconds", Help: "Time from reading a review to its verdict.",
			Buckets: []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5},
		}, []string{"rule"}),
	}
	// A series that starts at 1 would hide its first event from rate and increase.
	for _, code := range guard.Codes() {
		m.reasons.WithLabelValues(string(code), string(outcomeDenied))
		m.reasons.WithLabelValues(string(code), string(outcomeWarned))
	}
	m.registry.MustRegister(m.decisions, m.reasons, m.durations,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.CollectorFunc(func(ch chan<- prometheus.Metric) { collectState(ch, cluster) }),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "fluxguard_certificate_expiry_timestamp_seconds", Help: "When the serving certificate expires.",
		}, func() float64 {
			if current, _ := certificate(nil); current != nil && current.Leaf != nil {
				return float64(current.Leaf.NotAfter.Unix())
			}
			return 0
		}))
	return m
}

func (m *metrics) countCode(code guard.Code, o outcome) {
	m.reasons.WithLabelValues(string(code), string(o)).Inc()
}

// ruleMeter has one rule's series, which exist from the start.
type ruleMeter struct {
	decisions map[outcome]prometheus.Counter
	duration  prometheus.Observer
}

func (m *metrics) forRule(rule guard.Rule) ruleMeter {
	meter := ruleMeter{map[outcome]prometheus.Counter{}, m.durations.WithLabelValues(string(rule))}
	for _, o := range []outcome{outcomeAllowed, outcomeDenied, outcomeWarned, outcomeError} {
		meter.decisions[o] = m.decisions.WithLabelValues(string(rule), string(o))
	}
	return meter
}

func (m ruleMeter) observe(o outcome, started time.Time) {
	m.decisions[o].Inc()
	m.duration.Observe(time.Since(started).Seconds())
}

func collectState(ch chan<- prometheus.Metric, cluster *state.State) {
	gauge := func(name, help string, value int64, labels prometheus.Labels) {
		ch <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, float64(value))
	}
	now := time.Now()

	locks := map[guard.Scope]int64{guard.ScopeAll: 0, guard.ScopeImages: 0}
	var expiries []time.Time
	for _, lock := range cluster.Locks() {
		if !lock.Active(now) {
			continue
		}
		locks[lock.Scope]++
		if !lock.Expires.IsZero() {
			expiries = append(expiries, lock.Expires)
		}
	}
	for scope, count := range locks {
		gauge("fluxguard_locks", "Locks in force on tracked kinds.", count, prometheus.Labels{"scope": string(scope)})
	}
	if len(expiries) > 0 {
		gauge("fluxguard_lock_next_expiry_timestamp_seconds", "When the next lock expires.", slices.MinFunc(expiries, time.Time.Compare).Unix(), nil)
	}

	freezes := map[string]int64{v1alpha1.FreezeActive: 0, v1alpha1.FreezeScheduled: 0}
	for _, freeze := range cluster.Freezes() {
		if freeze.Contains(now) {
			freezes[v1alpha1.FreezeActive]++
		} else {
			freezes[v1alpha1.FreezeScheduled]++
		}
	}
	for phase, count := range freezes {
		gauge("fluxguard_freezes", "Valid Freezes, by whether a window is open.", count, prometheus.Labels{"state": phase})
	}
	gauge("fluxguard_frozen_namespaces", "Namespaces in which Flux is held for a Freeze.", int64(len(cluster.FrozenNamespaces())), nil)
	exemptions := slices.DeleteFunc(cluster.Exemptions(), func(e guard.Exemption) bool { return !e.Active(now) })
	gauge("fluxguard_exemptions", "Exemptions in force.", int64(len(exemptions)), nil)

	var entries, stalled int64
	for _, entry := range cluster.PoisonEntries() {
		if entry.Poison != nil && entry.Poison.Active(now) {
			entries++
		}
	}
	gauge("fluxguard_poison_entries", "PoisonImages in force.", entries, nil)

	managers, _ := cluster.Managers(context.Background(), guard.Cached) // the cache does not fail
	for _, m := range managers {
		if guard.WasRefused(m) && !m.Paused {
			stalled++
		}
	}
	gauge("fluxguard_stalled_managers", "Managers that cannot apply or prune because fluxguard refused them or was unreachable.", stalled, nil)
	collectLeftBehind(ch, cluster.Drops())
	waiting := cluster.Waiting()
	gauge("fluxguard_waiting_gates", "Gates at which a revision waits for approval.", int64(len(waiting)), nil)
	since := prometheus.NewDesc("fluxguard_gate_waiting_since_timestamp_seconds",
		"When the revision that waits at a gate was fetched.", []string{"kind", "object_namespace", "name"}, nil)
	for _, one := range waiting {
		gate := one.Gate.Object
		ch <- prometheus.MustNewConstMetric(since, prometheus.GaugeValue, float64(one.Since.Unix()), gate.Kind, gate.Namespace, gate.Name)
	}
}

// collectLeftBehind has a series for each kind and namespace, not for each object: previews can leave thousands behind.
func collectLeftBehind(ch chan<- prometheus.Metric, drops []flux.Drop) {
	type group struct{ kind, namespace string }
	counts := map[group]float64{{kind: "PersistentVolumeClaim"}: 0} // So the metric is there while nothing is left behind.
	for _, drop := range drops {
		if drop.IsLeftBehind {
			counts[group{drop.Object.Kind, drop.Object.Namespace}]++
		}
	}
	description := prometheus.NewDesc("fluxguard_left_behind_objects",
		"Data that a manager has dropped and fluxguard has kept. kubectl fluxguard status -A shows how to delete each.", []string{"kind", "object_namespace"}, nil)
	for group, count := range counts {
		ch <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, count, group.kind, group.namespace)
	}
}
