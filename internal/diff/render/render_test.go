package render

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	"github.com/rogpeppe/go-internal/txtar"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
)

func TestMain(m *testing.M) {
	ServeIfWorker()
	m.Run()
}

// directory builds in this process.
func directory(checkout Checkout) ([]*unstructured.Unstructured, error) {
	return buildJob{Checkout: checkout}.build(nil)
}

func checkoutOf(t testing.TB, files string) Checkout {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = txtar.Write(txtar.Parse([]byte(files)), dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	return Checkout{Root: dir, Dir: dir}
}

const (
	configA = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  labels: {app: web}\ndata:\n  app: web\n  text: |\n    one\n    two\n"
	configB = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: b\n"
	jsonA   = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a","labels":{"app":"web"}},"data":{"app":"web","text":"one\ntwo\n"}}`
	clean   = configA + "---\n" + configB
)

func TestYAMLAsPeopleSaveIt(t *testing.T) {
	want, err := Decode("clean.yaml", []byte(clean))
	if err != nil || len(want) != 2 {
		t.Fatalf("clean YAML: %d objects, %v", len(want), err)
	}
	for name, saved := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark": "\ufeff" + clean,
		"BOM and dashes":  "\ufeff---\n" + clean,
		"comments":        "# top\n" + configA + "--- # next\n# only a comment\n---\n" + configB + "# end\n",
		"empty documents": "---\n---\n" + configA + "---\n\n---\n" + configB + "---\n",
		"anchors":         strings.NewReplacer("{app: web}", "&labels {app: web}", "  app: web\n", "  <<: *labels\n").Replace(clean),
		"JSON":            jsonA + "\n---\n" + configB,
		"List":            `{"apiVersion":"v1","kind":"List","items":[` + jsonA + `,{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"b"}}]}` + "\n",
	} {
		t.Run(name, func(t *testing.T) {
			checkout := checkoutOf(t, "-- app.yaml --\n"+saved)
			data, err := fileset.ReadText(filepath.Join(checkout.Dir, "app.yaml"))
			if err != nil {
				t.Fatal(err)
			}
			if got, err := Decode("app.yaml", data); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("Decode = %v, %v", got, err)
			}
			if got, err := directory(checkout); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("Directory = %v, %v", got, err)
			}
		})
	}
}

func TestErrorsNameFileAndLine(t *testing.T) {
	const broken = configB + "---\nkind: ConfigMap\nmetadata:\n  name: c\n   oops: 1\n"
	for files, want := range map[string]string{
		"-- sub/app.yaml --\n" + broken: "sub/app.yaml: line 9: mapping values are not allowed in this context",
		"-- kustomization.yaml --\nnamespace: x\nresources: [base]\n-- base/kustomization.yaml --\nresources: [app.yaml]\n-- base/app.yaml --\n" + broken: "base/app.yaml: line 9: mapping values are not allowed in this context",
		"-- kustomization.yaml --\nresources:\n- a.yaml\n\tnamespace: x\n":                                                                                "kustomization.yaml: line 2: found a tab character that violates indentation",
		"-- kustomization.yaml --\nresources: [a.yaml, b.yaml]\n-- a.yaml --\n" + configA + "-- b.yaml --\n{apiVersion: v1, kind: A}":                     "b.yaml: an object has no metadata.name",
		"-- a.yaml --\n" + configA + "-- b.yaml --\n{apiVersion: v1, metadata: {name: b}}":                                                                "b.yaml: an object has no kind",
		"-- a.yaml --\n" + configB + "-- b.yaml --\n" + configB:                                                                                           "may not add resource with an already registered id",
		"-- kustomization.yaml --\nresources: [sub]\n-- sub/kustomization.yaml --\nresources: [..]\n":                                                     "cycle detected",
		"-- kustomization.yaml --\nresources: [../outside.yaml]\n":                                                                                        "outside.yaml",
	} {
		checkout := checkoutOf(t, files)
		if err := os.WriteFile(filepath.Join(checkout.Root, "..", "outside.yaml"), []byte(configB), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := directory(checkout); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want %s", err, want)
		}
	}
}

func TestLinearBuildAgreesWithKustomize(t *testing.T) {
	tree := `-- a.yaml --
apiVersion: example.com/v1
kind: Odd
metadata:
  name: odd
  annotations: {number: 1, flag: true}
spec:
  base: &base {yes: yes, octal: 0644, float: 1.0, big: 12345678901234567, date: 2024-01-02, none: ~}
  merged: {<<: *base, extra: [*base]}
  containers: [{name: web, image: web}]
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}
-- sub/kustomization.yaml --
resources: [many.yaml, binding.yaml]
-- sub/binding.yaml --
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web}
subjects: [{kind: ServiceAccount, name: web}]
-- sub/many.yaml --
` + configMaps(8)

	for name, tc := range map[string]struct {
		transforms string
		linear     bool
	}{
		"none": {"", true},
		"per object": {`namespace: shop
labels: [{pairs: {team: a}}]
images: [{name: web, newTag: "2"}]
patches: [{target: {name: a7}, patch: '- {op: add, path: /data/x, value: z}'}]`, false},
		"a prefix": {"namePrefix: x-", false},
		"a rename": {"patches: [{target: {name: a7}, patch: '- {op: replace, path: /metadata/name, value: z}'}]", false},
	} {
		t.Run(name, func(t *testing.T) {
			checkout := checkoutOf(t, tree+"-- kustomization.yaml --\nresources: [a.yaml, sub]\n"+tc.transforms)
			disk := filesys.MakeFsOnDisk()
			resources, linear := buildLinear(disk, KustomizationFile(checkout.Dir))
			if linear != tc.linear {
				t.Fatalf("linear = %t", linear)
			} else if !linear {
				return
			}
			built, err := fluxkustomize.Build(disk, checkout.Dir)
			if err != nil {
				t.Fatal(err)
			}
			got, gotErr := toObjects(resources)
			want, wantErr := toObjects(built.Resources())
			if gotErr != nil || wantErr != nil || len(got) != len(want) {
				t.Fatalf("got %d objects, %v; want %d, %v", len(got), gotErr, len(want), wantErr)
			}
			for _, object := range want {
				if !slices.ContainsFunc(got, func(other *unstructured.Unstructured) bool { return reflect.DeepEqual(object, other) }) {
					t.Errorf("only kustomize built %v", object)
				}
			}
		})
	}
}

func configMaps(n int) string {
	var documents strings.Builder
	for i := range n {
		documents.WriteString("---\n" + strings.Replace(configA, "name: a", fmt.Sprint("name: a", i), 1))
	}
	return documents.String()
}

func BenchmarkDirectory(b *testing.B) {
	for _, objects := range []int{500, 5000} {
		b.Run(fmt.Sprint(objects), func(b *testing.B) {
			checkout := checkoutOf(b, "-- kustomization.yaml --\nresources: [all.yaml]\n-- all.yaml --\n"+configMaps(objects))
			for b.Loop() {
				if built, err := directory(checkout); len(built) != objects {
					b.Fatalf("%d objects, %v", len(built), err)
				}
			}
		})
	}
}
