package offline_test

import (
	"strings"
	"testing"
	"time"

	"github.com/fluxguard/fluxguard/internal/diff/offline"
	"github.com/fluxguard/fluxguard/test/must"
)

func TestVariables(t *testing.T) {
	apps := func(postBuild, value string) string {
		return cluster("prod") + pruning("apps", "postBuild: {"+postBuild+"}") + "-- apps/web.yaml --\n" + configMap("web", "v: '"+value+"'")
	}
	variables := func(rest string) string { return object("v1", "ConfigMap", "name: vars, namespace: flux-system", rest) }
	const fromMap = "substituteFrom: [{kind: ConfigMap, name: vars}]"
	play(t, map[string]change{
		"a default, with an optional source": {
			tree: apps("substituteFrom: [{kind: ConfigMap, name: vars, optional: true}]", "${v:=«old|new»}"), want: []string{changesWeb, `vars is encrypted or not in the tree`},
		},
		"supplied": {tree: apps(fromMap, "${«a|b»}"), supplied: variables("data: {a: old, b: new}"), want: []string{changesWeb}},
		"from an untouched Kustomization": {
			tree: apps(fromMap, "${«a|b»}") + "-- prod/vars.yaml --\n" + pruning("vars", "") + "-- vars/vars.yaml --\n" + variables("data: {a: old, b: new}"), want: []string{changesWeb},
		},
		"one that loses its value": {
			tree: apps("substitute: {a: old}", "x${«a|b»}"), want: []string{`^changed shop/ConfigMap/web.yaml`, `^to: .*apps: the variable b has no value`},
		},
		"under a Flux that allows it": {
			tree: apps("substitute: {a: old}", "x${«a|b»}") + "-- prod/flux.yaml --\n" + configMap("flux", "image: 'ghcr.io/fluxcd/kustomize-controller:v1.7.0'"),
			want: []string{`^changed shop/ConfigMap/web.yaml`, `the variable b has no value and is left empty`},
		},
	})
}

func TestReleases(t *testing.T) {
	release := func(spec, template string) string {
		return prod() + "-- apps/web.yaml --\n" + helmRelease("web", localChart("web")+", "+spec) + chart("web", template)
	}
	ifServed := func(api string) string {
		return `{{ if .Capabilities.APIVersions.Has "` + api + `" }}` + "\n" + web() + "{{ end }}\n"
	}
	const changesRelease = `^changed shop/HelmRelease/web/shop/ConfigMap/web.yaml \| v: new$`
	play(t, map[string]change{
		"a CRD of an untouched Kustomization": {
			tree: release("", ifServed("example.com/v1/Probe")) + "-- prod/crds.yaml --\n" + pruning("crds", "") + "-- crds/crd.yaml --\n" + definition("{name: v1, served: true}"),
			want: []string{changesRelease},
		},
		"a CRD that starts to serve a version": {
			tree: release("", `{{ if .Capabilities.APIVersions.Has "example.com/v2" }}`+"\n"+configMap("web", "")+"{{ end }}\n") +
				"-- prod/crd.yaml --\n" + definition("{name: v2, served: «false|true»}"),
			want: []string{`^changed _cluster/CustomResourceDefinition`, `^created shop/HelmRelease/web/shop/ConfigMap/web.yaml`},
		},
		"a built-in kind":          {tree: release("", ifServed("apps/v1/Deployment")), want: []string{changesRelease}},
		"an API that is not there": {tree: release("", ifServed("example.com/v1")), want: []string{`a template that asks the cluster changes`}},
		"a given API": {
			tree: release("", ifServed("example.com/v1")), options: func(o *offline.Options) { o.Flags.APIVersions = []string{"example.com/v1"} }, want: []string{changesRelease},
		},
		"a given version": {
			tree:    release("", `{{ if eq .Capabilities.KubeVersion.Minor "29" }}`+"\n"+web()+"{{ end }}\n"),
			options: func(o *offline.Options) { o.Flags.KubeVersion = "1.29.3" }, want: []string{changesRelease},
		},
		"no schema validation": {
			tree: release("upgrade: {disableSchemaValidation: true}, values: {a: b}", web()) + "-- charts/web/values.schema.json --\n{\"additionalProperties\": false}\n",
			want: []string{changesRelease},
		},
		"values from another Kustomization": {
			tree: release("valuesFrom: [{kind: ConfigMap, name: values}]", configMap("web", "v: '{{ .Values.v }}'")) + "-- prod/values.yaml --\n" + configMap("values", "values.yaml: 'v: «old|new»'"),
			want: []string{`^changed shop/ConfigMap/values.yaml`, changesRelease},
		},
		"a values file outside the chart": {
			tree: prod() + "-- apps/web.yaml --\n" + helmRelease("web", "chart: {spec: {chart: charts/web, valuesFiles: [prod.yaml], sourceRef: {kind: GitRepository, name: flux-system}}}") +
				chart("web", configMap("web", "v: '{{ .Values.v }}'")) + "-- prod.yaml --\nv: «old|new»\n",
			want: []string{changesRelease, `keeps its version, so Flux deploys that only with a new version`},
		},
		"a HelmChart's values file": {
			tree: prod() + object("source.toolkit.fluxcd.io/v1", "HelmChart", "name: web, namespace: shop", "spec: {chart: charts/web, reconcileStrategy: Revision, valuesFiles: [prod.yaml], sourceRef: {kind: GitRepository, name: flux-system}}") +
				"-- apps/web.yaml --\n" + helmRelease("web", "chartRef: {kind: HelmChart, name: web}") + chart("web", configMap("web", "v: '{{ .Values.v }}'")) + "-- prod.yaml --\nv: «old|new»\n",
			want: []string{changesRelease},
		},
		"a hashed password": {
			tree: release("", object("v1", "Secret", "name: auth", `stringData: {a: '{{ htpasswd "user" "«one|two»" }}'}`)), want: []string{`^changed .*Secret/auth.yaml \| a: '\*\*\* \(after\)'`},
		},
	})
}

func TestALimitOnAnUntouchedBuildIsAnError(t *testing.T) {
	options := newOptions(t, t.TempDir())
	options.Renderer.TimeLimit = time.Nanosecond
	from, to := change{tree: prod() + appsWithWeb() + "-- apps/kustomization.yaml --\nresources: [web.yaml]\n"}.sides()
	must.MatchExpressions(t, sectionsOf(t, options, from, to)[0].Errors, `^to: Kustomization/flux-system/flux-system: .*longer than the limit`)
}

func TestOnlyWhatTheChangeBreaksIsAnError(t *testing.T) {
	lists := func(resources string) string {
		return "-- apps/kustomization.yaml --\nresources: [" + resources + "]\n"
	}
	down := object("source.toolkit.fluxcd.io/v1", "HelmRepository", "name: vendor, namespace: shop", "spec: {url: 'http://127.0.0.1:1'}")
	fromVendor := func(name, version string) string {
		return helmRelease(name, "chart: {spec: {chart: cache, version: "+version+", sourceRef: {kind: HelmRepository, name: vendor}}}")
	}
	play(t, map[string]change{
		"it breaks a build":           {tree: prod() + appsWithWeb() + lists("web.yaml«|, absent.yaml»"), want: []string{`^to: .*apps: .*absent.yaml`}},
		"it repairs one":              {tree: prod() + appsWithWeb() + lists("web.yaml«, absent.yaml|»"), want: []string{`^created shop/ConfigMap/web.yaml`, `it failed before the change.*absent.yaml`}},
		"it touches a broken one":     {tree: prod() + appsWithWeb() + lists("web.yaml, absent.yaml"), want: []string{`apps: it fails as it did before the change: .*absent.yaml`}},
		"it breaks it in another way": {tree: prod() + appsWithWeb() + lists("web.yaml, absent«1|2».yaml"), want: []string{`^to: .*apps: .*absent2.yaml`}},
		"it moves the fault to another line": {
			tree: prod() + apps() + helmRelease("web", localChart("web")) + chart("web", "«|\n»{{ nonsense }}"), want: []string{`web: it fails as it did before the change`},
		},
		"it touches a chart that is over the limit on memory": {
			tree: prod() + apps() + helmRelease("web", localChart("web")) + chart("web", `{{ repeat 1000000000 "«a|b»" | len }}`), want: []string{`^to: .*more than the limit of 512 MiB`},
		},
		"a finding does not quote a short secret": {
			tree: cluster("prod") + pruning("apps", "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}") + object("v1", "Secret", "name: vars, namespace: flux-system", "stringData: {pin: k9z}") +
				apps() + strings.Replace(deployment("", ""), "name: app,", "name: app, «|volumeMounts: [{name: '${pin}', mountPath: /a}],»", 1),
			want: []string{`^changed`, `^refused: .*there is no volume "\*\*\*"`},
		},
		"it is beside a broken one": {tree: prod() + pruning("absent", "") + appsWithWeb(), want: []string{changesWeb, `absent: it fails as it did before the change`}},
		"it needs no chart":         {tree: prod() + appsWithWeb() + down + fromVendor("a", "1.0.0"), want: []string{changesWeb}},
		"it brings a Namespace, which any chart may have": {
			tree: prod() + "-- apps/all.yaml --\n«|" + namespace("") + "»" + down + fromVendor("a", "1.0.0") + fromVendor("b", "1.0.0"),
			want: []string{`^created _cluster/Namespace`, `^HelmRelease/shop/a, HelmRelease/shop/b: not rendered, and not touched by the change: 127.0.0.1:1 cannot be reached`},
		},
		"it deletes a release, whose chart may have a volume": {
			tree: prod() + "-- apps/all.yaml --\n" + down + dropped(fromVendor("a", "1.0.0")), want: []string{`^pruned`, `could not be looked into`, `^from: HelmRelease/shop/a: .*connection refused`},
		},
		"it breaks a Secret": {
			tree: prod() + "-- apps/key.yaml --\n" + object("v1", "Secret", "name: key", "stringData: {a: «b|*hunter2»}"), want: []string{`^to: .*apps/key.yaml: unknown anchor referenced$`},
		},
		"it repeats a Secret's key": {
			tree: prod() + "-- apps/key.yaml --\n" + object("v1", "Secret", "name: key", "stringData: {a: hunter2«|, a: b»}"), want: []string{`^to: .*already defined at line \d+$`},
		},
		"it needs a chart": {tree: prod() + "-- apps/all.yaml --\n" + down + fromVendor("a", "«1|2».0.0"), want: []string{`^changed shop/HelmRelease/a.yaml`, `^to: HelmRelease/shop/a: .*connection refused`}},
	})
}
