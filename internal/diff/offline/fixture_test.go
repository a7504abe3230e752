package offline_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/fluxguard/fluxguard/internal/diff/offline"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/source/chartrepo"
	"github.com/fluxguard/fluxguard/test/must"
)

func TestMain(m *testing.M) {
	render.ServeIfWorker()
	m.Run()
}

func write(t *testing.T, archive string) string {
	t.Helper()
	dir := t.TempDir()
	must.Succeed(t, txtar.Write(txtar.Parse([]byte(archive)), dir))
	return dir
}

func newOptions(t *testing.T, cache string) offline.Options {
	renderer := render.NewRenderer()
	t.Cleanup(renderer.Close)
	return offline.Options{Renderer: renderer, Charts: chartrepo.New(cache), Namespace: "default", ReleaseName: "r"}
}

func sectionsOf(t *testing.T, options offline.Options, from, to string) []changeset.Section {
	t.Helper()
	sections, err := offline.CompareDirs(t.Context(), write(t, "-- .git --\n"+from), write(t, "-- .git --\n"+to), options)
	must.Succeed(t, err)
	return sections
}

// sectionsSinceBase commits one side, and compares that with the other side in the working tree.
func sectionsSinceBase(t *testing.T, options offline.Options, from, to string) []changeset.Section {
	t.Helper()
	committed, dir := write(t, from), write(t, to)
	git(t, dir, "init", "--template=", "--initial-branch=main")
	git(t, dir, "--work-tree", committed, "add", "--all")
	git(t, dir, "commit", "--allow-empty", "--message", "base")
	sections, err := offline.CompareWithBase(t.Context(), "HEAD", dir, options)
	must.Succeed(t, err)
	return sections
}

func git(t *testing.T, dir string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir, "-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	command.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	if out, err := command.CombinedOutput(); err != nil {
		t.Fatalf("git %s: %v: %s", args, err, out)
	}
}

func compare(t *testing.T, cache, from, to string) string {
	t.Helper()
	return describe(sectionsOf(t, newOptions(t, cache), from, to))
}

// describe returns each section's changed paths with their added lines, then its findings, notes and errors.
func describe(sections []changeset.Section) string {
	var out strings.Builder
	for _, section := range sections {
		fmt.Fprintf(&out, "\n[%s]", section.Title)
		for _, file := range section.Changed() {
			fmt.Fprintf(&out, "\n%s %s", file.Outcome(), file.Path)
			for line := range strings.Lines(file.After) {
				if file.Before != "" && !strings.Contains(file.Before, line) {
					out.WriteString(" | " + strings.TrimSpace(line))
				}
			}
		}
		for _, finding := range section.Findings {
			fmt.Fprintf(&out, "\n%s: %s: %s", finding.Kind, finding.Path, finding.Message)
		}
		for _, line := range append(section.Notes, section.Errors...) {
			out.WriteString("\n" + line)
		}
	}
	return out.String()
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:%s\n\nwant:%s", got, want)
	}
}

// change is a repository in which «A|B» is A before the change, and B after it.
type change struct {
	tree     string
	supplied string
	options  func(*offline.Options)
	// want has a pattern for each line of the description, but for the titles of sections that are the only one.
	want []string
}

func (c change) sides() (from, to string) {
	for _, piece := range strings.Split(c.tree, "«") {
		choice, rest, isChoice := strings.Cut(piece, "»")
		before, after, _ := strings.Cut(choice, "|")
		if !isChoice {
			before, after = piece, piece
		}
		from, to = from+before+rest, to+after+rest
	}
	return from, to
}

func play(t *testing.T, changes map[string]change) {
	shared := newOptions(t, t.TempDir())
	for name, c := range changes {
		t.Run(name, func(t *testing.T) {
			options := shared
			if c.supplied != "" {
				options.Flags.Supply = []string{filepath.Join(write(t, "-- supplied.yaml --\n"+c.supplied), "supplied.yaml")}
			}
			if c.options != nil {
				c.options(&options)
			}
			from, to := c.sides()
			// The base goes first. Otherwise the renderer would know its builds, and need none of its files.
			for _, sections := range [][]changeset.Section{sectionsSinceBase(t, options, from, to), sectionsOf(t, options, from, to)} {
				lines := strings.Split(strings.ReplaceAll(describe(sections), "\n  ", " "), "\n")[1:]
				if len(sections) == 1 {
					lines = lines[1:]
				}
				must.MatchExpressions(t, lines, c.want...)
			}
		})
	}
}

func object(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {%s}, %s}\n", apiVersion, kind, metadata, rest)
}

func kustomization(name, spec string) string {
	return kustomizationOf(name, "GitRepository, name: flux-system", spec)
}

func kustomizationOf(name, source, spec string) string {
	if !strings.Contains(spec, "prune") {
		spec = "prune: false, " + spec
	}
	return object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "name: "+name+", namespace: flux-system", "spec: {interval: 1h, sourceRef: {kind: "+source+"}, "+spec+"}")
}

// pruning is a Kustomization of the directory with its name.
func pruning(name, spec string) string {
	return kustomization(name, "path: ./"+name+", prune: true, "+spec)
}

func gitRepository(name, spec string) string {
	return object("source.toolkit.fluxcd.io/v1", "GitRepository", "name: "+name+", namespace: flux-system", "spec: {interval: 1h, "+spec+"}")
}

const ownURL = "url: 'https://git.example/acme/fleet'"

// cluster starts the file with which a directory syncs itself.
func cluster(dir string) string {
	return "-- " + dir + "/sync.yaml --\n" + gitRepository("flux-system", ownURL+", ref: {branch: main}") + kustomization("flux-system", "prune: true, path: ./"+dir)
}

// prod is a cluster with the Kustomization apps. Its file stays open.
func prod() string { return cluster("prod") + pruning("apps", "") }

func helmRelease(name, spec string) string {
	return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "name: "+name+", namespace: shop", "spec: {interval: 1h, "+spec+"}")
}

func localChart(name string) string {
	return "chart: {spec: {chart: charts/" + name + ", reconcileStrategy: Revision, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}"
}

func chart(name, template string) string {
	return "-- charts/" + name + "/Chart.yaml --\n{apiVersion: v2, name: " + name + ", version: 1.0.0}\n-- charts/" + name + "/templates/all.yaml --\n" + template
}

func configMap(name, data string) string {
	return object("v1", "ConfigMap", "name: "+name+", namespace: shop", "data: {"+data+"}")
}

func namespace(metadata string) string { return object("v1", "Namespace", "name: shop, "+metadata, "") }

func claim(metadata, spec string) string {
	if !strings.Contains(spec, "resources") {
		spec = "resources: {requests: {storage: 1Gi}}, " + spec
	}
	if !strings.Contains(spec, "accessModes") {
		spec = "accessModes: [ReadWriteOnce], " + spec
	}
	return object("v1", "PersistentVolumeClaim", "name: orders, namespace: shop, "+metadata, "spec: {"+spec+"}")
}

func deployment(metadata, tag string) string {
	return object("apps/v1", "Deployment", "name: web, namespace: shop, "+metadata,
		"spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'ghcr.io/acme/web:"+cmp.Or(tag, "1")+"'}]}}}")
}

func definition(versions string) string {
	return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: probes.example.com",
		"spec: {group: example.com, scope: Namespaced, names: {kind: Probe, plural: probes}, versions: ["+
			strings.ReplaceAll(strings.Replace(cmp.Or(versions, "{name: v1, served: true}"), "{", "{storage: true, ", 1), "name:", "schema: {openAPIV3Schema: {type: object}}, name:")+"]}")
}
