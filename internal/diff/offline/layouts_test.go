package offline_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/internal/diff/offline"
	"github.com/fluxguard/fluxguard/test/must"
)

func configured(diff string) string { return "-- .fluxguard.yaml --\ndiff: {" + diff + "}\n" }

func TestLayouts(t *testing.T) {
	overlay := func(name, more string) string {
		return "-- overlays/" + name + "/kustomization.yaml --\nresources: [../../base]\n" + more
	}
	needsValues := chart("web", `# {{ required "no" .Values.db }}`+"\n"+web())
	play(t, map[string]change{
		"an artifact of a subdirectory": {tree: "-- k8s/clusters/prod/apps.yaml --\n" + pruning("apps", "") + "-- k8s/apps/web.yaml --\n" + web(), want: []string{changesWeb}},
		"beside a larger one that is retired": {
			tree: "-- k8s/clusters/prod/apps.yaml --\n" + pruning("apps", "") + "-- k8s/apps/web.yaml --\n" + web() +
				"-- .archive/apps/old.yaml --\n" + kustomization("a", "path: ./apps/a") + kustomization("b", "path: ./apps/b"),
			want: []string{changesWeb},
		},
		"beside one that is called old": {
			tree: "-- k8s/prod/sync.yaml --\n" + kustomization("flux-system", "path: ./prod") + pruning("apps", "") + "-- k8s/apps/web.yaml --\n" + web() +
				"-- old/apps/old.yaml --\n" + kustomization("a", "path: ./apps/a") + kustomization("b", "path: ./apps/b") + kustomization("c", "path: ./apps/c"),
			want: []string{changesWeb},
		},
		"that has a namesake at the top": {
			tree: configured("root: k8s") + "-- k8s/clusters/prod/apps.yaml --\n" + pruning("apps", "") + "-- k8s/apps/web.yaml --\n" + web() + "-- apps/main.go --\n",
			want: []string{changesWeb},
		},
		"a base under clusters": {
			tree: "-- clusters/prod/kustomization.yaml --\nresources: [../base]\n-- clusters/base/kustomization.yaml --\nresources: [web.yaml]\n-- clusters/base/web.yaml --\n" + web(),
			want: []string{changesWeb},
		},
		"overlays with no cluster": {
			tree: overlay("a", "") + overlay("b", "commonAnnotations: {a: b}\n") + "-- base/kustomization.yaml --\nresources: [web.yaml]\n-- base/web.yaml --\n" + web(),
			want: []string{`^\[overlays/a\]`, changesWeb, `^\[overlays/b\]`, changesWeb},
		},
		"environments of plain manifests": {
			tree: "-- envs/prod/shop/web.yaml --\n" + web() + "-- envs/test/shop/web.yaml --\n" + configMap("web", "v: «older|new»") + "-- shared.yaml --\n" + configMap("shared", ""),
			want: []string{`^\[envs/prod\]`, changesWeb, `^\[envs/test\]`, changesWeb},
		},
		"a directory that was broken before a cluster came to sync it": {
			tree: "-- prod/broken.yaml --\nnonsense: true\n" + added(cluster("prod")), want: []string{`^to: Kustomization/flux-system/flux-system: .*broken.yaml`},
		},
		"a claim that moves into a template, whose name has a default": {
			tree: cluster("prod") + pruning("apps", "postBuild: {substitute: {APP: order}, substituteFrom: [{kind: Secret, name: vars}]}") + apps() + web() +
				strings.Replace(claim("", ""), "orders", "«orders|'${APP}${SUFFIX:=s}'»", 1),
			want: []string{changesWeb, `its variables stay`},
		},
		"overlays inside environments": {
			tree: "-- prod/ns.yaml --\n# «a|b»\n" + namespace("") + "-- test/ns.yaml --\n# «a|b»\n" + namespace("") + region("prod/eu", "«"+claim("", "")+"|»") +
				region("prod/us", claim("", "")) + region("test/eu", claim("", "")) + region("test/us", claim("", "")),
			want: []string{`^\[prod/eu`, `^pruned`, `^data-loss`, `^\[prod/us`, `^\[test/eu`, `^\[test/us`},
		},
		"directories that only share a Namespace": {
			tree: "-- apps/ns.yaml --\n# «a|b»\n" + namespace("") + "-- infra/ns.yaml --\n# «a|b»\n" + namespace("") + appsWithWeb() + "-- infra/a.yaml --\n" + configMap("a", ""),
			want: []string{changesWeb},
		},
		"a retired cluster, beside one that nothing in Git syncs": {
			tree: "-- clusters/prod/apps.yaml --\n" + pruning("apps", "") + appsWithWeb() + "-- former/site/flux-system/gotk-sync.yaml --\n" + kustomization("flux-system", "path: ./site"),
			want: []string{`^\[clusters/prod`, changesWeb, `^\[former/site`, `fails as it did before`},
		},
		"a file of the base that only kustomize finds": {
			tree: prod() + "-- apps/kustomization.yaml --\nresources: [web.yaml]\ntransformers: [patch.yaml]\n" + appsWithWeb() +
				"-- apps/patch.yaml --\n{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: env=prod/p.yaml}\n-- apps/env=prod/p.yaml --\n" + configMap("web", "a: b"),
			want: []string{changesWeb},
		},
		"a Kustomization that replaces itself": {
			tree: prod() + pruning("crds", "") + appsWithWeb() + "-- crds/again.yaml --\n" + kustomization("crds", "path: ./other") + "-- other/a.yaml --\n" + configMap("a", ""),
			want: []string{changesWeb, `crds: it is defined in more than one way`},
		},
		"the files of other tools that look like manifests": {
			tree: appsWithWeb() + added("-- cluster.yaml --\n"+object("eksctl.io/v1alpha5", "ClusterConfig", "name: a, region: b", "")), want: []string{changesWeb},
		},
		"a root that is a patch, of a source under another name": {
			tree: "-- clusters/prod/kustomization.yaml --\nresources: [../../sync/all.yaml]\npatches: [{path: root.yaml}]\n-- clusters/prod/root.yaml --\n" +
				object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "name: flux-system, namespace: flux-system", "spec: {path: ./clusters/prod}") +
				"-- sync/all.yaml --\n" + gitRepository("config", ownURL) + kustomizationOf("flux-system", "GitRepository, name: config", "path: unset") +
				kustomizationOf("apps", "GitRepository, name: config", "path: apps") + appsWithWeb(),
			want: []string{changesWeb},
		},
		"a chart beside a sample release": {
			tree: "-- examples/release.yaml --\n" + helmRelease("web", "chart: {spec: {chart: web, sourceRef: {kind: HelmRepository, name: acme}}}") + chart("web", web()),
			want: []string{changesWeb},
		},
		"a chart with values for its tests": {tree: needsValues + "-- charts/web/ci/a-values.yaml --\ndb: a\n", want: []string{changesWeb}},
		"and without":                       {tree: needsValues, want: []string{changesWeb, `charts/web: it is rendered with stand-ins .*/ci/test-values.yaml`}},
		"a chart that passes a value on without asking for it": {
			tree: chart("web", "# {{ upper .Values.db.name }} {{ quote .Values.db.port }}\n"+web()) + "-- charts/web/values.yaml --\ndb: {port: 1}\n", want: []string{changesWeb, `with stand-ins`},
		},
		"a chart that starts to require a value": {tree: chart("web", `«|# {{ required "no" .Values.db }}»`+"\n"+web()), want: []string{`^to: execution error .*: no`}},
		"a chart that refuses the stand-ins": {
			tree: chart("web", `{{ fail "no" }}`+"\n"+web()), want: []string{`^unrendered: charts/web: .*/ci/test-values.yaml`, `it fails as it did before the change`},
		},
		"a schema that refers to a host out of reach": {
			tree: chart("web", web()) + "-- charts/web/values.schema.json --\n" + `{"$ref": "http://127.0.0.1:1/a.json"}`, want: []string{changesWeb, `its values are not validated`},
		},
		"a remote base out of reach": {
			tree: prod() + appsWithWeb() + "-- apps/kustomization.yaml --\nresources: [web.yaml, vendor]\n-- apps/vendor/kustomization.yaml --\nresources: ['http://127.0.0.1:1/a.yaml']\n",
			want: []string{changesWeb, `it is built without one base.* http://127.0.0.1:1/a.yaml`},
		},
		"that the change replaces": {
			tree: prod() + "-- apps/kustomization.yaml --\nresources: ['http://127.0.0.1:1/«a|b».yaml']\n", want: []string{`^to: .*cannot fetch the remote base http://127.0.0.1:1/b.yaml.*sources: {"http://127.0.0.1:1": URL}`},
		},
		"a wholly encrypted patch": {
			tree: prod() + appsWithWeb() + "-- apps/kustomization.yaml --\nresources: [web.yaml]\npatches: [{path: patch.yaml}]\n" +
				"-- apps/patch.yaml --\nkind: ENC[AES256_GCM,data:«a|b»]\n",
			want: []string{changesWeb, `apps/patch.yaml is wholly encrypted`},
		},
	})
}

func TestANewChartMayRequireValues(t *testing.T) {
	needsValues := chart("web", configMap("web", `v: '{{ required "no" .Values.db }}'`))
	for name, c := range map[string]struct {
		added string
		want  []string
	}{
		"that its tests have": {needsValues + "-- charts/web/ci/a-values.yaml --\ndb: a\n", []string{`a-values.yaml\]`, `^created shop/ConfigMap/web.yaml`}},
		"that nothing has":    {needsValues, []string{`web\]`, `^created shop/ConfigMap/web.yaml`, `with stand-ins`}},
		"but must be sound":   {chart("web", "{{ nonsense }}"), []string{`web\]`, `^to: .*"nonsense" not defined`}},
	} {
		t.Run(name, func(t *testing.T) {
			other := chart("other", configMap("other", ""))
			must.MatchExpressions(t, strings.Split(compare(t, t.TempDir(), other, other+c.added), "\n")[1:], c.want...)
		})
	}
}

func TestTheConfigurationFile(t *testing.T) {
	spare := prod() + apps() + "-- spare/web.yaml --\n" + web()
	outside := write(t, chart("web", configMap("web", "v: '{{ .Values.v }}'"))+"-- .git --\n")
	fromCharts := prod() + apps() + gitRepository("charts", "url: 'https://git.example/acme/charts'") +
		helmRelease("web", strings.Replace(localChart("web"), "name: flux-system", "name: charts", 1)+", values: {v: «old|new»}")
	mirror := httptest.NewServer(http.FileServer(http.Dir(write(t, "-- old.yaml --\n"+configMap("web", "v: old")+"-- new.yaml --\n"+configMap("web", "v: new")))))
	t.Cleanup(mirror.Close)
	const edit, changesRelease, inRelease = `^configuration: .fluxguard.yaml: `, `^changed shop/HelmRelease/web.yaml`, `^changed shop/HelmRelease/web/shop/ConfigMap`
	play(t, map[string]change{
		"ignore":                         {tree: spare + configured("ignore: [spare]")},
		"does not hide what is deployed": {tree: prod() + appsWithWeb() + configured("ignore: ['apps/**']"), want: []string{changesWeb}},
		"nor a note about that": {
			tree: prod() + apps() + "-- apps/kustomization.yaml --\nresources: [all.yaml]\npatches: [{path: patch.yaml}]\n-- apps/patch.yaml --\nkind: ENC[AES256_GCM,data:«a|b»]\n" + configured("ignore: ['apps/**']"),
			want: []string{`apps/patch.yaml is wholly encrypted`},
		},
		"a remote base from a mirror": {
			tree: prod() + "-- apps/kustomization.yaml --\nresources: ['http://127.0.0.1:1/v/«old|new».yaml']\n" + configured("sources: {'http://127.0.0.1:1/v': '"+mirror.URL+"'}"),
			want: []string{changesWeb},
		},
		"an edit is a finding":        {tree: spare + configured("ignore: [«|spare»]"), want: []string{edit + `.*\+ diff: {ignore: \[spare\]}`}},
		"a source that is not mapped": {tree: fromCharts, want: []string{changesRelease, `sources: {GitRepository/flux-system/charts: DIR}`}},
		"by its name":                 {tree: fromCharts + configured("sources: {GitRepository/flux-system/charts: "+outside+"}"), want: []string{changesRelease, inRelease}},
		"by its URL":                  {tree: fromCharts + configured("sources: {'git@git.example:acme/charts.git': "+outside+"}"), want: []string{changesRelease, inRelease}},
		"the change cannot name a place outside": {
			tree: fromCharts + configured("sources: {«|charts: "+outside+"»}"), want: []string{changesRelease, edit, `is not read: it is outside the checkout`, `is another repository`},
		},
		"a flag can": {
			tree: fromCharts, options: func(o *offline.Options) { o.Flags.Sources = map[string]string{"charts": outside} }, want: []string{changesRelease, inRelease},
		},
		"supply": {
			tree: prod() + apps() + probe("size: «1|a»") + configured("supply: [ci/crd.yaml]") + "-- ci/crd.yaml --\n" + probeDefinition("properties: {size: {type: integer}}"),
			want: []string{`^changed`, `^refused`},
		},
	})
}

func TestAMoveThatFluxOrders(t *testing.T) {
	move := func(dependsOn string) string {
		return cluster("prod") + pruning("apps", "dependsOn: ["+dependsOn+"]") + pruning("infra", "") +
			apps() + configMap("a", "") + dropped(claim("", "")) + "-- infra/all.yaml --\n" + configMap("b", "") + added(claim("", ""))
	}
	play(t, map[string]change{
		"the old owner waits":      {tree: move("{name: infra}")},
		"but not for the revision": {tree: move("{name: infra, readyExpr: 'true'}"), want: []string{`^data-loss`}},
		"or only after the change": {tree: move("«|{name: infra}»"), want: []string{`^changed`, `^data-loss`}},
	})
}

// region is an overlay with a ConfigMap of its own, and some more objects.
func region(dir, objects string) string {
	return "-- " + dir + "/kustomization.yaml --\nresources: [all.yaml]\n-- " + dir + "/all.yaml --\n" + configMap(strings.ReplaceAll(dir, "/", "-"), "") + objects
}
