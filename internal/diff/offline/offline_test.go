package offline_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	helmregistry "helm.sh/helm/v4/pkg/registry"
	repo "helm.sh/helm/v4/pkg/repo/v1"

	"github.com/fluxguard/fluxguard/test/must"
)

func TestFluxRepository(t *testing.T) {
	repository := "-- clusters/prod/apps.yaml --\n" +
		kustomization("apps", "path: ./apps, postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}, {kind: Secret, name: sealed}]}") +
		kustomization("vars", "path: ./vars") +
		"-- clusters/staging/flux-system/sync.yaml --\n" + kustomization("flux-system", "path: ./clusters/staging") +
		"-- vars/vars.yaml --\n{apiVersion: v1, kind: ConfigMap, metadata: {name: vars, namespace: flux-system}, data: {colour: blue}}\n" +
		"-- apps/outer.yaml --\n" + helmRelease("outer", localChart("outer")+`, values: {colour: "${colour}", key: "${key}"}`) + `
-- charts/outer/Chart.yaml --
{apiVersion: v2, name: outer, version: 1.0.0}
-- charts/outer/templates/inner.yaml --
` + helmRelease("inner", localChart("inner")+`, targetNamespace: web, values: {{ toJson .Values }},
  postRenderers: [{kustomize: {patches: [{target: {kind: ConfigMap}, patch: "- {op: move, from: /data/colour, path: /data/patched}"}]}}]`) + `
-- charts/inner/Chart.yaml --
{apiVersion: v2, name: inner, version: 1.0.0}
-- charts/inner/templates/config.yaml --
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  colour: {{ .Values.colour }}-{{ .Values.key }}
  random: {{ list (randAlphaNum 9) uuidv4 now (genSignedCert "a" nil nil 1 (genCA "ca" 1)).Cert (htpasswd "a" "b") | toJson | sha256sum }}
`
	const note = "\nKustomization/flux-system/apps: Secret/flux-system/sealed is encrypted or not in the tree, so its variables stay as ${NAME}. To add it: diff: {supply: [FILE]}"
	expect(t, compare(t, t.TempDir(), repository, strings.Replace(repository, "blue", "green", 1)), `
[clusters/prod]
changed flux-system/ConfigMap/vars.yaml | colour: green
changed shop/HelmRelease/outer.yaml | colour: green
changed shop/HelmRelease/outer/shop/HelmRelease/inner.yaml | colour: green
changed shop/HelmRelease/outer/shop/HelmRelease/inner/web/ConfigMap/web-inner.yaml | patched: green-${key}`+note+`
[clusters/staging]`)

	// What fails on one side does not look deleted, and hides no other change.
	broken := strings.NewReplacer(".Release.Name", `fail "no"`, "name: vars, namespace: flux-system}, data: {", "name: vars, namespace: flux-system}, data: {a: b, ").Replace(repository)
	expect(t, compare(t, t.TempDir(), repository, broken), `
[clusters/prod]
changed flux-system/ConfigMap/vars.yaml | a: b`+note+`
to: HelmRelease/shop/inner: execution error at (inner/templates/config.yaml:4:11): no
[clusters/staging]`)
}

func TestMovedSourceDoesNotLookPruned(t *testing.T) {
	inTree := "-- release.yaml --\n" + helmRelease("web", localChart("web")) +
		"-- charts/web/Chart.yaml --\n{apiVersion: v2, name: web, version: 1.0.0}\n" +
		"-- charts/web/templates/config.yaml --\n{apiVersion: v1, kind: ConfigMap, metadata: {name: web}}\n"
	expect(t, compare(t, t.TempDir(), inTree, strings.Replace(inTree, "GitRepository", "HelmRepository", 1)), `
[]
changed shop/HelmRelease/web.yaml | kind: HelmRepository
HelmRelease/shop/web: not rendered: HelmRepository/flux-system/flux-system is not in this tree. To see its charts, add in .fluxguard.yaml, diff: {sources: {HelmRepository/flux-system/flux-system: URL}}
to: HelmRelease/shop/web: its source is no longer in the tree`)
}

func TestManagerDefinedTwiceIsNotPassedOver(t *testing.T) {
	overlays := "-- prod-apps.yaml --\n" + kustomization("apps", "path: ./a") + "-- staging-apps.yaml --\n" + kustomization("apps", "path: ./b") +
		"-- a/.keep --\n-- b/.keep --\n"
	const twice = ": Kustomization/flux-system/apps: it is defined in more than one way, and only one is rendered: compare one cluster or overlay at a time"
	expect(t, compare(t, t.TempDir(), overlays, overlays), "\n[]\n"+twice[2:])
	expect(t, compare(t, t.TempDir(), overlays, strings.Replace(overlays, "./a", "./a, prune: true", 1)),
		"\n[]\nchanged flux-system/Kustomization/apps.yaml | prune: true\nto"+twice)
}

func TestClustersBesideOtherFiles(t *testing.T) {
	repository := "-- k8s/clusters/.sops.yaml --\nrules: []\n-- k8s/clusters/renovate.json --\n{}\n" +
		"-- k8s/clusters/prod/apps.yaml --\n" + kustomization("apps", "path: ./prod, postBuild: {substituteFrom: [{kind: Secret, name: sealed}]}") +
		"-- k8s/clusters/test/apps.yaml --\n" + kustomization("apps", "path: ./test") +
		"-- test/.keep --\n-- prod/web.yaml --\n" + configMap("web", `size: "${SIZE:=2}", escaped: "$${HOME}"`)
	expect(t, compare(t, t.TempDir(), repository, strings.Replace(repository, ":=2", ":=5", 1)), `
[k8s/clusters/prod]
changed shop/ConfigMap/web.yaml | size: ${SIZE:=5}
Kustomization/flux-system/apps: Secret/flux-system/sealed is encrypted or not in the tree, so its variables stay as ${NAME}. To add it: diff: {supply: [FILE]}
[k8s/clusters/test]`)
}

func TestABrokenFileHidesNoOther(t *testing.T) {
	before := "-- a.yaml --\n" + configMap("a", "v: one") + "-- b/kustomization.yaml --\nsecretGenerator: [{name: b, literals: [password=hunter2]}]\n"
	expect(t, compare(t, t.TempDir(), before, strings.NewReplacer("one", "two", "password=", "password:").Replace(before)), `
[]
changed shop/ConfigMap/a.yaml | v: two
to: loading KV pairs: a generator has a literal that is not key=value`)
}

func TestSecretsAreHiddenWhereTheyWent(t *testing.T) {
	repository := "-- all.yaml --\n" + helmRelease("web", localChart("web")+", valuesFrom: [{kind: Secret, name: values}]") +
		"---\n{apiVersion: v1, kind: Secret, metadata: {name: values, namespace: shop}, stringData: {values.yaml: \"{user: bob, password: 'p&ss word'}\"}}\n" +
		configMap("unrelated", "author: bob, v: one") + `
-- charts/web/Chart.yaml --
{apiVersion: v2, name: web, version: 1.0.0}
-- charts/web/templates/config.yaml --
` + configMap("web", `a: 'one {{ toJson .Values.password }}', b: 'one {{ urlquery .Values.password }}'`)
	expect(t, compare(t, t.TempDir(), repository, strings.NewReplacer("one", "two", "author: bob", "editor: bob").Replace(repository)), `
[]
changed shop/ConfigMap/unrelated.yaml | editor: bob | v: two
changed shop/HelmRelease/web/shop/ConfigMap/web.yaml | a: '*** (after)' | b: '*** (after)'`)
}
func TestCyclesEnd(t *testing.T) {
	repository := func(name string) string {
		return "-- release.yaml --\n" + helmRelease("a", localChart("loop")) +
			"-- charts/loop/Chart.yaml --\n{apiVersion: v2, name: loop, version: 1.0.0}\n-- charts/loop/templates/again.yaml --\n" +
			helmRelease(name, localChart("loop"))
	}
	options := newOptions(t, "")
	options.RendersAll = true
	expect(t, describe(sectionsOf(t, options, repository("a"), repository("a"))), "\n[]")

	growing := repository(`"{{ .Release.Name }}a"`)
	const limit = ": HelmRelease/shop/aaaaaaaaaaaaa: not rendered: the limits are 5000 managers, nested 12 deep"
	expect(t, describe(sectionsOf(t, options, growing, growing)), "\n[]\nto"+limit)
}

func TestRemoteCharts(t *testing.T) {
	packages := t.TempDir()
	overHTTP := httptest.NewServer(http.FileServer(http.Dir(packages)))
	overOCI := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	host := overOCI.Listener.Addr().String()
	pusher, err := helmregistry.NewClient(helmregistry.ClientOptPlainHTTP())
	must.Succeed(t, err)
	for _, version := range []string{"1.0.0", "1.1.0", "2.0.0"} {
		chart, err := loader.Load(write(t, "-- Chart.yaml --\n{apiVersion: v2, name: web, version: "+version+`}
-- templates/config.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {chart: "v{{ .Chart.Version }}"}}`))
		must.Succeed(t, err)
		file, err := chartutil.Save(chart, packages)
		must.Succeed(t, err)
		archive, err := os.ReadFile(file)
		must.Succeed(t, err)
		_, err = pusher.Push(archive, host+"/charts/web:"+version)
		must.Succeed(t, err)
	}
	index, err := repo.IndexDirectory(packages, "")
	must.Succeed(t, err)
	must.Succeed(t, index.WriteFile(filepath.Join(packages, "index.yaml"), 0o600))

	repository := func(version string) string {
		source := func(kind, name, spec string) string {
			return "---\n{apiVersion: source.toolkit.fluxcd.io/v1, kind: " + kind + ", metadata: {name: " + name + ", namespace: shop}, spec: {interval: 1h, " + spec + "}}\n"
		}
		from := func(name string) string {
			return helmRelease(name, "chart: {spec: {chart: web, version: "+version+", sourceRef: {kind: HelmRepository, name: "+name+"}}}")
		}
		return "-- all.yaml --\n" + source("HelmRepository", "http", "url: '"+overHTTP.URL+"'") + from("http") +
			source("HelmRepository", "oci", "type: oci, insecure: true, url: 'oci://"+host+"/charts'") + from("oci") +
			source("OCIRepository", "ref", "insecure: true, url: 'oci://"+host+"/charts/web', ref: {semver: "+version+"}") +
			helmRelease("ref", "chartRef: {kind: OCIRepository, name: ref}")
	}
	cache := t.TempDir()
	for _, version := range []string{"1.x", "1.1.0"} {
		expect(t, compare(t, cache, repository("1.0.0"), repository(version)), strings.ReplaceAll(`
[]
changed shop/HelmRelease/http.yaml | version: VERSION
changed shop/HelmRelease/http/shop/ConfigMap/web.yaml | chart: v1.1.0
changed shop/HelmRelease/oci.yaml | version: VERSION
changed shop/HelmRelease/oci/shop/ConfigMap/web.yaml | chart: v1.1.0
changed shop/HelmRelease/ref/shop/ConfigMap/web.yaml | chart: v1.1.0
changed shop/OCIRepository/ref.yaml | semver: VERSION`, "VERSION", version))
		// The second round has only the cache.
		overHTTP.Close()
		overOCI.Close()
	}
}
