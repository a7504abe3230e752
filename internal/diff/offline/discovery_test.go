package offline_test

import "testing"

const changesWeb = `^changed shop/ConfigMap/web.yaml \| v: new$`

func web() string { return configMap("web", "v: «old|new»") }

func appsWithWeb() string { return "-- apps/web.yaml --\n" + web() }

func TestClustersAreFoundByWhatSyncsThem(t *testing.T) {
	instance := "sync: {kind: GitRepository, " + ownURL + ", ref: refs/heads/main, path: envs/one}"
	play(t, map[string]change{
		"beside a directory named clusters": {
			tree: prod() + appsWithWeb() + "-- infra/clusters/dev/sizes.yaml --\n" + configMap("sizes", ""), want: []string{changesWeb},
		},
		"below a kustomization.yaml": {
			tree: prod() + appsWithWeb() + "-- kustomization.yaml --\nresources: []\n", want: []string{changesWeb},
		},
		"under another name": {
			tree: "-- site/sync.yaml --\n" + kustomizationOf("site", "OCIRepository, name: fleet", "path: site") + kustomizationOf("apps", "OCIRepository, name: fleet", "path: apps") + appsWithWeb(),
			want: []string{changesWeb},
		},
		"by a FluxInstance, with its patches": {
			tree: "-- setup/flux.yaml --\n" + object("fluxcd.controlplane.io/v1", "FluxInstance", "name: flux", "spec: {"+instance+
				`, kustomize: {patches: [{target: {kind: Kustomization}, patch: "- {op: add, path: /spec/targetNamespace, value: moved}"}]}}`) + "-- envs/one/web.yaml --\n" + web(),
			want: []string{`^changed moved/ConfigMap/web.yaml`},
		},
		"by the values of Flux Operator's chart": {
			tree: "-- setup/values.yaml --\ninstance: {" + instance + "}\n-- envs/one/apps.yaml --\n" + pruning("apps", "") + appsWithWeb(), want: []string{changesWeb},
		},
		"by a supplied Kustomization": {
			tree: appsWithWeb() + "-- other/web.yaml --\n" + configMap("web", "v: other"), supplied: kustomization("made-by-terraform", "path: apps, targetNamespace: moved"),
			want: []string{`^changed moved/ConfigMap/web.yaml`},
		},
		"whose path changes": {
			tree: "-- setup/values.yaml --\ninstance: {sync: {path: «old|new»}}\n-- old/all.yaml --\n" + claim("", "") + "-- new/.keep --\n",
			want: []string{`^pruned`, `^data-loss: .*orders will be deleted`},
		},
		"whose path an overlay patches": {
			tree: "-- base/kustomization.yaml --\nresources: [sync.yaml]\n-- base/sync.yaml --\n" + kustomization("flux-system", "path: clusters/test") +
				"-- clusters/test/kustomization.yaml --\nresources: [../../base]\n-- clusters/prod/web.yaml --\n" + web() + "-- clusters/prod/kustomization.yaml --\n" +
				`{resources: [../../base, web.yaml], patches: [{target: {kind: Kustomization}, patch: "- {op: add, path: /spec/path, value: clusters/prod}"}]}`,
			want: []string{`^\[clusters/prod\]`, changesWeb, `^\[clusters/test\]`},
		},
		"at the top, beside Cluster API's manifests": {
			tree: "-- flux-system/gotk-sync.yaml --\n" + kustomization("flux-system", "path: ./") + appsWithWeb() + "-- clusters/edge.yaml --\n" + configMap("edge", ""),
			want: []string{changesWeb},
		},
		"one that comes": {
			tree: prod() + "-- apps/.keep --\n«|" + cluster("test") + "»",
			want: []string{`^\[prod\]`, `^\[test\]`, `^created flux-system/GitRepository`, `^created flux-system/Kustomization`},
		},
		"one that goes deletes nothing": {
			tree: prod() + "-- apps/.keep --\n«" + cluster("test") + namespace("") + "|»",
			want: []string{`^\[prod\]`, `^\[test\]`, `^pruned _cluster/Namespace`, `^pruned`, `^pruned`, `^test is gone: .* keeps all these objects`},
		},
		"a directory under clusters that another one applies": {
			tree: "-- clusters/prod/all.yaml --\n" + kustomization("extra", "path: clusters/extra") + "-- clusters/extra/web.yaml --\n" + web(), want: []string{changesWeb},
		},
		"a template that the values at hand switch off": {
			tree: chart("web", "{{ if .Values.on }}\n"+web()+"{{ end }}\n"), want: []string{`^charts/web: its templates change, and render the same with the values at hand`},
		},
		"a repository of charts": {
			tree: chart("web", web()) + chart("api", configMap("api", "")), want: []string{changesWeb},
		},
		"and the library that one of them uses": {
			tree: "-- lib/Chart.yaml --\n{apiVersion: v2, name: lib, version: 1.0.0, type: library}\n-- lib/templates/_v.tpl --\n{{ define \"v\" }}«old|new»{{ end }}\n" +
				"-- web/Chart.yaml --\n{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: lib, version: 1.0.0, repository: 'file://../lib'}]}\n" +
				"-- web/templates/all.yaml --\n" + configMap("web", `v: "{{ include "v" . }}"`),
			want: []string{`^\[lib\]`, `^lib: its templates change`, `^\[web\]`, changesWeb},
		},
	})
}

func TestWhatNothingRenders(t *testing.T) {
	base := prod() + "-- apps/kustomization.yaml --\nresources: []\n"
	play(t, map[string]change{
		"a manifest":                      {tree: base + appsWithWeb(), want: []string{`^unrendered: apps/web.yaml: `}},
		"a deleted one":                   {tree: base + "«-- apps/web.yaml --\n" + configMap("web", "") + "|»", want: []string{`^no cluster renders apps/web.yaml: nothing applied it`}},
		"a chart":                         {tree: base + chart("web", web()), want: []string{`^\[prod`, `^\[charts/web`, changesWeb}},
		"in a directory for tests":        {tree: base + "-- tests/web.yaml --\n" + web(), want: []string{`^no cluster renders tests/web.yaml: the directory tests`}},
		"named as an example":             {tree: base + "-- db/web_example.yaml --\n" + web(), want: []string{`^no cluster renders db/web_example.yaml: its name`}},
		"so named among what is deployed": {tree: base + "-- apps/web-example.yaml --\n" + web(), want: []string{`^unrendered: apps/web-example.yaml`}},
		"in a chart repository": {
			tree: base + "-- pages/index.yaml --\nentries: {}\n" + added("-- pages/web-1.0.0.tgz --\n"), want: []string{`^no cluster renders pages/web-1.0.0.tgz: .*chart repository`},
		},
		"a spare overlay of a new app": {
			tree: prod() + "-- apps/kustomization.yaml --\nresources: [«|../web/prod»]\n" + added("-- web/base/kustomization.yaml --\nresources: [web.yaml]\n-- web/base/web.yaml --\n"+configMap("web", "")+
				"-- web/prod/kustomization.yaml --\nresources: [../base]\n-- web/dev/kustomization.yaml --\nresources: [../base]\n"),
			want: []string{`^created`, `^no cluster renders web/dev/kustomization.yaml: .*another overlay`},
		},
		"but a new overlay of an old app": {
			tree: prod() + "-- apps/kustomization.yaml --\nresources: [../web/prod]\n-- web/base/kustomization.yaml --\nresources: [web.yaml]\n-- web/base/web.yaml --\n" + configMap("web", "") +
				"-- web/prod/kustomization.yaml --\nresources: [../base]\n" + added("-- web/dev/kustomization.yaml --\nresources: [../base]\n"),
			want: []string{`^unrendered: web/dev/kustomization.yaml`},
		},
		"or a new app on a new base": {
			tree: prod() + "-- apps/kustomization.yaml --\nresources: [«|../base»]\n" + added("-- base/kustomization.yaml --\nresources: [a.yaml]\n-- base/a.yaml --\n"+configMap("a", "")+
				"-- shop/kustomization.yaml --\nresources: [../base, web.yaml]\n-- shop/web.yaml --\n"+configMap("web", "")),
			want: []string{`^created`, `^unrendered: shop/kustomization.yaml`, `^unrendered: shop/web.yaml`},
		},
		"a chart whose README has a starter's placeholder": {tree: chart("web", web()) + "-- charts/web/README.md --\n<CHARTNAME>\n", want: []string{changesWeb}},
		"a starter for helm create": {
			tree: chart("other", "") + added(chart("starter", configMap("'<CHARTNAME>'", ""))), want: []string{`^no cluster renders charts/starter: it is a starter`},
		},
		"an entry of Backstage's catalog": {tree: base + added("-- catalog-info.yaml --\n"+object("backstage.io/v1alpha1", "Component", "name: a", ""))},
		"the first commit of flux bootstrap": {
			tree: base + added("-- dev/flux-system/gotk-components.yaml --\n"+configMap("a", "")), want: []string{`gotk-components.yaml: .flux bootstrap. applies it`},
		},
		"in an environment named test": {
			tree: base + "-- prod/test.yaml --\n" + pruning("test", "") + "-- test/kustomization.yaml --\nresources: []\n-- test/web.yaml --\n" + web(), want: []string{`^unrendered: test/web.yaml: .*ignore: \["test/\*\*"\]`},
		},
		"commented out": {
			tree: base + "-- spare/kustomization.yaml --\nresources: []\n# - ./web/ks.yaml\n-- spare/web/app/web.yaml --\n" + web(), want: []string{`has it commented out$`},
		},
		"quoted in a script": {tree: base + "-- Taskfile.yaml --\ncmd: |\n  apiVersion: v1\n  kind: «A|B»\n  metadata: {name: a}\n"},
		"a generator's file": {
			tree: base + added("-- spare/kustomization.yaml --\nconfigMapGenerator: [{name: a, files: [a.conf]}]\n-- spare/a.conf --\n1\n"),
			want: []string{`^unrendered: spare/a.conf: `, `^unrendered: spare/kustomization.yaml: `},
		},
		"an app that was not deployed before either": {
			tree: base + "-- spare/kustomization.yaml --\nresources: [web.yaml]\n-- spare/web.yaml --\n" + web(), want: []string{`^no cluster renders spare/web.yaml: nothing was seen to deploy spare before the change either.*supply`},
		},
		"but a file that this app forgets": {
			tree: base + "-- spare/kustomization.yaml --\nresources: []\n-- spare/web.yaml --\n" + web(), want: []string{`^unrendered: spare/web.yaml`},
		},
		"a new component, which waits for its first user": {
			tree: base + added("-- backup/kustomization.yaml --\n{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [a.yaml]}\n-- backup/a.yaml --\n"+configMap("a", "")),
			want: []string{`^no cluster renders backup/a.yaml, backup/kustomization.yaml: nothing uses the component backup yet`},
		},
		"a list of bases that was not used before either": {
			tree: cluster("prod") + kustomization("apps", "path: ./bases/web") + "-- bases/web/web.yaml --\n" + configMap("a", "") + "-- bases/kustomization.yaml --\nresources: [«|web»]\n",
			want: []string{`^no cluster renders bases/kustomization.yaml: nothing was seen to deploy bases before the change either`},
		},
		"a directory that Argo CD syncs": {
			tree: base + "-- argo/root.yaml --\n" + object("argoproj.io/v1alpha1", "Application", "name: root", "spec: {sources: [{path: argo/apps}, {path: .}]}") +
				"-- argo/apps/web.yaml --\n" + web() + "-- spare/web.yaml --\n" + web(),
			want: []string{`^unrendered: spare/web.yaml`, `^no cluster renders argo/apps/web.yaml: an Application of Argo CD syncs argo/apps$`},
		},
		"a spare file that only moves": {
			tree: base + "-- «old|new»/web.yaml --\n" + configMap("web", ""), want: []string{`^no cluster renders new/web.yaml: it only moves`, `^no cluster renders old/web.yaml`},
		},
		"in a cluster named test": {tree: base + "-- clusters/test/web.yaml --\n" + web(), want: []string{`^unrendered: clusters/test/web.yaml`}},
		"prose and other tools' settings": {
			tree: base + "-- README.md --\n«a|b»\n-- .github/workflows/ci.yaml --\n" + web() + "-- kind.yaml --\n{apiVersion: kind/v1, kind: Cluster, name: «a|b»}\n",
		},
		"in a hidden directory": {tree: base + "-- .k8s/web.yaml --\n" + web(), want: []string{`^no cluster renders .k8s/web.yaml: `}},
		"only line endings":     {tree: base + "-- spare.yaml --\n# a«|\r»\n" + configMap("spare", "")},
		"what the source ignores": {
			tree: prod() + "-- .sourceignore --\n/apps/drafts/\n" + appsWithWeb() + "-- apps/drafts/next.yaml --\n" + configMap("draft", "v: «1|2»"),
			want: []string{changesWeb, `^apps/drafts/next.yaml changes, and Flux does not get it`},
		},
		"in a repository of several clusters": {
			tree: base + cluster("test") + appsWithWeb(), want: []string{`^\[\]`, `^unrendered: apps/web.yaml`, `^\[prod\]`, `^\[test\]`},
		},
	})
}

func TestSources(t *testing.T) {
	from := func(spec string) string {
		return cluster("prod") + gitRepository("second", spec) + kustomizationOf("apps", "GitRepository, name: second", "path: apps") + appsWithWeb()
	}
	const unrendered = `^unrendered: apps/web.yaml`
	play(t, map[string]change{
		"another spelling":   {tree: from("url: 'ssh://git@git.example/acme/fleet.git', ref: {branch: main}"), want: []string{changesWeb}},
		"another repository": {tree: from("url: 'https://git.example/acme/other'"), want: []string{unrendered + `.* If GitRepository/flux-system/second is this repository, add .*sources: `}},
		"another branch":     {tree: from(ownURL + ", ref: {branch: team}"), want: []string{unrendered, `follows the branch team, which this clone does not have`}},
		"a tag":              {tree: from(ownURL + ", ref: {tag: v1}"), want: []string{unrendered, `is pinned to v1, which this clone does not have`}},
		"a sparse checkout":  {tree: from(ownURL + ", sparseCheckout: [other]"), want: []string{`Flux does not get it`}},
		"a tenant's flux-system": {
			tree: cluster("prod") + object("source.toolkit.fluxcd.io/v1", "GitRepository", "name: flux-system, namespace: team", "spec: {url: 'https://git.example/team'}") +
				kustomizationOf("apps", "GitRepository, name: flux-system, namespace: team", "path: apps") + appsWithWeb(),
			want: []string{unrendered + `.* If GitRepository/team/flux-system is this repository`},
		},
		"its own ignore": {tree: from(ownURL + ", ignore: web.yaml"), want: []string{`Flux does not get it`}},
		"one that an untouched Kustomization applies": {
			tree: cluster("prod") + pruning("sources", "") + kustomizationOf("apps", "GitRepository, name: second", "path: apps") +
				"-- sources/second.yaml --\n" + gitRepository("second", ownURL) + appsWithWeb(),
			want: []string{changesWeb},
		},
	})
}

func TestArtifactGenerators(t *testing.T) {
	generator := func(sources, copies string) string {
		return cluster("prod") + object("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "name: split, namespace: flux-system",
			"spec: {sources: [{alias: repo, kind: GitRepository, name: flux-system}"+sources+"], artifacts: [{name: part, copy: ["+copies+"]}]}")
	}
	builds := kustomizationOf("apps", "ExternalArtifact, name: part", "path: ./")
	installs := helmRelease("web", "chartRef: {kind: ExternalArtifact, name: part, namespace: flux-system}")
	const mergesValues = `{from: "@repo/values.yaml", to: "@artifact/web/values.yaml", strategy: Merge}`
	play(t, map[string]change{
		"a copy": {tree: generator("", `{from: "@repo/apps/**", to: "@artifact/"}`) + builds + appsWithWeb(), want: []string{changesWeb}},
		"an exclusion": {
			tree: generator("", `{from: "@repo/apps/**", to: "@artifact/", exclude: [web.yaml]}`) + builds + appsWithWeb() + "-- apps/other.yaml --\n" + configMap("other", ""),
			want: []string{`^unrendered: apps/web.yaml`},
		},
		"a merge of values": {
			tree: generator("", `{from: "@repo/charts/web/", to: "@artifact/"}, `+mergesValues) + installs + chart("web", configMap("web", `v: "{{ .Values.v }}{{ .Values.w }}"`)) +
				"-- charts/web/values.yaml --\n{v: a, w: b}\n-- values.yaml --\nw: «c|d»\n",
			want: []string{`^changed shop/HelmRelease/web/shop/ConfigMap/web.yaml \| v: ad$`},
		},
		"into a chart from elsewhere": {
			tree: generator(", {alias: vendor, kind: OCIRepository, name: vendor}", `{from: "@vendor/web/", to: "@artifact/"}, `+mergesValues) + installs + "-- values.yaml --\nw: «c|d»\n",
			want: []string{`^unrendered: values.yaml`},
		},
		"a path that goes": {
			tree: generator("", `{from: "@repo/apps/", to: "@artifact/"}`) + builds + "«-- apps/web.yaml --\n" + configMap("web", "") + "|»",
			want: []string{`^to: ArtifactGenerator/flux-system/split: artifact part: copying @repo/apps/ .* no such path`},
		},
	})
}

func TestResourceSets(t *testing.T) {
	set := func(spec string) string {
		return cluster("prod") + object("fluxcd.controlplane.io/v1", "ResourceSet", "name: set, namespace: shop", "spec: {"+spec+"}")
	}
	provider := func(spec string) string {
		return object("fluxcd.controlplane.io/v1", "ResourceSetInputProvider", "name: the-team, namespace: shop, labels: {a: b}", spec)
	}
	template := func(input string) string {
		return "resources: [{apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: shop}, data: {v: '<< inputs." + input + " >>'}}]"
	}
	static, fromService := provider("spec: {type: Static, defaultValues: {v: «old|new»}}"), "spec: {type: GitHubPullRequest}"
	const noSchema = `^only the metadata of 1 changed object was validated, for lack of a CRD \(ResourceSet`
	const changesProvider, changesSet = `^changed shop/ResourceSetInputProvider`, `^changed shop/ResourceSet/set.yaml`
	play(t, map[string]change{
		"its own inputs":      {tree: set("inputs: [{v: «old|new»}], " + template("v")), want: []string{changesWeb, changesSet, noSchema}},
		"a static provider":   {tree: set("inputsFrom: [{name: the-team}], "+template("v")) + static, want: []string{changesWeb, changesProvider, noSchema}},
		"one that it selects": {tree: set("inputsFrom: [{selector: {matchLabels: {a: b}}}], "+template("v")) + static, want: []string{changesWeb, changesProvider, noSchema}},
		"permutations": {
			tree: set("inputStrategy: {name: Permute}, inputs: [{a: b}], inputsFrom: [{name: the-team}], "+template("the_team.v")) + static, want: []string{changesWeb, changesProvider, noSchema},
		},
		"a template of Kustomizations": {
			tree: set(`inputs: [{dir: apps}], resourcesTemplate: "`+kustomization("apps", "path: << inputs.dir >>")[4:]+`"`) + appsWithWeb(), want: []string{changesWeb},
		},
		"an empty provider empties the product": {
			tree:     set("inputStrategy: {name: Permute, includeEmptyProviders: «false|true»}, inputs: [{v: a}], inputsFrom: [{name: the-team}], "+template("set.v")) + provider(fromService),
			supplied: provider(fromService), want: []string{`^pruned shop/ConfigMap/web`, changesSet, noSchema},
		},
		"an object in two steps": {
			tree: set("inputs: [{v: a}], steps: [{name: a, " + template("v") + "}«|, {name: b, " + template("v") + "}»]"), want: []string{changesSet, noSchema, `ConfigMap/shop/web is in two steps`},
		},
		"slugify": {tree: set("inputs: [{v: «a|Größe & Co»}], " + template("v | slugify")), want: []string{`v: grosse-and-co$`, changesSet, noSchema}},
		"a Secret": {
			tree: set("resources: [{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: default}, stringData: {a: «hunter2|hunter3»}}]"),
			want: []string{`^changed default/Secret/key.yaml \| a: '\*\*\* \(after\)'$`, changesSet + ` \| - '\*\*\* \(after\)'$`, noSchema},
		},
		"a provider that asks a service": {
			tree: set("inputsFrom: [{name: the-team}], "+template("«a|b»")) + provider(fromService), want: []string{changesSet, `gets its inputs from a service`, noSchema},
		},
		"and is supplied": {
			tree:     set("inputsFrom: [{name: the-team}], "+template("«a|b»")) + provider(fromService),
			supplied: provider(fromService + ", status: {exportedInputs: [{a: old, b: new}]}"), want: []string{changesWeb, changesSet, noSchema},
		},
	})
}

// Flux's example repository has this layout, with an empty gotk-sync.yaml until someone bootstraps it.
func TestThePathInAGeneratedArtifactSaysNothingOfTheRepository(t *testing.T) {
	generator := object("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "name: split, namespace: flux-system",
		"spec: {sources: [{alias: repo, kind: GitRepository, name: flux-system}], artifacts: [{name: apps, copy: [{from: '@repo/apps/staging/**', to: '@artifact/staging/'}]}]}")
	play(t, map[string]change{"the path is also the cluster's name": {
		tree: "-- clusters/staging/apps.yaml --\n" + generator + kustomizationOf("apps", "ExternalArtifact, name: apps", "path: ./staging") + "-- apps/staging/web.yaml --\n" + web(),
		want: []string{`^changed shop/ConfigMap/web.yaml`},
	}})
}

func TestARepositoryThatIsPublishedAsSeveralArtifacts(t *testing.T) {
	artifact := func(name, url string) string {
		return object("source.toolkit.fluxcd.io/v1", "OCIRepository", "name: "+name+", namespace: flux-system", "spec: {interval: 1h, url: '"+url+"'}")
	}
	tree := func(url string) string {
		return "-- clusters/prod/sync.yaml --\n" + artifact("flux-system", "oci://registry.example/acme/cluster") + kustomizationOf("flux-system", "OCIRepository, name: flux-system", "path: ./clusters/prod") +
			artifact("apps", url) + kustomizationOf("apps", "OCIRepository, name: apps", "path: ./") + appsWithWeb()
	}
	play(t, map[string]change{
		"beside the cluster's own": {tree: tree("oci://registry.example/acme/apps"), want: []string{`^no cluster renders apps/web.yaml: .*OCIRepository/flux-system/apps.*sources: `}},
		"from a vendor":            {tree: tree("oci://registry.example/vendor/apps"), want: []string{`^unrendered: apps/web.yaml`}},
	})
}

func TestWhatABuildFetches(t *testing.T) {
	const unreachable = "'http://127.0.0.1:1/a.yaml'"
	play(t, map[string]change{
		"a base under the old field": {
			tree: prod() + appsWithWeb() + "-- apps/kustomization.yaml --\n{bases: [" + unreachable + "], resources: [web.yaml]}\n", want: []string{changesWeb, `it is built without one base`},
		},
		"a generator's file": {
			tree: prod() + appsWithWeb() + "-- apps/kustomization.yaml --\n{configMapGenerator: [{name: a, files: [" + unreachable + "]}], resources: [web.yaml]}\n", want: []string{`^to: .*127.0.0.1:1/a.yaml`},
		},
	})
}

func TestANestedFailureNamesOnlyItsDirectory(t *testing.T) {
	tree := prod() + "-- apps/kustomization.yaml --\nresources: [a]\n-- apps/a/kustomization.yaml --\nresources: [b]\n-- apps/a/b/kustomization.yaml --\n{resources: [web.yaml]«|, spec: {}»}\n-- apps/a/b/web.yaml --\n" + configMap("web", "")
	play(t, map[string]change{"two levels down": {tree: tree, want: []string{`^to: Kustomization/flux-system/apps: apps/a/b: invalid Kustomization: json: unknown field "spec"$`}}})
}
