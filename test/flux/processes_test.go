package flux_test

import (
	"io"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/fluxguard/fluxguard/test/filestore"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// processes is a sandbox, with Flux's controllers as plain processes on loopback.
type processes struct {
	box     *sandbox.Sandbox
	guests  map[controller]sandbox.Guest
	running map[controller]io.Closer
}

func (c *cluster) start(t *testing.T, dir string) {
	// This stands in for notification-controller's Service, whose address the webhook needs before there is a sandbox to reserve one in.
	events := &url.URL{Scheme: "http"}
	service := httptest.NewServer(httputil.NewSingleHostReverseProxy(events))
	t.Cleanup(service.Close)
	c.Sandbox = sandbox.New(t, sandbox.Options{NoInstall: true, Replicas: 2, WebhookArgs: []string{"--shutdown-delay=0", "--notify-address=" + service.URL}})
	events.Host = must.Value(c.ReserveAddress(t.Context()))
	crds, err := filepath.Glob(filepath.Join(dir, "crds", "*.yaml"))
	must.Succeed(t, err)
	for _, path := range crds {
		crd, err := os.ReadFile(path)
		must.Succeed(t, err)
		must.Succeed(t, c.Apply(t.Context(), string(crd)))
	}
	c.Kubectl(t, "create", "namespace", "flux-system")

	p := &processes{c.Sandbox, map[controller]sandbox.Guest{}, map[controller]io.Closer{}}
	for _, name := range append(controllers(), notificationController) {
		path := filepath.Join(dir, string(name))
		if _, err := os.Stat(path); err == nil {
			p.guests[name] = p.prepare(t, name, path, events.Host)
		}
	}
	p.restartFlux(t)
	files := httptest.NewServer(&filestore.Store{})
	t.Cleanup(files.Close)
	c.place, c.files = p, fileServer{files.URL, files.Listener.Addr().String()}
}

func (p *processes) prepare(t *testing.T, name controller, path, eventsAddress string) sandbox.Guest {
	p.box.Kubectl(t, "create", "serviceaccount", string(name), "--namespace=flux-system")
	kubeconfig, err := p.box.ServiceAccountKubeconfig(t.Context(), "flux-system", string(name))
	must.Succeed(t, err)
	health, err := p.box.ReserveAddress(t.Context())
	must.Succeed(t, err)
	guest := sandbox.Guest{
		Path:     path,
		Args:     []string{"--health-addr=" + health, "--metrics-addr=0", "--enable-leader-election=false", "--concurrent=8"},
		Env:      []string{"KUBECONFIG=" + kubeconfig, "RUNTIME_NAMESPACE=flux-system", "TMPDIR=" + p.box.Dir},
		ReadyURL: "http://" + health + "/readyz",
	}
	switch name {
	case kustomizeController:
		guest.Args = append(guest.Args, "--no-remote-bases")
	case helmController, imageAutomation:
	case imageReflector:
		guest.Args = append(guest.Args, "--storage-path="+filepath.Join(p.box.Dir, "tags"))
	case notificationController:
		guest.Args = append(guest.Args, "--events-addr="+eventsAddress, "--receiverAddr="+must.Value(p.box.ReserveAddress(t.Context())))
	case sourceController, sourceWatcher:
		address, err := p.box.ReserveAddress(t.Context())
		must.Succeed(t, err)
		storage := filepath.Join(p.box.Dir, string(name)+"-storage")
		must.Succeed(t, os.Mkdir(storage, 0o700))
		guest.Args = append(guest.Args, "--storage-addr="+address, "--storage-adv-addr="+address, "--storage-path="+storage)
	case fluxOperator:
		guest.Args = append(guest.Args, "--web-server-port=0", "--storage-path="+p.box.Dir)
		guest.Env = append(guest.Env, "GODEBUG=fips140=on", "WEB_SERVER_PORT=0", "MARKETPLACE_TYPE=")
	}
	return guest
}

func (p *processes) restartFlux(t *testing.T, flags ...string) {
	for name, guest := range p.guests {
		if running := p.running[name]; running != nil {
			must.Succeed(t, running.Close())
		}
		guest.Args = slices.Concat(guest.Args, applierFlags(name, flags))
		var err error
		p.running[name], err = p.box.StartGuest(t.Context(), guest)
		must.Succeed(t, err)
	}
}

func (p *processes) has(name controller) bool { return p.running[name] != nil }
func (p *processes) hasNodes() bool           { return false }
func (p *processes) leave(*testing.T)         {}

func (p *processes) runnable(_ *testing.T, image string) string { return image }

func (p *processes) log(_ *testing.T, program string) (log string) {
	if program != "webhook" {
		return p.box.GuestLog(program)
	}
	for _, replica := range p.box.Replicas {
		log += replica.Log()
	}
	return log
}

func (p *processes) install(t *testing.T, components ...string) {
	must.Succeed(t, p.box.Install(t.Context(), components...))
}

func (p *processes) stopWebhook(t *testing.T) {
	for _, replica := range p.box.Replicas {
		must.Succeed(t, replica.Kill())
	}
}
