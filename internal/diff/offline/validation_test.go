package offline_test

import (
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/internal/diff/offline"
)

func encrypted(name, keys string) string {
	return object("v1", "Secret", "name: "+name+", namespace: flux-system", "stringData: {"+keys+": 'ENC[AES256_GCM,data:a]'}, sops: {version: 3.9.0}")
}

func probe(spec string) string {
	return object("example.com/v1", "Probe", "name: a, namespace: shop", "spec: {"+spec+"}")
}

func probeDefinition(properties string) string {
	return strings.Replace(definition(""), "{type: object}", "{type: object, properties: {spec: {type: object, "+properties+"}}}", 1)
}

func TestWhatWillNotApply(t *testing.T) {
	withSpec := func(more string) string { return strings.Replace(deployment("", ""), "spec: {", "spec: {"+more, 1) }
	const size = "properties: {size: {type: integer}}"
	play(t, map[string]change{
		"an unknown field": {tree: prod() + apps() + withSpec("«|replica: 2, »"), want: []string{`^changed`, `^refused: .* is invalid: spec.replica: unknown field$`}},
		"one that was there before": {
			tree: prod() + apps() + withSpec("replica: 2, replicas: «1|2», "), want: []string{`^changed`, `it is invalid as it was before the change: spec.replica`},
		},
		"a number after substitution": {
			tree: cluster("prod") + pruning("apps", "postBuild: {substitute: {PORT: '80'}}") + apps() + configMap("web", "port: '«1|${PORT}»'"),
			want: []string{`^changed`, `^refused: .*ConfigMap/shop/web is invalid: data: must be a text, and is a number$`},
		},
		"a variable that is not known": {
			tree: cluster("prod") + pruning("apps", "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}") + apps() + withSpec("replicas: «1|'${COUNT}'», "),
			want: []string{`^changed`, `its variables stay`},
		},
		"quotes that only the cluster has": {
			tree: cluster("prod") + pruning("apps", "postBuild: {substitute: {LIST: '[{a: b}]'}, substituteFrom: [{kind: Secret, name: vars}]}") + apps() +
				configMap("web", "v: «old|new», list: '${q}${LIST}${q}'"),
			want: []string{changesWeb, `its variables stay`},
		},
		"a known value that needs quotes, beside an unknown one": {
			tree: cluster("prod") + pruning("apps", "postBuild: {substitute: {TEXT: '«a|a: b»'}, substituteFrom: [{kind: Secret, name: vars}]}") + apps() + configMap("web", "v: '${TEXT} at ${HOST}'"),
			want: []string{`^changed flux-system`, `its variables stay`, `^to: .*makes the YAML invalid`},
		},
		"an event source that Flux Operator adds": {
			tree: prod() + apps() + added(object("notification.toolkit.fluxcd.io/v1beta3", "Alert", "name: a, namespace: shop", "spec: {providerRef: {name: a}, eventSources: [{kind: FluxInstance, name: '*'}]}")+
				object("notification.toolkit.fluxcd.io/v1", "Receiver", "name: a, namespace: shop", "spec: {type: generic, secretRef: {name: a}, resources: [{kind: ResourceSet, name: a}, {kind: Typo, name: a}]}")),
			want: []string{`^created`, `^created`, `^refused: shop/Receiver/a.yaml: .* is invalid: spec.resources\[1\].kind: [^;]*$`},
		},
		"a build that fails on a second copy": {
			tree: prod() + "-- apps/kustomization.yaml --\nresources: [a.yaml«|, b.yaml»]\n-- apps/a.yaml --\n" + configMap("a", "") + "-- apps/b.yaml --\n" + configMap("a", ""),
			want: []string{`^to: Kustomization/flux-system/apps: b.yaml: may not add resource with an already registered id: ConfigMap.v1.\[noGrp\]/a.shop$`},
		},
		"no namespace": {
			tree: cluster("prod") + pruning("apps", "«targetNamespace: shop|»") + apps() + object("v1", "ConfigMap", "name: a", ""),
			want: []string{`^created`, `^changed`, `^pruned`, `^refused: .*metadata.namespace: required`},
		},
		"a removed API": {
			tree:    prod() + apps() + added(object("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", "name: a", "")),
			options: func(o *offline.Options) { o.Flags.KubeVersion = "1.32" },
			want:    []string{`^created`, `^refused: .*Kubernetes 1.32 has removed .* Use flowcontrol.apiserver.k8s.io/v1$`},
		},
		"that some supported version has": {tree: prod() + apps() + added(object("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", "name: a", "")), want: []string{`^created`}},
		"a rule of Flux's CRD": {
			tree: prod() + apps() + helmRelease("web", localChart("web")+"«|, chartRef: {kind: HelmChart, name: a}»") + chart("web", ""),
			want: []string{`^changed`, `^refused: .*either chart or chartRef must be set`, `^broken`, `not rendered`, `its source is no longer`},
		},
		"a CRD that an untouched Kustomization applies": {
			tree: prod() + pruning("crds", "") + "-- crds/all.yaml --\n" + probeDefinition(size) + apps() + probe("size: «1|large»"),
			want: []string{`^changed`, `^refused: .*spec.size: must be of type integer`},
		},
		"a CRD that loses a field in use": {
			tree: prod() + pruning("crds", "") + "-- crds/all.yaml --\n" + probeDefinition("properties: {«size|count»: {type: integer}}") + apps() + probe("size: 1"),
			want: []string{`^changed _cluster`, `^refused: shop/Probe/a.yaml: .*spec.size: unknown field$`},
		},
		"a field that may not change": {
			tree:     prod() + apps() + probe("size: «1|2»"),
			supplied: probeDefinition(size + ", x-kubernetes-validations: [{rule: self.size == oldSelf.size, message: it is fixed}]"),
			want:     []string{`^changed`, `^refused: .*spec: it is fixed$`},
		},
		"Recreate over a default": {tree: prod() + apps() + withSpec("«|strategy: {type: Recreate}, »"), want: []string{`^changed`, `^refused: .*keeps its default one`}},
		"unless Helm applies it client-side": {
			tree: prod() + apps() + helmRelease("web", localChart("web")+", upgrade: {serverSideApply: disabled}") + chart("web", withSpec("«|strategy: {type: Recreate}, »")),
			want: []string{`^changed`},
		},
		"a Secret without decryption": {tree: prod() + apps() + added(encrypted("a", "b")), want: []string{`^created`, `^refused: .*has no spec.decryption`}},
		"with it":                     {tree: cluster("prod") + pruning("apps", "decryption: {provider: sops}") + apps() + added(encrypted("a", "b")), want: []string{`^created`}},
		"a variable's name": {
			tree: cluster("prod") + pruning("apps", "postBuild: {substitute: {«a|a-b»: c}}") + apps() + configMap("web", ""),
			want: []string{`^changed`, `^refused: .* the variable "a-b"`},
		},
	})
}

func TestWhatOnlyTheClusterHas(t *testing.T) {
	release := func(spec, template string) string {
		return cluster("prod") + pruning("apps", "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}") + apps() +
			helmRelease("web", localChart("web")+", "+spec) + chart("web", template+web())
	}
	const inRelease = `^changed shop/HelmRelease/web/shop/ConfigMap/web.yaml`
	const schema = "-- charts/web/values.schema.json --\n" + `{"additionalProperties": false, "properties": {"host": {"pattern": "^[a-z.]+$"}}}` + "\n"
	service := object("v1", "Service", "name: kubernetes, namespace: default", "spec: {clusterIP: 10.0.0.1}")
	const looksUp = `# {{ (lookup "v1" "Service" "default" "kubernetes").spec.clusterIP }}` + "\n"
	play(t, map[string]change{
		"a variable meets a schema": {tree: release("values: {host: 'web.${DOMAIN}'}", "") + schema, want: []string{inRelease}},
		"which still holds for the rest": {
			tree: release("values: {host: 'web.${DOMAIN}'«|, hots: a»}", "") + schema, want: []string{`^changed`, `its variables stay`, `^to: .*chart web`, `^web`, `does not match|not allowed`, `does not match|not allowed`, `^$`},
		},
		"a required value": {
			tree: release("valuesFrom: [{kind: Secret, name: db, targetPath: password}]", `# {{ required "no" .Values.password }}`+"\n"), want: []string{inRelease, `its values are left out`},
		},
		"among others": {
			tree: release("valuesFrom: [{kind: Secret, name: db}]", `# {{ required "no" .Values.password }}`+"\n"), want: []string{`not rendered, for lack of Secret/shop/db`},
		},
		"a lookup":           {tree: release("", looksUp), want: []string{`not rendered, for lack of Service/default/kubernetes`}},
		"that is supplied":   {tree: release("", looksUp), supplied: service, want: []string{inRelease}},
		"an upgrade's guard": {tree: release("", `{{ if and .Release.IsUpgrade (not (lookup "v1" "Secret" "a" "b")) }}{{ fail "no" }}{{ end }}`+"\n"), want: []string{inRelease}},
	})
}

func TestAsHelmControllerUpgrades(t *testing.T) {
	release := func(spec, template string) string {
		return prod() + apps() + helmRelease("web", localChart("web")+", "+spec) + chart("web", template)
	}
	crds := "-- charts/web/crds/probe.yaml --\n" + probeDefinition("description: «a|b»")
	hook := func(event string) string {
		return object("v1", "ConfigMap", "name: a, annotations: {helm.sh/hook: "+event+"}", "data: {v: «old|new»}")
	}
	depending := func(dependencies, lock string) string {
		return prod() + apps() + helmRelease("web", localChart("web")) + chart("lib", configMap("'{{ .Chart.Name }}'", "")) + chart("extra", configMap("extra", "")) +
			"-- charts/web/Chart.yaml --\n{apiVersion: v2, name: web, version: 1.0.0, dependencies: [" + dependencies + "]}\n" + lock
	}
	const lib = "{name: lib, version: 1.x, repository: 'file://../lib'"
	play(t, map[string]change{
		"IsUpgrade":                              {tree: release("", "{{ if .Release.IsUpgrade }}\n"+web()+"{{ end }}\n"), want: []string{`^changed shop/HelmRelease/web/`}},
		"an upgrade's hook":                      {tree: release("", hook("pre-upgrade")), want: []string{`^changed shop/HelmRelease/web/`}},
		"an install's hook":                      {tree: release("", hook("pre-install"))},
		"crds/":                                  {tree: release("", "") + crds, want: []string{`changes 1 CRD in crds/, which Flux will not apply`}},
		"with CreateReplace":                     {tree: release("upgrade: {crds: CreateReplace}", "") + crds, want: []string{`^changed .*CustomResourceDefinition`}},
		"two aliases":                            {tree: depending(lib+", alias: a}«|, "+lib+", alias: b}»", ""), want: []string{`^created .*/ConfigMap/b.yaml`}},
		"a range that the local chart is not in": {tree: depending(strings.Replace(lib, "1.x", "«1|2».x", 1)+"}", ""), want: []string{`^to: .*has the version 1.0.0, and .* asks for 2.x`}},
		"a stale lock": {
			tree: depending(lib+"}«|, {name: extra, version: 1.x, repository: 'file://../extra'}»", "-- charts/web/Chart.lock --\ndependencies: [{name: lib, version: 1.0.0, repository: 'file://../lib'}]\n"),
			want: []string{`Flux goes by Chart.lock, and so leaves out the dependency extra`},
		},
	})
}

func TestASuppliedSecretStaysHiddenHoweverItIsWritten(t *testing.T) {
	const looksUp = `{{ if eq "«a|b»" "b" }}{{ (lookup "v1" "Secret" "shop" "db").data.key | quote }}{{ else }}none{{ end }}`
	tree := prod() + apps() + helmRelease("web", localChart("web")) + chart("web", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  key: "+looksUp+"\n")
	hidden := func(data string) change {
		return change{tree: tree, supplied: object("v1", "Secret", "name: db, namespace: shop", data), want: []string{`^changed .*ConfigMap/a.yaml \| key: '\*\*\* \(after\)'$`}}
	}
	play(t, map[string]change{
		"in plain text":    hidden("stringData: {key: correct horse battery}"),
		"in base64":        hidden("data: {key: Y29ycmVjdCBob3JzZSBiYXR0ZXJ5}"),
		"in wrapped lines": hidden(`data: {key: "Y29ycmVjdCBob3Jz\nZSBiYXR0ZXJ5\n"}`),
	})
}
