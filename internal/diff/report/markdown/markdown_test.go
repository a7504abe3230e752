package markdown_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/report/markdown"
	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
	"github.com/fluxguard/fluxguard/test/must"
)

func TestMarkdownFitsInAComment(t *testing.T) {
	section := changeset.Section{Findings: []changeset.Finding{{Kind: changeset.Refused, Path: "99.yaml", Message: "it is locked"}}}
	for i := range 100 {
		section.Files = append(section.Files, changeset.File{Path: fmt.Sprint(i, ".yaml"), After: strings.Repeat("key: value\n", 100), HasContentChange: true})
		section.Files[i].After += fmt.Sprintln("name:", i)
	}

	comment := markdown.Comment([]changeset.Section{section})
	omitted := fmt.Sprintf("_%d more did not fit", 100-strings.Count(comment, "```diff\n"))
	if len(comment) > markdown.MaxComment || !strings.Contains(comment, "it is locked") || !strings.Contains(comment, omitted) {
		t.Errorf("%d bytes, want at most %d with the refusal and %q:\n%s", len(comment), markdown.MaxComment, omitted, comment)
	}
}

// changed returns the file of a manifest in which VERSION goes from 1.0.0 to 1.1.0.
func changed(t *testing.T, path, manifest string) changeset.File {
	version := func(version string) *unstructured.Unstructured {
		object := &unstructured.Unstructured{}
		must.Succeed(t, yaml.Unmarshal([]byte(strings.ReplaceAll(manifest, "VERSION", version)), object))
		return object
	}
	file := changeset.File{Path: path}
	must.Succeed(t, file.Append(version("1.0.0"), version("1.1.0"), &redact.Values{}))
	return file
}

func TestOrderOfAComment(t *testing.T) {
	section := func(title string) changeset.Section {
		s := changeset.Section{Title: title, Notes: []string{"a note"}, Files: []changeset.File{
			changed(t, "_cluster/CustomResourceDefinition/a.yaml", `{apiVersion: v1, kind: CustomResourceDefinition, metadata: {name: a}, spec: {image: VERSION}}`),
			changed(t, "a/ConfigMap/web.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {a: VERSION}}`),
			changed(t, "a/Pod/web.yaml", `{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: "web:VERSION"}]}}`),
			changed(t, "a/Service/web.yaml", `{apiVersion: v1, kind: Service, metadata: {name: web, labels: {helm.sh/chart: web-VERSION}}}`),
		}}
		for _, name := range []string{"x", "y", "z"} {
			s.Findings = append(s.Findings, changeset.Finding{Kind: changeset.DataLoss, Path: "_cluster/Namespace/" + name + ".yaml", Message: "Namespace/" + name + " @everyone [a](b) `c`"})
		}
		return s
	}
	comment := markdown.Comment([]changeset.Section{section("prod"), section("test"), {Title: "spare"}})
	var lines []string
	for line := range strings.Lines(comment) {
		if strings.ContainsAny(line[:1], "*|#_<@I") || strings.HasPrefix(line, "`a/") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	const end = `^</details>$`
	must.MatchExpressions(t, lines,
		"^### `prod`, `test`: 4 changed, 3 data-loss$",
		"^\\*\\*Data loss:\\*\\* `_cluster/Namespace/x.yaml`: `` Namespace/x @everyone \\[a\\]\\(b\\) `c` `` in `prod`, `test`$", `>The same for 2 more<`, end,
		"`Fluxguard-Accept: data-loss Namespace/x`$",
		`^\| Object.*`, `^\|---.*`, "^\\| `Pod/web` in `prod`, `test` .*1.0.0.*1.1.0.*",
		"^`a/Pod/web.yaml` changed in `prod`, `test`$", `^@@ .* @@ spec.containers\[app\]$`, "^`a/ConfigMap/web.yaml`", `^@@ .* @@ data$`,
		`>Diffs of 1 CRD<`, `^@@ .* @@ spec$`, end, "^_Not printed: 1 object", `>1 note<`, end, `>What was compared<`, end)
}
