package alert

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics are those of one long run.
type Metrics struct {
	registry             *prometheus.Registry
	findings, stuckSince *gauges
	passes               *prometheus.CounterVec
	lastPass             prometheus.Gauge
	// isReady is true once a pass has given a result.
	isReady atomic.Bool
}

type series struct{ reason, kind, namespace, name string }

// NewMetrics returns metrics whose names start with fluxguard_CHECK_.
func NewMetrics(check string) *Metrics {
	options := func(name, help string) prometheus.Opts {
		return prometheus.Opts{Namespace: "fluxguard", Subsystem: check, Name: name, Help: help}
	}
	m := &Metrics{
		registry:   prometheus.NewRegistry(),
		findings:   newGauges(options("findings", "Current findings, by the object that they are about.")),
		stuckSince: newGauges(options("stuck_since_timestamp_seconds", "When a manager got stuck, by reason.")),
		passes:     prometheus.NewCounterVec(prometheus.CounterOpts(options("passes_total", "Passes, by result.")), []string{"result"}),
		lastPass:   prometheus.NewGauge(prometheus.GaugeOpts(options("last_success_timestamp_seconds", "When a pass last succeeded."))),
	}
	m.registry.MustRegister(m.findings, m.stuckSince, m.passes, m.lastPass,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Serve answers /metrics, /healthz and /readyz in the background until ctx ends.
func (m *Metrics) Serve(ctx context.Context, address string) (net.Addr, error) {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !m.isReady.Load() {
			http.Error(w, "no pass has finished", http.StatusServiceUnavailable)
		}
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
	return listener.Addr(), nil
}

// Passed counts a pass that ended with err.
func (m *Metrics) Passed(err error) {
	if err != nil {
		m.passes.WithLabelValues("error").Inc()
		return
	}
	m.passes.WithLabelValues("success").Inc()
	m.lastPass.SetToCurrentTime()
}

func (m *Metrics) set(findings, stuckSince map[series]float64) {
	m.findings.replace(findings)
	m.stuckSince.replace(stuckSince)
	m.isReady.Store(true)
}

// gauges are the series of one metric.
type gauges struct {
	*prometheus.GaugeVec
	present map[series]float64
}

func newGauges(options prometheus.Opts) *gauges {
	return &gauges{GaugeVec: prometheus.NewGaugeVec(prometheus.GaugeOpts(options), []string{"reason", "kind", "object_namespace", "name"})}
}

// replace sets some series, and deletes all others. It does not reset the metric, since a scrape in between would see nothing.
func (g *gauges) replace(values map[series]float64) {
	for s := range g.present {
		if _, stays := values[s]; !stays {
			g.DeleteLabelValues(s.reason, s.kind, s.namespace, s.name)
		}
	}
	for s, value := range values {
		g.WithLabelValues(s.reason, s.kind, s.namespace, s.name).Set(value)
	}
	g.present = values
}
