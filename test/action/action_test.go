// Package action_test runs the GitHub Action's scripts against a stand-in for GitHub.
package action_test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

func project() string { return must.Value(filepath.Abs("../..")) }

func write(t *testing.T, path, content string) {
	t.Helper()
	must.Succeed(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must.Succeed(t, os.WriteFile(path, []byte(content), 0o600))
}

func read(path string) string { return string(must.Value(os.ReadFile(path))) }

func run(t *testing.T, dir string, env []string, program string, args ...string) (output string, code int) {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func succeed(t *testing.T, dir string, env []string, program string, args ...string) {
	t.Helper()
	if out, code := run(t, dir, env, program, args...); code != 0 {
		t.Fatalf("%s %v: exit code %d\n%s", program, args, code, out)
	}
}

func pathWithTools(t *testing.T) string {
	sandbox.Program(t, "jq")
	return "PATH=" + filepath.Dir(sandbox.Program(t, "kubectl-fluxguard")) + string(os.PathListSeparator) + os.Getenv("PATH")
}

// environmentOf returns what the runner gives the action's last step, for some inputs.
func environmentOf(t *testing.T, inputs map[string]string) (env []string) {
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct{ Env map[string]string }
		}
	}
	must.Succeed(t, yaml.Unmarshal([]byte(read(filepath.Join(project(), "action.yml"))), &action))
	for variable, expression := range action.Runs.Steps[len(action.Runs.Steps)-1].Env {
		name := strings.TrimSuffix(strings.TrimPrefix(expression, "${{ inputs."), " }}")
		input, isDeclared := action.Inputs[name]
		if !isDeclared {
			t.Errorf("%s is no input", expression)
		}
		value, isGiven := inputs[name]
		if !isGiven {
			value = strings.ReplaceAll(input.Default, "${{ github.base_ref }}", "main")
		}
		env = append(env, variable+"="+value)
	}
	return env
}

func TestReport(t *testing.T) {
	const (
		claim    = "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: orders}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n"
		settings = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: \"::error::$(false) \\\"x\\\"\"}}\n"
	)
	github, repository, scratch := newGitHub(t), t.TempDir(), t.TempDir()
	write(t, filepath.Join(repository, "all.yaml"), claim)
	succeed(t, repository, nil, "sh", "-c", "git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm t && git update-ref refs/remotes/origin/main HEAD")
	head, _ := run(t, repository, nil, "git", "rev-parse", "HEAD")
	pullRequest := `{"pull_request": {"number": 7, "head": {"sha": "HEAD"}}}`
	// The action's own comment will be on the second page, after one that only looks like it.
	for id := range 100 {
		github.comments = append(github.comments, comment{id, "<!-- fluxguard: fluxguard diff -->", user{"mallory", "User"}})
	}

	for _, step := range []struct {
		name, manifests string
		inputs          map[string]string
		code            int
		// summary is in the job's summary, and comment in the one comment. state is empty if no status is set.
		summary, comment, state string
	}{
		{"no change gets no comment", claim, map[string]string{"token": "write"}, 0, "no changes", "", "success"},
		{"a change", claim + settings, map[string]string{"token": "write"}, 0, "1 created", `::error::$(false) "x"`, "success"},
		{"a finding", settings, map[string]string{"token": "write"}, 1, "**Data loss:**", "**Data loss:**", "failure"},
		{"that is allowed", settings, map[string]string{"token": "write", "fail-on": "refused"}, 0, "**Data loss:**", "**Data loss:**", "success"},
		{"an error", claim, map[string]string{"token": "write", "supply": "\nabsent.yaml\n"}, 2, "absent.yaml", "absent.yaml", "error"},
		{"a change that is taken back", claim, map[string]string{"token": "write", "path": "."}, 0, "no changes", "no changes", "success"},
		{"a fork", settings, map[string]string{"token": "read"}, 1, "**Data loss:**", "no changes", ""},
		{"a merge queue", settings, map[string]string{"token": "write", "base": "origin/"}, 1, "**Data loss:**", "no changes", "failure"},
		{"a checkout of the base", claim, map[string]string{"token": "write"}, 2, "does not have the pull request's head", "pull request's head", "error"},
	} {
		event := cmp.Or(map[string]string{
			"a merge queue":          `{"merge_group": {"head_sha": "HEAD", "base_sha": "HEAD"}}`,
			"a checkout of the base": strings.ReplaceAll(pullRequest, "HEAD", strings.Repeat("a", 40)),
		}[step.name], pullRequest)
		write(t, filepath.Join(scratch, "event.json"), strings.ReplaceAll(event, "HEAD", strings.TrimSpace(head)))
		write(t, filepath.Join(repository, "all.yaml"), step.manifests)
		write(t, filepath.Join(scratch, "summary"), "")
		github.statuses = nil
		out, code := run(t, repository, append(environmentOf(t, step.inputs), pathWithTools(t),
			"GITHUB_API_URL="+github.url, "GITHUB_SERVER_URL="+github.url, "GITHUB_REPOSITORY=acme/fleet", "GITHUB_RUN_ID=1",
			"GITHUB_EVENT_PATH="+filepath.Join(scratch, "event.json"), "GITHUB_STEP_SUMMARY="+filepath.Join(scratch, "summary"),
		), filepath.Join(project(), "action/report.sh"))

		if summary := read(filepath.Join(scratch, "summary")); code != step.code || !strings.Contains(summary, step.summary) {
			t.Errorf("%s: exit code %d, and the summary:\n%s\n%s", step.name, code, summary, out)
		}
		if own := github.comments[100:]; len(own) != min(1, len(step.comment)) || len(own) == 1 && !strings.Contains(own[0].Body, step.comment) {
			t.Errorf("%s: the comments are %v\n%s", step.name, own, out)
		}
		if step.state != "" != slices.Equal(github.statuses, []status{{step.state, "fluxguard"}}) || step.state == "" != strings.Contains(out, "::notice::") {
			t.Errorf("%s: the statuses are %v\n%s", step.name, github.statuses, out)
		}
	}
}

func TestInstall(t *testing.T) {
	served, scratch := t.TempDir(), t.TempDir()
	release, name := filepath.Join(served, "download/v1.2.3"), fmt.Sprintf("fluxguard_v1.2.3_%s_%s.tar.gz", runtime.GOOS, runtime.GOARCH)
	if !strings.Contains(read(filepath.Join(project(), "plugins/krew.yaml")), strings.ReplaceAll("/download/v1.2.3/"+name, "v1.2.3", "v0.0.0")) {
		t.Errorf("a release has no %s", name)
	}
	write(t, filepath.Join(release, "kubectl-fluxguard"), "the plugin")
	succeed(t, release, nil, "tar", "-czf", name, "kubectl-fluxguard")
	server := httptest.NewServer(http.FileServer(http.Dir(served)))
	defer server.Close()
	install := func(version, checked string) (string, int) {
		write(t, filepath.Join(release, "checksums.txt"), fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(checked)), name))
		return run(t, scratch, []string{"PATH=/usr/bin:/bin", "VERSION=" + version, "RELEASES=" + server.URL, "RUNNER_TEMP=" + scratch, "GITHUB_PATH=" + filepath.Join(scratch, "path")},
			filepath.Join(project(), "action/install.sh"))
	}

	if out, code := install("main", ""); code == 0 || !strings.Contains(out, "set the input version") {
		t.Errorf("a branch: exit code %d\n%s", code, out)
	}
	if out, code := install("v1.2.3", "another archive"); code == 0 {
		t.Errorf("a wrong checksum passed:\n%s", out)
	}
	if out, code := install("v1.2.3", read(filepath.Join(release, name))); code != 0 {
		t.Fatalf("exit code %d\n%s", code, out)
	}
	if got := read(filepath.Join(strings.TrimSpace(read(filepath.Join(scratch, "path"))), "kubectl-fluxguard")); got != "the plugin" {
		t.Errorf("installed %q", got)
	}
}

// actionlint reads an action's metadata only through a workflow that uses it, so it gets the one in the docs.
func TestLint(t *testing.T) {
	actionlint, path := sandbox.Program(t, "actionlint"), []string{pathWithTools(t)}
	workflow := regexp.MustCompile("(?s)```yaml\n(on: .pull_request.*?)```").FindStringSubmatch(read(filepath.Join(project(), "docs/how-to/check-a-pull-request.md")))[1]
	dir := t.TempDir()
	write(t, filepath.Join(dir, ".github/workflows/diff.yaml"), regexp.MustCompile(`fluxguard/fluxguard@\S+`).ReplaceAllString(workflow, "./"))
	write(t, filepath.Join(dir, "action.yml"), read(filepath.Join(project(), "action.yml")))
	succeed(t, dir, nil, "git", "init", "-q")
	succeed(t, dir, path, actionlint)
	succeed(t, project(), path, actionlint, must.Value(filepath.Glob(filepath.Join(project(), ".github/workflows/*.yaml")))...)
	succeed(t, project(), path, sandbox.Program(t, "shellcheck"), "action/install.sh", "action/report.sh")
}
