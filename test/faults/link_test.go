package faults_test

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

type linkState int32

const (
	connected linkState = iota
	// lagging keeps watches open and silent, and answers everything else.
	lagging
	// cut drops every connection.
	cut
)

// link is a proxy between one replica and the API server.
type link struct {
	kubeconfig string
	server     *httptest.Server
	state      atomic.Int32
}

func newLink(t *testing.T, s *sandbox.Sandbox) *link {
	t.Helper()
	upstream, err := url.Parse(s.Config.Host)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(s.Config))
	must(t, err)
	proxy.ErrorLog = log.New(io.Discard, "", 0)

	l := &link{kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	l.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if l.is(cut) {
			panic(http.ErrAbortHandler)
		}
		if r.URL.Query().Has("watch") {
			w = watchWriter{w, l}
		}
		proxy.ServeHTTP(w, r)
	}))
	l.server.EnableHTTP2, l.server.Config.ErrorLog = true, proxy.ErrorLog
	l.server.StartTLS()
	t.Cleanup(func() { l.set(cut); l.server.Close() })

	direct, err := s.ServiceAccountKubeconfig(t.Context(), match.Namespace, match.Name)
	must(t, err)
	config, err := clientcmd.LoadFromFile(direct)
	must(t, err)
	for _, cluster := range config.Clusters {
		cluster.Server = l.server.URL
		cluster.CertificateAuthorityData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: l.server.Certificate().Raw})
	}
	must(t, clientcmd.WriteToFile(*config, l.kubeconfig))
	return l
}

func (l *link) is(state linkState) bool { return linkState(l.state.Load()) == state }

// set changes the link. What a lagging watch has lost is lost, so cut it before connecting it again.
func (l *link) set(state linkState) {
	if l.state.Store(int32(state)); state == cut {
		l.server.CloseClientConnections()
	}
}

type watchWriter struct {
	http.ResponseWriter
	link *link
}

func (w watchWriter) Write(events []byte) (int, error) {
	if !w.link.is(connected) {
		return len(events), nil
	}
	return w.ResponseWriter.Write(events)
}

// Unwrap lets the proxy flush.
func (w watchWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
