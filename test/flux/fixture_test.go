package flux_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/fluxcd/pkg/tar"
	"github.com/opencontainers/go-digest"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func namespaceNamed(name string) string {
	return "---\n{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}\n"
}

// deployment runs the image example.com/NS/NAME:TAG.
func deployment(name, tag string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, namespace: NS}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: main, image: "%[2]s"}]}
`, name, imageOf(name, tag))
}

func imageOf(name, tag string) string { return "example.com/NS/" + name + ":" + tag }

// pair is the Deployments api and web. Both Flux and Helm apply api first.
func pair(tag string) string { return deployment("api", tag) + deployment("web", tag) }

func configMap(namespace, name string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s}}\n", namespace, name)
}

// shop is a Namespace with something to lose.
const shop = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: NS-shop}}\n" + shopContents

const shopContents = `---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS-shop, name: settings}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {namespace: NS-shop, name: orders}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`

func shopObjects() []string {
	return []string{"ns/NS-shop", "cm/NS-shop/settings", "pvc/NS-shop/orders"}
}

// kustomization applies the directory of its own name, and ends inside spec. Its interval outlasts
// the suite, so whatever happens was asked for, by a commit or by fluxguard.
func kustomization(name, source string) string {
	return fmt.Sprintf(`---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %[1]s, namespace: NS}
spec:
  interval: 1h
  prune: true
  path: ./%[1]s
  sourceRef: {kind: ExternalArtifact, name: %[2]s}
`, name, source)
}

// helmRelease, named app, installs manifests through the chart of serveChart, and ends inside spec. A failed
// upgrade is remedied in the most destructive way that Flux has.
func helmRelease(manifests string) string {
	values, _ := json.Marshal(manifests) // a string always encodes
	return fmt.Sprintf(`---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: app, namespace: NS}
spec:
  interval: 1h
  chart: {spec: {chart: echo, sourceRef: {kind: HelmRepository, name: charts}}}
  values: {manifests: %s}
  uninstall: {disableWait: true}
  upgrade: {disableWait: true, remediation: {retries: 1, strategy: uninstall}}
  install:
    disableWait: true
`, values)
}

// tree has the manifests of each directory of a source.
type tree map[string]string

// commit publishes a revision of the ExternalArtifact source, and returns it.
func (s *scene) commit(source string, content tree) (revision string) {
	s.t.Helper()
	files := map[string]string{}
	for dir, manifests := range content {
		files[dir+"/all.yaml"] = s.expand(manifests)
	}
	archive := s.archive(files)
	sum := digest.FromBytes(archive)
	url := s.serve(func(string) []byte { return archive })
	s.apply(fmt.Sprintf("{apiVersion: source.toolkit.fluxcd.io/v1, kind: ExternalArtifact, metadata: {name: %s, namespace: NS}, spec: {}}", source))
	const now = "2026-01-01T00:00:00Z"
	status := fmt.Appendf(nil, `{"status": {
		"artifact": {"url": %q, "digest": %q, "revision": %[2]q, "path": "a.tgz", "lastUpdateTime": %q},
		"conditions": [{"type": "Ready", "status": "True", "reason": "Succeeded", "message": "", "observedGeneration": 1, "lastTransitionTime": %[3]q}]}}`,
		url, sum, now)
	must(s.t, s.Client.Status().Patch(s.t.Context(), s.stub("ea/"+source), mergePatch(status)))
	return sum.String()
}

// deploy commits the manifests of the Kustomization apps, and waits until they are applied.
func (s *scene) deploy(manifests string) {
	s.t.Helper()
	s.needs(kustomizeController)
	revision := s.commit("repo", tree{"apps": manifests})
	if s.get("ks/apps", uid) == absent {
		s.apply(kustomization("apps", "repo"))
	}
	s.await("ks/apps", ready+" {.status.lastAppliedRevision}", "True "+revision)
}

// serveChart makes the HelmRepository charts, whose one chart renders its value "manifests".
func (s *scene) serveChart() {
	s.t.Helper()
	s.needs(helmController, sourceController)
	chart := s.chart()
	s.serveRepository(func(path string) []byte {
		if strings.HasSuffix(path, ".tgz") {
			return chart
		}
		return index("1.0.0")
	})
}

func (s *scene) chart() []byte {
	return s.archive(map[string]string{
		"echo/Chart.yaml":         "{apiVersion: v2, name: echo, version: 1.0.0}",
		"echo/templates/all.yaml": "{{ .Values.manifests }}",
	})
}

func index(version string) []byte {
	return fmt.Appendf(nil, "apiVersion: v1\nentries: {echo: [{apiVersion: v2, name: echo, version: %s, urls: [echo.tgz]}]}", version)
}

func (s *scene) serveRepository(content func(path string) []byte) {
	s.t.Helper()
	s.apply(fmt.Sprintf("{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: charts, namespace: NS}, spec: {interval: 1h, url: %q}}",
		s.serve(content)))
	s.awaitReady("helmrepo/charts")
}

func (s *scene) serve(content func(path string) []byte) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(content(r.URL.Path)) }))
	s.t.Cleanup(server.Close)
	return server.URL
}

func (s *scene) archive(files map[string]string) []byte {
	s.t.Helper()
	dir := s.t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		must(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(s.t, os.WriteFile(path, []byte(content), 0o600))
	}
	var archive bytes.Buffer
	_, err := tar.Tar(dir, &archive)
	must(s.t, err)
	return archive.Bytes()
}

func mergePatch(patch []byte) client.Patch { return client.RawPatch(types.MergePatchType, patch) }
