package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"regexp"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// requests are those of a command, beyond discovery.
type requests struct{ all, dryRuns int }

// countRequests runs a command through a proxy on loopback.
func (c *cluster) countRequests(ctx context.Context, run command) (requests, error) {
	server, err := url.Parse(c.Config.Host)
	if err != nil {
		return requests{}, err
	}
	forward := httputil.NewSingleHostReverseProxy(server)
	if forward.Transport, err = rest.TransportFor(c.Config); err != nil {
		return requests{}, err
	}
	discovery := regexp.MustCompile(`^/(version|api(/v1)?|apis(/[^/]+){0,2})$`)
	var all, dryRuns atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !discovery.MatchString(r.URL.Path) {
			all.Add(1)
		}
		if r.URL.Query().Has("dryRun") {
			dryRuns.Add(1)
		}
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()

	const name = "proxy"
	kubeconfig := filepath.Join(c.Dir, "proxy.kubeconfig")
	err = clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: proxy.URL}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name}},
		CurrentContext: name,
	}, kubeconfig)
	if err != nil {
		return requests{}, err
	}
	run.line += " --kubeconfig " + kubeconfig
	_, err = c.run(ctx, run)
	return requests{int(all.Load()), int(dryRuns.Load())}, err
}
