package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/internal/version"
	"github.com/fluxguard/fluxguard/internal/webhook/controller"
	"github.com/fluxguard/fluxguard/internal/webhook/recorder"
	"github.com/fluxguard/fluxguard/internal/webhook/state"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

// rememberedEvents is how many recent Events are kept in memory, to count a repeat in place of writing a new Event.
// client-go's default of 4,096 would take several MiB after a mass lock, and never give them back.
const rememberedEvents = 256

// process is everything that runs, wired but not started.
type process struct {
	certificates *certwatcher.CertWatcher
	state        *state.State
	admitter     *admitter
	webhook      webhook.Server
	controller   *controller.Controller
	leases       coordinationclient.LeasesGetter
	broadcaster  record.EventBroadcaster
}

// assemble takes the context that ends the facts in flight.
func assemble(ctx context.Context, o *options, log *slog.Logger) (*process, error) {
	tables, err := config.Load(o.configFile)
	if err != nil {
		return nil, err
	}
	restConfig, err := connection(o.kubeconfig)
	if err != nil {
		return nil, err
	}
	p := &process{broadcaster: record.NewBroadcaster(record.WithCorrelatorOptions(record.CorrelatorOptions{LRUCacheSize: rememberedEvents}))}
	if p.certificates, err = certwatcher.New(filepath.Join(o.certDir, "tls.crt"), filepath.Join(o.certDir, "tls.key")); err != nil {
		return nil, fmt.Errorf("--cert-dir: %w", err)
	}
	core, err := coreclient.NewForConfig(restConfig)
	if err != nil {
		return nil, err
	}
	if p.leases, err = coordinationclient.NewForConfig(restConfig); err != nil {
		return nil, err
	}
	mapper := kube.NewLazyMapper(core.RESTClient())
	client, err := kube.New(restConfig, mapper)
	if err != nil {
		return nil, err
	}

	p.broadcaster.StartRecordingToSink(&coreclient.EventSinkImpl{Interface: core.Events("")})
	events := p.broadcaster.NewRecorder(runtime.NewScheme(), corev1.EventSource{Component: match.Name})
	p.state = state.New(client, mapper, tables, log)
	facts := recorder.New(ctx, client, tables.Tools, events, log, o.notifyAddress)
	p.controller = &controller.Controller{
		Client: client, State: p.state, Config: tables, Events: events, Recorder: facts, Log: log, EnforcesPoison: o.modes.Of(guard.RulePoison) == config.Enforce,
		Settings: config.Settings{Modes: o.modes, ProtectData: o.protectData},
	}
	p.admitter = &admitter{
		guard: &guard.Guard{
			Cluster: p.state, Tools: tables.Tools, Kinds: tables.ImageKinds, Now: time.Now, Scalers: o.scalers, Restorers: o.restorers,
			DefaultServiceAccount: o.defaultServiceAccount, OwnAllKinds: o.ownAllKinds, ExtraTracked: tables.Tracked,
			ProtectData: o.protectData, ClaimsLostWith: p.state.ClaimsLostWith, Drops: p.state.Drops, Freezes: p.state.Freezes, Exemptions: p.state.Exemptions,
		},
		state: p.state, client: client, reconciler: p.controller.Reconciler(), modes: o.modes, events: events, recorder: facts, log: log,
		metrics: newMetrics(p.state, p.certificates.GetCertificate),
	}
	p.admitter.metrics.registry.MustRegister(facts.Dropped)

	p.webhook = webhook.NewServer(webhook.Options{Host: o.webhookHost, Port: o.webhookPort, TLSOpts: []func(*tls.Config){func(c *tls.Config) {
		c.GetCertificate = p.certificates.GetCertificate
		c.MinVersion = tls.VersionTLS12
		c.NextProtos = []string{"http/1.1"} // Under HTTP/2, the unread bodies of waiting releases would block their whole connection.
	}}})
	return p, nil
}

// drainAfter closes each connection after its next answer, once signalled has ended. The API server
// keeps connections for reuse, and does not retry a review that it sends just as the server closes one.
func drainAfter(signalled context.Context, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if signalled.Err() != nil {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}

func connection(kubeconfig string) (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	restConfig, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("finding the cluster: %w", err)
	}
	// A client-side limit would queue a verdict behind the controller's writes.
	restConfig.QPS = -1
	restConfig.UserAgent = match.Name + "/" + version.String()
	restConfig.WarningHandler = rest.NoWarnings{}
	return restConfig, nil
}

// run serves until signalled ends, and then for the shutdown delay: the
// Service takes a moment to stop sending requests.
func run(signalled context.Context, o *options, log *slog.Logger) error {
	tuneRuntime(o.profiling)
	serving, stop := context.WithCancel(context.WithoutCancel(signalled))
	defer stop()
	p, err := assemble(serving, o, log)
	if err != nil {
		return err
	}
	defer p.broadcaster.Shutdown()
	for path, handler := range p.admitter.routes() {
		p.webhook.Register(path, drainAfter(signalled, handler))
	}

	group, serving := errgroup.WithContext(serving)
	// The Lease is given up at once, so that another replica takes over.
	leading, resign := context.WithCancel(serving)
	defer resign()
	context.AfterFunc(signalled, func() {
		log.Info("shutting down", "delay", o.shutdownDelay.String())
		resign()
		time.AfterFunc(o.shutdownDelay, stop)
	})

	group.Go(func() error { return serve(serving, o.healthAddress, p.health(signalled)) })
	group.Go(func() error { return serve(serving, o.metricsAddress, p.diagnostics(o.profiling)) })
	group.Go(func() error { return p.certificates.Start(serving) })
	group.Go(func() error { p.state.Run(serving); return nil })
	group.Go(func() error {
		synced := func(context.Context) (bool, error) { return p.state.Synced() == nil, nil }
		if wait.PollUntilContextCancel(leading, 10*time.Millisecond, true, synced) != nil {
			return nil //nolint:nilerr // told to stop before it could start
		}
		log.Info("caches synced", "version", version.String(), "modes", o.modes.String())
		group.Go(func() error { return p.controller.RunAsLeader(leading, p.leases) })
		return p.webhook.Start(serving)
	})
	return group.Wait()
}

func (p *process) health(signalled context.Context) http.Handler {
	mux := http.NewServeMux()
	mount := func(path string, checks map[string]healthz.Checker) {
		handler := http.StripPrefix(path, &healthz.Handler{Checks: checks})
		mux.Handle(path, handler)
		mux.Handle(path+"/", handler)
	}
	mount("/healthz", map[string]healthz.Checker{"ping": healthz.Ping})
	mount("/readyz", map[string]healthz.Checker{
		"caches":  func(*http.Request) error { return p.state.Synced() },
		"webhook": p.webhook.StartedChecker(),
		"running": func(*http.Request) error { return signalled.Err() },
	})
	return mux
}

func (p *process) diagnostics(profiling bool) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/metrics", promhttp.HandlerFor(p.admitter.metrics.registry, promhttp.HandlerOpts{}))
	if profiling {
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	}
	return mux
}

func serve(ctx context.Context, address string, handler http.Handler) error {
	server := &http.Server{Addr: address, Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
