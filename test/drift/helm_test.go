package drift_test

import (
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

func chartFiles() string {
	return `-- Chart.yaml --
{apiVersion: v2, name: web, version: 1.0.0}
-- values.yaml --
{colour: blue, password: none, optional: true}
-- templates/app.yaml --
` + strings.NewReplacer(", namespace: NS", "", "{colour: blue}", `
  colour: {{ .Values.colour }}
  dsn: u:{{ .Values.password }}@db
  {{- if .Values.optional }}
  optional: here
  {{- end }}`).Replace(app()) + `
-- templates/secret.yaml --
apiVersion: v1
kind: Secret
metadata: {name: web}
stringData:
  token: {{ randAlphaNum 16 }}
  conf: |
    salt={{ randAlphaNum 8 }}
    level={{ .Values.level }}
-- templates/optional.yaml --
{{ if .Values.optional }}{apiVersion: v1, kind: ConfigMap, metadata: {name: optional}}{{ end }}
`
}

// Helm 3 updates, and Helm 4 applies server-side.
func testPlainHelm(t *testing.T, c cluster) {
	for _, helm := range []string{"helm", "helm3"} {
		t.Run(helm, func(t *testing.T) {
			n := c.tenant(t, helm)
			chart := n.files(chartFiles())
			n.run(helm + " install web " + chart + " --set colour=red")
			n.run(helm + " upgrade web " + chart + " --set colour=green")
			release := desired.Selection{Targets: []objmeta.ID{{Kind: flux.Helm, Namespace: n.name, Name: "web"}}}

			checker := n.checker()
			n.expectReports(checker.check(t, release), "\nHelm/web clean")
			if _, dryRuns := checker.Work(); dryRuns != 0 {
				t.Errorf("%d dry-runs, want none", dryRuns)
			}
			n.expectPreview(release, chart, nil, "")
			n.expectPreview(release, chart, map[string]any{"optional": false, "colour": "pink"}, `
pruned NS/ConfigMap/optional.yaml
changed NS/ConfigMap/web.yaml
-colour: green
+colour: pink
-optional: here`)

			n.expectPreview(release, chart, map[string]any{"level": "debug"}, `
changed NS/Secret/web.yaml
-conf: '*** (before)'
+conf: '*** (after)'`)

			n.run("kubectl patch secret/web -p", `{"stringData":{"token":"stolen","extra":"x"}}`)
			n.run("kubectl set env deploy/web DEBUG=1")
			n.expect(desired.Selection{Targets: []objmeta.ID{objmeta.NamespaceID(n.name)}}, `
Helm/web drifted
  Secret/web changed data.token: *** -> *** by "kubectl-patch"
  Secret/web added data.extra: <nil> -> *** by "kubectl-patch"
  Deployment/web added `+container+`.env[name=DEBUG]: <nil> -> map[name:DEBUG value:1] by "kubectl-set"`)
		})
	}
}

func testHelmRelease(t *testing.T, c cluster) {
	n := c.tenant(t, "release")
	chart := n.files(chartFiles())
	n.apply(`{apiVersion: v1, kind: Secret, metadata: {name: values, namespace: NS}, stringData: {values.yaml: "password: hunter2"}}`)
	n.deploy(`-- release.yaml --
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: NS}
spec:
  interval: 10m
  releaseName: web
  chart: {spec: {chart: web, sourceRef: {kind: HelmRepository, name: charts}}}
  valuesFrom: [{kind: Secret, name: values}]
  driftDetection: {ignore: [{paths: [/spec/replicas], target: {kind: Deployment}}]}
`, "")
	n.expect(n.app(), "\nHelmRelease/shop pending\nKustomization/app clean")

	n.run("helm install web " + chart + " --set password=hunter2")
	n.run("kubectl scale deploy/web --replicas=4")
	n.run("kubectl patch cm/web -p", `{"data":{"colour":"red","dsn":"u:other@db"}}`)
	n.run("kubectl delete sa/web")
	n.run("kubectl label svc/web helm.toolkit.fluxcd.io/driftDetection=disabled --field-manager=mesh-controller")
	n.expect(n.app(), `
HelmRelease/shop drifted
  ServiceAccount/web missing
  ConfigMap/web changed data.colour: blue -> red by "kubectl-patch"
  ConfigMap/web changed data.dsn: *** -> *** by "kubectl-patch"
  Service/web not compared
Kustomization/app clean`)

	// Without a path, a preview renders the chart that Flux has fetched.
	n.apply(`apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmChart
metadata: {name: NS-shop, namespace: NS}
spec: {interval: 1m, chart: web, sourceRef: {kind: HelmRepository, name: charts}}`)
	n.publish("helmchart/NS-shop", n.files(strings.ReplaceAll("\n"+chartFiles(), "\n-- ", "\n-- web/")), "1.0.0")
	n.run("kubectl label deploy,svc,cm,netpol,secret --all helm.toolkit.fluxcd.io/name=shop helm.toolkit.fluxcd.io/namespace=NS")
	n.expectPreview(desired.Selection{Targets: []objmeta.ID{{Group: "helm.toolkit.fluxcd.io", Kind: flux.HelmRelease, Namespace: n.name, Name: "shop"}}}, "", nil, `
changed NS/ConfigMap/web.yaml
-colour: red
-dsn: '*** (before)'
+colour: blue
+dsn: '*** (after)'
changed NS/Deployment/web.yaml
-replicas: 4
+replicas: 2
created NS/ServiceAccount/web.yaml`)

	// The password stays hidden when the release is named as Helm's, and when its Secret is gone.
	n.run("kubectl delete secret/values")
	n.run("kubectl label deploy,svc,cm,netpol,secret --all helm.toolkit.fluxcd.io/name- helm.toolkit.fluxcd.io/namespace-")
	n.expect(desired.Selection{Targets: []objmeta.ID{{Kind: flux.Helm, Namespace: n.name, Name: "web"}}}, `
HelmRelease/shop drifted
  ServiceAccount/web missing
  ConfigMap/web changed data.colour: blue -> red by "kubectl-patch"
  ConfigMap/web changed data.dsn: *** -> *** by "kubectl-patch"
  Service/web not compared`)
}
