package flux_test

import (
	"fmt"
	"net"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/test/must"
)

// gitServer is `git http-backend` over the bare repositories in a directory.
type gitServer struct{ dir, url string }

// startGitServer returns nil without an address.
func startGitServer(t *testing.T, address string) *gitServer {
	if address == "" {
		return nil
	}
	dir := t.TempDir()
	server := httptest.NewUnstartedServer(&cgi.Handler{
		Path: must.Value(exec.LookPath("git")), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=flux"},
	})
	must.Succeed(t, server.Listener.Close())
	server.Listener = must.Value(new(net.ListenConfig).Listen(t.Context(), "tcp", net.JoinHostPort(address, "0")))
	server.Start()
	t.Cleanup(server.Close)
	return &gitServer{dir, server.URL}
}

// repository is the source repo of a scene, as a GitRepository or as an OCIRepository.
type repository struct {
	*scene
	kind string
}

// inBothKinds has a scenario played with each kind of source.
func inBothKinds(name string, play func(repository)) []scenario {
	return []scenario{
		{name + "-git", func(s *scene) { play(s.inGit()) }},
		{name + "-oci", func(s *scene) { play(s.inRegistry()) }},
	}
}

func (s *scene) inRegistry() repository {
	s.needs(kustomizeController)
	return repository{s, flux.OCIRepository}
}

func (s *scene) inGit() repository {
	if s.needs(kustomizeController); s.git == nil {
		s.t.Skip("needs HOST_ADDRESS, to serve Git")
	}
	r := repository{s, flux.GitRepository}
	r.runGit("init", "--bare", "--initial-branch=main")
	return r
}

func (r repository) runGit(args ...string) string {
	r.t.Helper()
	cmd := exec.CommandContext(r.t.Context(), "git", append([]string{"-c", "user.name=Person", "-c", "user.email=person@example.com"}, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_DIR="+filepath.Join(r.git.dir, r.namespace+".git"))
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// source returns the target of a source of the repository's kind.
func (r repository) source(name string) string {
	return strings.ToLower(strings.TrimSuffix(r.kind, "Repository")) + "/" + name
}

// ofKind has some manifests, which name an OCIRepository, name the repository's kind.
func (r repository) ofKind(manifests string) string {
	return strings.ReplaceAll(manifests, "{kind: OCIRepository", "{kind: "+r.kind)
}

// push publishes a revision, and returns it. Flux does not learn of it.
func (r repository) push(content tree) (revision string) {
	r.t.Helper()
	if r.kind == flux.OCIRepository {
		return r.scene.push("repo", content)
	}
	files := r.filesOf(content)
	for name, text := range files {
		files[name] = r.ofKind(text)
	}
	workTree := "--work-tree=" + r.write(files)
	r.runGit(workTree, "add", "--all")
	r.runGit(workTree, "commit", "--allow-empty", "--message=Change")
	return "main@sha1:" + r.runGit("rev-parse", "main")
}

// commit pushes a revision, and has source-controller fetch it.
func (r repository) commit(content tree) (revision string) {
	r.t.Helper()
	if r.kind == flux.OCIRepository {
		return r.scene.commit("repo", content)
	}
	revision = r.push(content)
	r.apply(fmt.Sprintf(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository,
  metadata: {name: repo, namespace: NS, annotations: {reconcile.fluxcd.io/requestedAt: %q}},
  spec: {interval: 1h, url: "%s/NS.git", ref: {branch: main}}}`, revision, r.git.url))
	r.await("git/repo", "{.status.artifact.revision}", revision)
	return revision
}

// deploy commits a revision, and waits until some Kustomizations have applied it. It creates the first of them if that is missing.
func (r repository) deploy(content tree, kustomizations ...string) (revision string) {
	r.t.Helper()
	revision = r.commit(content)
	if r.get("ks/"+kustomizations[0], uid) == absent {
		r.apply(r.ofKind(kustomization(kustomizations[0], "repo")))
	}
	r.awaitApplied(revision, kustomizations...)
	return revision
}

// awaitApplied goes by the hash, since a source that is held at a revision gives it another name.
func (r repository) awaitApplied(revision string, kustomizations ...string) {
	r.t.Helper()
	for _, name := range kustomizations {
		r.awaitPart("ks/"+name, "{.status.lastAppliedRevision} "+ready, flux.HashOf(revision)+" True")
	}
}
