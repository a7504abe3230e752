package sandbox

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"syscall"
)

// Replica is one process of the webhook. Its addresses and its log survive a restart.
type Replica struct {
	Address        string
	HealthAddress  string
	MetricsAddress string
	// Args are used at the next Start; a test may change them.
	Args []string

	sandbox *Sandbox
	name    string
	process atomic.Pointer[process]
	// ready stands for the Pod being among the Service's endpoints.
	ready atomic.Bool
}

// Start runs a replica that was stopped or killed, and returns once it reports ready.
func (r *Replica) Start(ctx context.Context) error {
	p, err := r.sandbox.spawn("webhook", r.name, slices.Concat(r.Args, []string{
		"--webhook-address=" + r.Address,
		"--health-address=" + r.HealthAddress,
		"--metrics-address=" + r.MetricsAddress,
	})...)
	if err != nil {
		return err
	}
	r.process.Store(p)
	err = r.sandbox.awaitProcess(ctx, p, func(ctx context.Context) error {
		return probe(ctx, "http://"+r.HealthAddress+"/readyz")
	})
	r.ready.Store(err == nil)
	return err
}

// Stop ends the replica as a rollout would, with SIGTERM, and fails unless it exits cleanly.
// That takes as long as its --shutdown-delay.
func (r *Replica) Stop() error {
	r.ready.Store(false)
	p := r.process.Load()
	if err := p.end(syscall.SIGTERM); err != nil {
		return err
	}
	if state := p.cmd.ProcessState; !state.Success() {
		return fmt.Errorf("%s ended with %s\n%s", r.name, state, tail(r.Log()))
	}
	return nil
}

// Kill ends the replica at once, as a crash would.
func (r *Replica) Kill() error {
	r.ready.Store(false)
	return r.process.Load().Close()
}

// PID returns the id of the replica's latest process.
func (r *Replica) PID() int {
	return r.process.Load().cmd.Process.Pid
}

// Log returns all that the replica has written.
func (r *Replica) Log() string {
	return r.sandbox.log(r.name)
}

// Metrics returns the replica's metrics in Prometheus' text format.
func (r *Replica) Metrics(ctx context.Context) (string, error) {
	return fetch(ctx, "http://"+r.MetricsAddress+"/metrics")
}

func probe(ctx context.Context, url string) error {
	_, err := fetch(ctx, url)
	return err
}

func fetch(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}
