package flux_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"

	"github.com/fluxcd/pkg/tar"
	"github.com/opencontainers/go-digest"

	"github.com/fluxguard/fluxguard/test/must"
)

// tree has the manifests of each directory of a source, or the content of a file where the key has an extension.
type tree map[string]string

func (s *scene) filesOf(content tree) map[string]string {
	files := map[string]string{}
	for name, manifests := range content {
		if path.Ext(name) == "" {
			name += "/all.yaml"
		}
		files[name] = s.expand(manifests)
	}
	return files
}

// push publishes a revision of an OCIRepository, and returns it. Flux does not learn of it.
func (s *scene) push(source string, content tree) (revision string) {
	s.t.Helper()
	return s.pushArtifact(source, "latest", "application/vnd.cncf.flux.config.v1+json", "application/vnd.cncf.flux.content.v1.tar+gzip", s.archive(s.filesOf(content)))
}

func (s *scene) pushArtifact(name, tag, configType, layerType string, layer []byte) (revision string) {
	s.t.Helper()
	const manifestType = "application/vnd.oci.image.manifest.v1+json"
	repository, config := "/v2/NS/"+name, []byte("{}")
	manifest := fmt.Appendf(nil, `{"schemaVersion": 2, "mediaType": %q,
		"config": {"mediaType": %q, "digest": %q, "size": %d},
		"layers": [{"mediaType": %q, "digest": %q, "size": %d}]}`,
		manifestType, configType, digest.FromBytes(config), len(config), layerType, digest.FromBytes(layer), len(layer))
	for _, blob := range [][]byte{config, layer} {
		s.put(repository+"/blobs/"+digest.FromBytes(blob).String(), "application/octet-stream", blob)
	}
	sum := digest.FromBytes(manifest).String()
	s.put(repository+"/manifests/"+sum, manifestType, manifest)
	s.put(repository+"/manifests/"+tag, manifestType, manifest)
	return tag + "@" + sum
}

// commit pushes a revision, and has source-controller fetch it.
func (s *scene) commit(source string, content tree) (revision string) {
	s.t.Helper()
	revision = s.push(source, content)
	s.apply(fmt.Sprintf(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository,
  metadata: {name: %[1]s, namespace: NS, annotations: {reconcile.fluxcd.io/requestedAt: %[3]q}},
  spec: {interval: 1h, insecure: true, url: "oci://%[2]s/NS/%[1]s", ref: {tag: latest}}}`, source, s.files.host, revision))
	s.await("oci/"+source, "{.status.artifact.revision}", revision)
	return revision
}

// deploy commits the manifests of the Kustomization apps, and waits until they are applied.
func (s *scene) deploy(manifests string) {
	s.t.Helper()
	s.deployTree(tree{"apps": manifests})
}

func (s *scene) deployTree(content tree) {
	s.t.Helper()
	s.needs(kustomizeController)
	revision := s.commit("repo", content)
	if s.get("ks/apps", uid) == absent {
		s.apply(kustomization("apps", "repo"))
	}
	s.await("ks/apps", applied, "True "+revision)
}

// serveChart makes the HelmRepository charts, whose one chart renders its value "manifests".
func (s *scene) serveChart() {
	s.t.Helper()
	s.needs(helmController)
	s.put("/NS/echo.tgz", "application/gzip", s.chart())
	s.putIndex("1.0.0")
	s.apply(fmt.Sprintf(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: charts, namespace: NS},
  spec: {interval: 1h, url: "http://%s/NS"}}`, s.files.host))
	s.awaitReady("helmrepo/charts")
}

func (s *scene) chart() []byte {
	return s.archive(map[string]string{
		"echo/Chart.yaml":         "{apiVersion: v2, name: echo, version: 1.0.0}",
		"echo/templates/all.yaml": "{{ .Values.manifests }}",
	})
}

func (s *scene) putIndex(version string) {
	s.t.Helper()
	s.put("/NS/index.yaml", "text/yaml", fmt.Appendf(nil, "apiVersion: v1\nentries: {echo: [{apiVersion: v2, name: echo, version: %s, urls: [echo.tgz]}]}", version))
}

func (s *scene) put(path, contentType string, content []byte) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPut, s.files.putURL+s.expand(path), bytes.NewReader(content))
	must.Succeed(s.t, err)
	request.Header.Set("Content-Type", contentType)
	response, err := http.DefaultClient.Do(request)
	must.Succeed(s.t, err)
	must.Succeed(s.t, response.Body.Close())
	if response.StatusCode != http.StatusOK {
		s.t.Fatalf("PUT %s: %s", path, response.Status)
	}
}

// write puts files into a new directory.
func (s *scene) write(files map[string]string) (dir string) {
	s.t.Helper()
	dir = s.t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		must.Succeed(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
		must.Succeed(s.t, os.WriteFile(path, []byte(content), 0o600))
	}
	return dir
}

func (s *scene) archive(files map[string]string) []byte {
	s.t.Helper()
	var archive bytes.Buffer
	_, err := tar.Tar(s.write(files), &archive)
	must.Succeed(s.t, err)
	return archive.Bytes()
}
