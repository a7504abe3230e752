package drift_test

import (
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/desired/live"
	"github.com/fluxguard/fluxguard/internal/diff/preview"
	"github.com/fluxguard/fluxguard/internal/diff/source/chartrepo"
	"github.com/fluxguard/fluxguard/test/must"
)

// expectPreview compares the changed lines of a preview, under their files.
func (n tenant) expectPreview(selection desired.Selection, path string, values map[string]any, want string) {
	n.t.Helper()
	options := preview.Options{Charts: chartrepo.New(n.t.TempDir()), Values: values}
	cluster, err := live.Connect(n.Config, n.Client.RESTMapper(), nil)
	must.Succeed(n.t, err)
	options.Path = path
	sections, err := preview.Run(n.t.Context(), cluster, selection, options)
	must.Succeed(n.t, err)
	var got string
	for _, section := range sections {
		for _, line := range append(section.Errors, section.Notes...) {
			got += "\n" + line
		}
		for _, file := range section.Changed() {
			got += "\n" + string(file.Action()) + " " + file.Path + section.Refusal(file).Message
			for _, line := range strings.Split(file.Unified(), "\n")[2:] {
				if file.Action() == "changed" && line != "" && (line[0] == '+' || line[0] == '-') {
					got += "\n" + line[:1] + strings.TrimSpace(line[1:])
				}
			}
		}
	}
	if got != n.expand(want) {
		n.t.Errorf("got:%s\nwant:%s", got, n.expand(want))
	}
}

func testPreview(t *testing.T, c cluster) {
	n := c.tenant(t, "preview")
	dir := n.deploy("-- app.yaml --\n"+app()+`---
{apiVersion: v1, kind: ConfigMap, metadata: {name: old, namespace: NS}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, namespace: NS, annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}}}`, "")
	n.expectPreview(n.app(), dir, nil, "")

	// Flux reverts what kubectl added, and leaves what another field manager did.
	n.run("kubectl set env deploy/web HOTFIX=1")
	n.run("kubectl set env deploy/web STAYS=1 --field-manager=alice")
	next := strings.NewReplacer("1.0.0", "1.1.0", "            - {name: MODE, value: production}\n", "").Replace(app())
	change := n.files("-- app.yaml --\n" + next + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: new, namespace: NS}}")
	n.expectPreview(n.app(), change, nil, `
created NS/ConfigMap/new.yaml
pruned NS/ConfigMap/old.yaml
changed NS/Deployment/web.yaml
-- name: MODE
-value: production
-- name: HOTFIX
-value: "1"
-image: ghcr.io/acme/web:1.0.0
+image: ghcr.io/acme/web:1.1.0`)

	// The proof of a preview is that applying the change leaves nothing to preview.
	n.reconcile("app", change, "v2")
	n.expectPreview(n.app(), change, nil, "")
	if env := n.run("kubectl set env deploy/web --list"); strings.Contains(env, "HOTFIX") || !strings.Contains(env, "STAYS") {
		t.Errorf("Flux did not do as previewed:\n%s", env)
	}
}

func testPreviewFollowsVariables(t *testing.T, c cluster) {
	n := c.tenant(t, "variables")
	repository := func(colour string) string {
		return n.parentAndChild("  postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}\n",
			"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: vars, namespace: NS}, data: {colour: "+colour+"}}", `{paint: "${colour}"}`)
	}
	n.deployParentAndChild(repository("blue"))
	n.expectPreview(n.app(), repository("green"), nil, `
changed NS/ConfigMap/vars.yaml
-colour: blue
+colour: green
changed NS/ConfigMap/web.yaml
-paint: blue
+paint: green`)
}

func testPreviewOfImmutableField(t *testing.T, c cluster) {
	n := c.tenant(t, "immutable")
	const frozen = "-- app.yaml --\n{apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: NS}, immutable: true, data: {colour: blue}}"
	n.deploy(frozen, "")
	change := n.files(strings.Replace(frozen, "blue", "green", 1))
	n.plugin("diff ks/app --path "+change, 1, "1 changed, 1 refused$", "^# refused: .*immutable")

	n.run("kubectl patch ks/app --type=merge -p", `{"spec":{"force":true}}`)
	n.plugin("diff ks/app --path "+change, 1, "1 changed$", "Flux will delete it and create it anew")
}

// helm-controller installs a chart from an OCIRepository as VERSION+DIGEST.
func testPreviewOfStampedChart(t *testing.T, c cluster) {
	n := c.tenant(t, "stamped")
	chart := func(version string) string {
		return n.files("-- Chart.yaml --\n{apiVersion: v2, name: web, version: " + version + `}
-- templates/config.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: web, labels: {helm.toolkit.fluxcd.io/name: web, helm.toolkit.fluxcd.io/namespace: NS}}
data: {chart: "v{{ .Chart.Version }}", revision: "r{{ .Release.Revision }}"}`)
	}
	n.run("helm install web " + chart("1.0.0+d9f6e0e74e34"))
	n.apply(`apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web, namespace: NS}
spec: {interval: 10m, chartRef: {kind: OCIRepository, name: web}}`)
	n.plugin("diff hr/web --path "+chart("1.0.0"), 1, `^   chart: v1.0.0\+d9f6e0e74e34\n-  revision: r1\n\+  revision: r2$`)
	n.plugin("diff hr/web --path "+chart("1.1.0"), 1, `^\+  chart: v1.1.0$`)
}
