// Package drift_test runs drift and diff against a real API server.
package drift_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fluxcd/pkg/tar"
	"github.com/opencontainers/go-digest"
	"github.com/rogpeppe/go-internal/txtar"
	"k8s.io/client-go/rest"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/desired/live"
	"github.com/fluxguard/fluxguard/internal/diff/drift"
	"github.com/fluxguard/fluxguard/internal/diff/watch/trigger"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// cluster is a sandbox with a stand-in for kustomize-controller.
type cluster struct {
	*sandbox.Sandbox
	flux *fluxsim.Controller
}

func newCluster(t testing.TB, options sandbox.Options) cluster {
	t.Helper()
	options.NoControllerManager = true
	s := sandbox.New(t, options)
	flux, err := fluxsim.New(s.Config)
	must.Succeed(t, err)
	return cluster{s, flux}
}

// tenant is one test's namespace. NS in its inputs stands for the name.
type tenant struct {
	cluster
	t    testing.TB
	name string
}

func (c cluster) tenant(t testing.TB, name string) tenant {
	t.Helper()
	must.Succeed(t, c.Apply(t.Context(), "{apiVersion: v1, kind: Namespace, metadata: {name: "+name+"}}"))
	return tenant{c, t, name}
}

func (n tenant) expand(text string) string {
	return regexp.MustCompile(`\bNS\b`).ReplaceAllString(text, n.name)
}

func (n tenant) apply(manifests string) {
	n.t.Helper()
	must.Succeed(n.t, n.Apply(n.t.Context(), n.expand(manifests)))
}

// run takes a command line without quoting, and further arguments as they are.
func (n tenant) run(line string, rest ...string) string {
	n.t.Helper()
	args := append(strings.Fields(n.expand(line)), rest...)
	out, err := n.Run(n.t, "", args[0], append(args[1:], "--namespace="+n.name)...)
	if err != nil {
		n.t.Fatalf("%s: %v\n%s", line, err, out)
	}
	return out
}

// files writes a txtar archive to a new directory.
func (n tenant) files(archive string) string {
	n.t.Helper()
	dir := n.t.TempDir()
	must.Succeed(n.t, txtar.Write(txtar.Parse([]byte(n.expand(archive))), dir))
	return dir
}

// publish serves a directory as the artifact of a source.
func (n tenant) publish(source, dir, revision string) {
	n.t.Helper()
	var archive bytes.Buffer
	_, err := tar.Tar(dir, &archive)
	must.Succeed(n.t, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive.Bytes()) }))
	n.t.Cleanup(server.Close)
	n.setStatus(source, fmt.Sprintf(`{"artifact":{"url":%q,"digest":%q,"revision":%q,"path":"a.tgz","lastUpdateTime":"2026-01-01T00:00:00Z"}}`,
		server.URL, digest.FromBytes(archive.Bytes()), revision))
}

func (n tenant) setStatus(target, status string) {
	n.t.Helper()
	n.run("kubectl patch --subresource=status --type=merge "+target, "-p", n.expand(`{"status":`+status+`}`))
}

const gitRepository = `
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: repo, namespace: NS}
spec: {interval: 1m, url: "https://example.com/repo"}
`

// deploy does what Flux would for a Kustomization named app on a new
// repository. spec holds further lines of its spec.
func (n tenant) deploy(archive, spec string) (dir string) {
	n.t.Helper()
	dir = n.files(archive)
	n.apply(gitRepository + "---\n" + fluxsim.Kustomization(n.name, "app", "repo") + spec)
	n.publish("gitrepo/repo", dir, "v1")
	n.reconcile("app", dir, "v1")
	return dir
}

// reconcile applies what `flux build` makes of a directory, so every test holds
// our rendering to Flux's.
func (n tenant) reconcile(name, dir, revision string) {
	n.t.Helper()
	n.reconcileTo(name, n.run("flux build kustomization "+name+" --path "+dir), revision)
}

func (n tenant) reconcileTo(name, manifests, revision string) {
	n.t.Helper()
	must.Succeed(n.t, n.flux.Reconcile(n.t.Context(), n.name, name, n.expand(manifests)))
	n.setStatus("ks/"+name, `{"lastAppliedRevision":"`+revision+`"}`)
}

// app selects the Kustomization that deploy makes.
func (n tenant) app() desired.Selection {
	kind, _ := flux.FindManagerKind(flux.Kustomization)
	return desired.Selection{Targets: []objmeta.ID{{Group: kind.Group, Kind: kind.Kind, Namespace: n.name, Name: "app"}}}
}

// checker is a drift.Checker whose requests, beyond discovery, are counted.
type checker struct {
	*drift.Checker
	requests *atomic.Int64
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (n tenant) checker() checker {
	n.t.Helper()
	return n.watchingChecker(drift.Options{}, nil)
}

func (n tenant) watchingChecker(options drift.Options, watch live.WatchFunc) checker {
	n.t.Helper()
	requests := &atomic.Int64{}
	config := rest.CopyConfig(n.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			requests.Add(1)
			return next.RoundTrip(r)
		})
	})
	cluster, err := live.Connect(config, n.Client.RESTMapper(), watch)
	must.Succeed(n.t, err)
	return checker{drift.NewChecker(cluster, options), requests}
}

func (c checker) check(t testing.TB, selection desired.Selection) []drift.Report {
	t.Helper()
	reports, err := c.Check(t.Context(), selection, trigger.Scope{All: true})
	must.Succeed(t, err)
	return reports
}

func readFile(t testing.TB, parts ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(parts...))
	must.Succeed(t, err)
	return string(data)
}
