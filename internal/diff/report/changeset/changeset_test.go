package changeset_test

import (
	"io/fs"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/must"
)

func FuzzPathOf(f *testing.F) {
	f.Add("shop", "ConfigMap", "web")
	f.Add("", "ClusterRole", "system:view")
	f.Add("..", ".", `../..\etc`)
	f.Fuzz(func(t *testing.T, namespace, kind, name string) {
		if kind == "" {
			return // No object lacks one.
		}
		path := changeset.PathOf(objmeta.ID{Namespace: namespace, Kind: kind, Name: name})
		if !fs.ValidPath(path) || strings.Count(path, "/") != 2 || strings.ContainsAny(path, "\\\n\x1b") {
			t.Errorf("%q is not NAMESPACE/KIND/NAME.yaml", path)
		}
	})
}

// The printed YAML has the text exactly, and has each of its lines on a line of its own.
func TestTextIsPrintedByLine(t *testing.T) {
	pieces := []string{"a", " ", "  ", "\n", "\n", "\n", "\t", "\r", "🔥", "é", `"`, `\`, `\n`, "#", ": ", "- ", "\x1b", "\u2028", "\u0085", "\u00a0", "\ufeff", "---"}
	random := rand.New(rand.NewPCG(1, 0)) //nolint:gosec // It must be repeatable.
	for range 5000 {
		var text string
		for range random.IntN(10) {
			text += pieces[random.IntN(len(pieces))]
		}
		text += "\nlast"
		fields := func() map[string]any {
			return map[string]any{"data": map[string]any{"file": text}, "list": []any{text}}
		}
		var file changeset.File
		must.Succeed(t, file.Append(nil, &unstructured.Unstructured{Object: fields()}, &redact.Values{}))
		var read map[string]any
		if err := yaml.Unmarshal([]byte(file.After), &read); err != nil || !reflect.DeepEqual(read, fields()) {
			t.Fatalf("%q reads back as %q (%v):\n%s", text, read, err, file.After)
		}
		if !regexp.MustCompile(`(?m)^ +last"?$`).MatchString(file.After) {
			t.Fatalf("%q is not printed by line:\n%s", text, file.After)
		}
	}
}
