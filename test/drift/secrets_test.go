package drift_test

import (
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/test/fluxsim"
)

// discreet is plugin for output that must hold no password. All begin with "hunter".
func (n tenant) discreet(line string, code int, patterns ...string) {
	n.t.Helper()
	const inBase64 = "aHVudGVy"
	if out := n.plugin(line, code, patterns...); strings.Contains(out, "hunter") || strings.Contains(out, inBase64) {
		n.t.Errorf("%s printed a secret:\n%s", line, out)
	}
}

// parentAndChild is a repository in which the Kustomization app applies the
// Kustomization shop, with further lines of spec, and shop a ConfigMap with data.
func (n tenant) parentAndChild(spec, siblings, data string) string {
	return n.files("-- app/all.yaml --\n" + fluxsim.Kustomization(n.name, "shop", "repo") + "  path: ./shop\n" + spec + siblings +
		"\n-- shop/all.yaml --\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: web, namespace: NS}\ndata: " + data)
}

func (n tenant) deployParentAndChild(dir string) {
	n.apply(gitRepository + "---\n" + fluxsim.Kustomization(n.name, "app", "repo") + "  path: ./app\n")
	n.publish("gitrepo/repo", dir, "v1")
	n.reconcile("app", dir+"/app", "v1")
	n.reconcile("shop", dir+"/shop", "v1")
}

func testSubstitutedSecrets(t *testing.T, c cluster) {
	n := c.tenant(t, "substituted")
	n.run("kubectl create secret generic vars --from-literal=password=hunter2")
	dir := n.parentAndChild("  postBuild: {substituteFrom: [{kind: Secret, name: vars}]}\n", "", `{dsn: "u:${password}@db"}`)
	n.deployParentAndChild(dir)

	withoutTheSecret := n.parentAndChild("", "", "{colour: blue}")
	n.discreet("diff ks/app --path "+withoutTheSecret, 1, `^# Kustomization/NS/shop: 1 changed$`, `^-  dsn: '\*\*\*'$`, `^\+  colour: blue$`)

	n.run("kubectl patch secret/vars -p", `{"stringData":{"password":"hunter3"}}`)
	n.discreet("drift ks/app -o json", 0, `"state": "pending"`, `"path": "data.dsn"`)
	n.discreet("diff ks/app --path "+dir, 1, `^-  dsn: '\*\*\* \(before\)'$`)
}

func testRotatedHelmSecret(t *testing.T, c cluster) {
	n := c.tenant(t, "rotated")
	chart := n.files(chartFiles())
	n.run("helm install web " + chart + " --set password=hunter2")
	n.apply(`{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: NS}, stringData: {password: hunter3}}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web, namespace: NS}
spec:
  interval: 10m
  chart: {spec: {chart: web, sourceRef: {kind: HelmRepository, name: charts}}}
  valuesFrom: [{kind: Secret, name: db, valuesKey: password, targetPath: password}]`)

	n.discreet("diff hr/web --path "+chart, 1, `^-  dsn: '\*\*\* \(before\)'$`)
	n.run("kubectl annotate secret/web --field-manager=kapp", `kapp.k14s.io/original={"stringData":{"token":"hunter4"}}`)
	n.discreet("drift secret/web", 1, `added metadata.annotations\[kapp.k14s.io/original\]: "\*\*\*"`)
	n.run("kubectl delete secret/web")
	n.discreet("diff hr/web --path "+chart+" -o markdown", 1, "Secret/web.yaml` created", `token: '\*\*\*'`)
	n.run("kubectl patch cm/web -p", `{"data":{"dsn":null}}`)
	n.discreet("drift hr/web -o yaml", 1, "path: data.dsn")
}
