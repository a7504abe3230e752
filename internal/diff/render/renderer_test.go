package render

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/test/must"
)

func newRenderer(t *testing.T) *Renderer {
	renderer := NewRenderer()
	t.Cleanup(renderer.Close)
	return renderer
}

// aliasBomb is a few hundred bytes that expand to 9^9 values.
func aliasBomb() string {
	bomb := configB + "data:\n  l0: &l0 [a, a, a, a, a, a, a, a, a]\n"
	for level := 1; level < 9; level++ {
		bomb += fmt.Sprintf("  l%d: &l%[1]d [%s]\n", level, strings.Repeat(fmt.Sprintf("*l%d, ", level-1), 9))
	}
	return bomb
}

func TestAliasesWithoutEndNameTheirFile(t *testing.T) {
	renderer := newRenderer(t)
	const listed = "-- kustomization.yaml --\nnamespace: x\nresources: [sub/bad.yaml]\n"
	for content, want := range map[string]string{
		configB + "data: &d {a: *d}\n": "sub/bad.yaml: anchor 'd' value contains itself",
		aliasBomb():                    "sub/bad.yaml: document contains excessive aliasing",
	} {
		for _, kustomization := range []string{"", listed} {
			_, err := renderer.Directory(t.Context(), checkoutOf(t, kustomization+"-- sub/bad.yaml --\n"+content))
			if fmt.Sprint(err) != want {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	}
}

func renderTemplate(t *testing.T, renderer *Renderer, text string, values map[string]any) ([]*unstructured.Unstructured, error) {
	t.Helper()
	chart, err := loader.Load(checkoutOf(t, "-- Chart.yaml --\n{apiVersion: v2, name: web, version: 1.0.0}\n"+
		"-- templates/a.yaml --\n"+configA+"-- templates/b.yaml --\n"+text+"\n-- templates/c.yaml --\n").Dir)
	must.Succeed(t, err)
	output, err := renderer.Chart(t.Context(), chart, Release{Name: "web", Values: values})
	return output.Objects, err
}

func TestTemplatesWithoutEndNameTheirFile(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for the limits")
	}
	for name, tc := range map[string]struct{ template, want string }{
		"tpl":        {`{{ tpl .Values.self . }}`, "rendering "}, // any of the limits may come first
		"loop":       {`{{ range 1000000000000 }}{{ end }}`, "rendering takes longer than the limit of 3s of CPU time"},
		"allocation": {`{{ $a := repeat 2000000000 "x" }}{{ range 1000000000000 }}{{ end }}`, "rendering needs more than the limit of 512 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			renderer := newRenderer(t)
			renderer.TimeLimit = 3 * time.Second
			_, err := renderTemplate(t, renderer, tc.template, map[string]any{"self": "{{ tpl .Values.self . }}"})
			must.Error(t, err, "web/templates/b.yaml: "+tc.want)
		})
	}
}

func TestAValueKeepsItsTypeInAWorker(t *testing.T) {
	objects, err := renderTemplate(t, newRenderer(t), configB+`data: {a: "{{ .Values.whole }} {{ .Values.float }}"}`,
		map[string]any{"whole": int64(1000000), "float": 1e6})
	must.Succeed(t, err)
	if got := fmt.Sprint(objects[1].Object["data"]); got != "map[a:1000000 1e+06]" {
		t.Errorf("got %s", got)
	}
}

// Flux scans a directory for .yaml and .yml in lower case, and builds whatever a kustomization.yaml lists.
func TestUpperCaseExtension(t *testing.T) {
	const files = "-- a.yaml --\n" + configA + "-- b.YAML --\n" + configB
	if objects, err := directory(checkoutOf(t, files)); len(objects) != 1 {
		t.Errorf("scanned: %v, %v", objects, err)
	}
	const listed = "-- kustomization.yaml --\nresources: [a.yaml, b.YAML]\n" + files
	if objects, err := directory(checkoutOf(t, listed)); len(objects) != 2 {
		t.Errorf("listed: %v, %v", objects, err)
	}
	_, err := directory(checkoutOf(t, listed+"   oops: 1\n"))
	must.Error(t, err, "b.YAML: line 5: mapping values")
}

func TestABuildsOwnSchemaDoesNotReachTheNext(t *testing.T) {
	const tree = `-- gadget.yaml --
{apiVersion: example.com/v1, kind: Gadget, metadata: {name: a}, spec: {parts: [{name: a}]}}
-- schema.json --
{"definitions": {"gadget": {"x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Gadget"}], "properties": {"spec":
  {"properties": {"parts": {"type": "array", "items": {}, "x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"}}}}}}}
-- kustomization.yaml --
resources: [gadget.yaml]
patches: [{patch: "{apiVersion: example.com/v1, kind: Gadget, metadata: {name: a}, spec: {parts: [{name: b}]}}"}]
`
	for _, tc := range []struct {
		schema string
		parts  int
	}{{"", 1}, {"openapi: {path: schema.json}", 2}, {"", 1}} {
		objects, err := directory(checkoutOf(t, tree+tc.schema))
		must.Succeed(t, err)
		if parts, _, _ := unstructured.NestedSlice(objects[0].Object, "spec", "parts"); len(parts) != tc.parts {
			t.Errorf("with %q the parts are %v", tc.schema, parts)
		}
	}
}

func TestACopyInATemplateIsItsOwn(t *testing.T) {
	const changesCopy = `{{ $copy := deepCopy . }}{{ $_ := set (first $copy.Values.list) "a" "copy" }}`
	objects, err := renderTemplate(t, newRenderer(t), changesCopy+configB+`data: {a: "{{ (first .Values.list).a }} {{ (first $copy.Values.AsMap.list).a }} {{ $copy.Chart.Name }}"}`,
		map[string]any{"list": []any{map[string]any{"a": "original"}}})
	must.Succeed(t, err)
	if got := fmt.Sprint(objects[1].Object["data"]); got != "map[a:original copy web]" {
		t.Errorf("got %s", got)
	}
}

// A build with stand-ins for its CRDs' schemas must give what kustomize gives, whatever it does to them.
func TestSchemasThatAreSetAsideComeBack(t *testing.T) {
	const crd = `-- crd.yaml --
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: a}
spec:
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: |
          One

          two
        properties: {"on": {default: 1, maximum: 1.5}}
    served: true
`
	patch := func(operation string) string { return "patches: [{target: {name: a}, patch: '- " + operation + "'}]\n" }
	for name, tree := range map[string]string{
		"as it is":       crd + "-- kustomization.yaml --\nresources: [crd.yaml]\nnamePrefix: b\n",
		"a patch inside": crd + "-- kustomization.yaml --\nresources: [crd.yaml]\n" + patch("{op: remove, path: /spec/versions/0/schema/openAPIV3Schema/properties/on}"),
		"a patch on top": crd + "-- kustomization.yaml --\nresources: [crd.yaml]\n" + patch("{op: add, path: /spec/versions/0/schema/openAPIV3Schema/type, value: object}"),
		"in a generator": crd + "-- kustomization.yaml --\nresources: [crd.yaml]\nconfigMapGenerator: [{name: c, files: [crd.yaml]}]\n",
	} {
		checkout := checkoutOf(t, tree)
		want := must.Value(directory(checkout))
		checkout.Digest = name
		if got := must.Value(newRenderer(t).Directory(t.Context(), checkout)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestAFoldedTextIsAsFluxAppliesIt(t *testing.T) {
	checkout := checkoutOf(t, "-- kustomization.yaml --\nresources: [b.yaml]\n-- b.yaml --\n"+configB+"data:\n  a: >-\n    one &&\n      two &&\n      three\n    four\n")
	printed := must.Value(must.Value(fluxkustomize.Build(filesys.MakeFsOnDisk(), checkout.Dir)).AsYaml())
	if got, want := must.Value(directory(checkout)), must.Value(Decode("", printed)); !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got[0].Object["data"], want[0].Object["data"])
	}
}
