package chartrepo

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/fluxguard/fluxguard/test/must"
)

func packaged(t *testing.T) []byte {
	file := must.Value(chartutil.Save(&chart.Chart{Metadata: &chart.Metadata{APIVersion: "v2", Name: "web", Version: "1.0.0"}}, t.TempDir()))
	return must.Value(os.ReadFile(file))
}

func TestFetchIsAsTolerantAsFlux(t *testing.T) {
	archive := packaged(t)
	const index = "apiVersion: v1\nentries: {web: [{apiVersion: v2, name: web, version: 1.0.0, digest: stale, urls: [web.tgz]}]}"
	for name, tc := range map[string]struct {
		// first answers the first request for the archive, and reports whether it has.
		first func(http.ResponseWriter, *http.Request) bool
		login Login
		want  string
	}{
		"429": {first: func(w http.ResponseWriter, _ *http.Request) bool {
			w.WriteHeader(http.StatusTooManyRequests)
			return true
		}},
		"503": {first: func(w http.ResponseWriter, _ *http.Request) bool {
			w.WriteHeader(http.StatusServiceUnavailable)
			return true
		}},
		"a dropped connection": {first: func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) }},
		"a short body":         {first: func(w http.ResponseWriter, _ *http.Request) bool { w.Header().Set("Content-Length", "9"); return true }},
		"Content-Encoding": {first: func(w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("Content-Encoding", "gzip")
			return false
		}},
		"401":         {first: needsPassword, want: "Log in with `helm repo add"},
		"a secretRef": {first: needsPassword, login: Login{Username: "a", Password: "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			var wasAsked atomic.Bool
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/index.yaml" {
					fmt.Fprint(w, index)
				} else if wasAsked.Swap(true) || !tc.first(w, r) {
					_, _ = w.Write(archive)
				}
			}))
			defer server.Close()
			_, err := New("").Fetch(t.Context(), Ref{Repository: server.URL, Name: "web", Version: "1.0.0", Login: tc.login})
			must.Error(t, err, tc.want)
		})
	}
}

func needsPassword(w http.ResponseWriter, r *http.Request) bool {
	_, password, _ := r.BasicAuth()
	if password != "b" {
		w.WriteHeader(http.StatusUnauthorized)
	}
	return password != "b"
}

func TestARegistryBehindAMirror(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	host := strings.TrimPrefix(server.URL, "http://")
	artifact := must.Value(mutate.AppendLayers(empty.Image, static.NewLayer(packaged(t), "application/vnd.cncf.flux.content.v1.tar+gzip")))
	must.Succeed(t, crane.Push(artifact, host+"/mirror/web:1.0.0"))
	client := New("")
	client.Mirrors = map[string]string{"oci://registry.example/acme": "oci://" + host + "/mirror"}

	_, err := client.Fetch(t.Context(), Ref{Repository: "oci://registry.example/acme/web", Version: "1.0.0", IsArtifact: true})
	must.Succeed(t, err)
	for tag, want := range map[string]bool{"1.0.0": true, "1.0.1": false} {
		if exists, err := client.HasImage(t.Context(), must.Value(reference.ParseNormalizedNamed("registry.example/acme/web:"+tag))); err != nil || exists != want {
			t.Errorf("%s exists: %t, %v", tag, exists, err)
		}
	}
}
