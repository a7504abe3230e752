package drift_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/drift"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/must"
)

// expect compares reports with a line for each manager, finding and skip.
func (n tenant) expect(selection desired.Selection, want string) []drift.Report {
	n.t.Helper()
	reports := n.checker().check(n.t, selection)
	n.expectReports(reports, want)
	return reports
}

func (n tenant) expectReports(reports []drift.Report, want string) {
	n.t.Helper()
	var got strings.Builder
	for _, report := range reports {
		fmt.Fprintf(&got, "\n%s/%s %s", report.Manager.Kind, report.Manager.Name, report.State)
		for i, finding := range append(report.Drift, report.Pending...) {
			prefix := "\n  " + finding.Object.Kind + "/" + finding.Object.Name
			if i >= len(report.Drift) {
				prefix += " (pending)"
			}
			if finding.Unconfirmed != "" {
				prefix += " (unconfirmed)"
			}
			if finding.Missing {
				got.WriteString(prefix + " missing")
			}
			for _, f := range finding.Fields {
				fmt.Fprintf(&got, "%s %s %s: %v -> %v by %q", prefix, f.Change, f.Path, f.Wanted, f.Live, f.Writer)
			}
		}
		for _, skip := range report.NotCompared {
			fmt.Fprintf(&got, "\n  %s/%s not compared", skip.Object.Kind, skip.Object.Name)
		}
	}
	if got.String() != n.expand(want) {
		details, _ := json.Marshal(reports)
		n.t.Errorf("got:%s\nwant:%s\nin full: %s", &got, n.expand(want), details)
	}
}

func app() string { return strings.NewReplacer("web-ID", "web").Replace(service) }

const container = "spec.template.spec.containers[name=web]"

func testHandMadeChanges(t *testing.T, c cluster) {
	n := c.tenant(t, "edits")
	n.deploy("-- app.yaml --\n"+app(), "")
	n.expect(n.app(), "\nKustomization/app clean")

	n.run("kubectl set image deploy/web web=hotfix:1")
	n.run("kubectl set env deploy/web DEBUG=1 --field-manager=alice")
	n.run("kubectl set env deploy/web MODE-")
	n.run("kubectl scale deploy/web --replicas=5")
	n.run("kubectl label sa/web owner=bob")
	n.run("kubectl delete cm/web")
	n.run("kubectl patch netpol/web --type=merge -p", `{"spec":{"podSelector":{"matchLabels":{"tier":"x"}}}}`)
	n.run("kubectl patch ks/app --type=merge -p", `{"spec":{"suspend":true}}`)
	reports := n.expect(n.app(), `
Kustomization/app drifted
  Deployment/web changed spec.replicas: 2 -> 5 by "kubectl"
  Deployment/web removed `+container+`.env[name=MODE]: map[name:MODE value:production] -> <nil> by ""
  Deployment/web changed `+container+`.image: ghcr.io/acme/web:1.0.0 -> hotfix:1 by "kubectl-set"
  Deployment/web added `+container+`.env[name=DEBUG]: <nil> -> map[name:DEBUG value:1] by "alice"
  ConfigMap/web missing
  ServiceAccount/web added metadata.labels.owner: <nil> -> bob by "kubectl-label"
  NetworkPolicy/web added spec.podSelector.matchLabels.tier: <nil> -> x by "kubectl-patch"`)
	if !reports[0].Suspended || reports[0].Drift[0].Fields[2].Time.IsZero() {
		t.Errorf("the report lacks the suspension or the time of the edit: %+v", reports[0])
	}

	n.expect(desired.Selection{Targets: []objmeta.ID{{Kind: "ConfigMap", Namespace: n.name, Name: "web"}}}, `
Kustomization/app drifted
  ConfigMap/web missing`)
}

// Scaling what nobody holds leaves no trace in managedFields, and Flux never undoes it.
func testScaledWithoutReplicasInGit(t *testing.T, c cluster) {
	n := c.tenant(t, "scaled")
	n.deploy("-- app.yaml --\n"+fluxsim.Deployment(n.name, "web", "web:1"), "")
	n.expect(n.app(), "\nKustomization/app clean")
	n.run("kubectl scale deploy/web --replicas=0")
	n.expect(n.app(), `
Kustomization/app drifted
  Deployment/web added spec.replicas: <nil> -> 0 by ""`)
}

func testNoFalseAlarms(t *testing.T, c cluster) {
	n := c.tenant(t, "quiet")
	manifests := app() + `---
apiVersion: v1
kind: Secret
metadata: {name: plain, namespace: NS}
stringData: {password: hunter2}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: NS}
spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: NS}
spec:
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: NS}
webhooks:
  - {name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {caBundle: Cg==, service: {name: a, namespace: NS}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: seed, namespace: NS, annotations: {kustomize.toolkit.fluxcd.io/ssa: IfNotPresent}}, data: {a: b}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: paused, namespace: NS, labels: {kustomize.toolkit.fluxcd.io/reconcile: Disabled}}, data: {a: b}}
`
	const token = "---\n{apiVersion: v1, kind: Secret, metadata: {name: token, namespace: NS}, stringData: {a: %s}%s}\n"
	dir := n.files("-- app.yaml --\n" + manifests + fmt.Sprintf(token, "'ENC[AES256_GCM,data:x]'", ", sops: {mac: x}"))
	n.apply(gitRepository + "---\n" + fluxsim.Kustomization(n.name, "app", "repo") +
		"  ignore: [{paths: [/data/colour], target: {kind: ConfigMap}}, {paths: [/metadata/labels/team]}, {paths: [/metadata/annotations]}]\n")
	n.publish("gitrepo/repo", dir, "v1")
	n.reconcileTo("app", manifests+fmt.Sprintf(token, "decrypted", ""), "v1")

	n.run("kubectl scale deploy/web --replicas=7")
	n.run("kubectl rollout restart sts/db")
	n.setStatus("deploy/web", `{"replicas":7}`)
	n.run("kubectl label deploy/web fluxguard.io/shared=true team=a")
	n.run("kubectl label sa/web mesh=on --field-manager=mesh-controller")
	n.run("kubectl patch validatingwebhookconfiguration/NS --field-manager=cert-manager-cainjector -p", `{"webhooks":[{"name":"a.example.com","clientConfig":{"caBundle":"Y2E="}}]}`)
	n.run("kubectl create cm paused")
	for _, name := range []string{"web", "seed", "paused"} {
		n.run("kubectl patch cm/"+name+" -p", `{"data":{"colour":"red"}}`)
	}

	checker := n.checker()
	n.expectReports(checker.check(t, n.app()), `
Kustomization/app clean
  ConfigMap/seed not compared
  ConfigMap/paused not compared
  Secret/token not compared`)
	if _, dryRuns := checker.Work(); dryRuns != 0 {
		t.Errorf("%d dry-runs, want none", dryRuns)
	}
}

func testRenderingAgreesWithFlux(t *testing.T, c cluster) {
	n := c.tenant(t, "render")
	n.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: vars, namespace: NS}, data: {region: eu}}
---
{apiVersion: v1, kind: Secret, metadata: {name: vars, namespace: NS}, stringData: {password: hunter2, pin: x1}}`)
	n.deploy(`-- kustomization.yaml --
resources: [app.yaml]
configMapGenerator: [{name: settings, literals: ["region=${region}", "tier=${tier:=free}", "zone=${zone}"]}]
-- app.yaml --
`+strings.Replace(app(), "{name: MODE, value: production}", `{name: DSN, value: "db://u:${password}@h"}
            - {name: PIN, value: "p-${pin^^}"}`, 1)+`
-- extra/kustomization.yaml --
{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, commonAnnotations: {extra: "yes"}}
`, `  targetNamespace: NS
  namePrefix: eu-
  components: [extra]
  images: [{name: ghcr.io/acme/web, newTag: 2.0.0}]
  commonMetadata: {labels: {team: shop}}
  patches: [{target: {kind: Deployment}, patch: '- {op: replace, path: /spec/replicas, value: 3}'}]
  postBuild:
    substitute: {zone: a}
    substituteFrom: [{kind: ConfigMap, name: vars}, {kind: Secret, name: vars}, {kind: Secret, name: absent, optional: true}]
`)
	n.expect(n.app(), "\nKustomization/app clean")

	n.run("kubectl set env deploy/eu-web DSN=db://u:other@h PIN=9")
	n.expect(n.app(), `
Kustomization/app drifted
  Deployment/eu-web changed `+container+`.env[name=DSN].value: *** -> *** by "kubectl-set"
  Deployment/eu-web changed `+container+`.env[name=PIN].value: *** -> *** by "kubectl-set"`)
}

func testPendingIsNotDrift(t *testing.T, c cluster) {
	n := c.tenant(t, "pending")
	dir := n.deploy("-- app.yaml --\n"+app(), "")
	next := strings.Replace(app(), "blue", "green", 1) + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: new, namespace: NS}}\n"
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "app.yaml"), []byte(n.expand(next)), 0o600))
	n.publish("gitrepo/repo", dir, "v2")
	const pending = `
  ConfigMap/web (pending) changed data.colour: green -> blue by "kustomize-controller"
  ConfigMap/new (pending) missing`
	n.expect(n.app(), "\nKustomization/app pending"+pending)

	n.run("kubectl delete sa/web")
	n.expect(n.app(), "\nKustomization/app drifted\n  ServiceAccount/web missing"+pending)
}

func testFollowsManagers(t *testing.T, c cluster) {
	n := c.tenant(t, "nested")
	child := func(name string) string {
		return "---\n" + fluxsim.Kustomization(n.name, name, "repo") + "  path: ./" + name + "\n"
	}
	// app manages itself, as a bootstrap does, and fights with loop over broken.
	dir := n.files("-- app/all.yaml --\n" + child("app") + child("broken") + child("loop") +
		"-- broken/bad.yaml --\na: b\n  c: d\n-- loop/all.yaml --\n" + child("broken") + app())
	n.apply(gitRepository + child("app"))
	n.publish("gitrepo/repo", dir, "v1")
	n.reconcile("app", dir+"/app", "v1")
	n.reconcile("loop", dir+"/loop", "v1")
	n.run("kubectl delete cm/web")

	reports := n.expect(n.app(), `
Kustomization/app drifted
  Kustomization/broken changed metadata.labels[kustomize.toolkit.fluxcd.io/name]: app -> loop by "kustomize-controller"
Kustomization/broken unknown
Kustomization/loop drifted
  ConfigMap/web missing`)
	if want := "broken/bad.yaml: line 2: mapping values are not allowed in this context"; reports[1].Cause != want {
		t.Errorf("cause = %q, want %q", reports[1].Cause, want)
	}
}

func testResourceSet(t *testing.T, c cluster) {
	n := c.tenant(t, "set")
	n.apply("{apiVersion: fluxcd.controlplane.io/v1, kind: ResourceSet, metadata: {name: set, namespace: NS}}")
	n.run("kubectl apply --server-side --field-manager=flux-operator -f " + n.files("-- app.yaml --\n"+app()))
	n.setStatus("resourceset/set", `{"inventory":{"entries":[{"id":"set_web_apps_Deployment","v":"v1"},{"id":"set_web__ConfigMap","v":"v1"}]}}`)
	selection := desired.Selection{Targets: []objmeta.ID{objmeta.NamespaceID(n.name)}}
	n.expect(selection, "\nResourceSet/set clean")

	n.run("kubectl set image deploy/web web=hotfix:1")
	n.run("kubectl delete cm/web")
	n.expect(selection, `
ResourceSet/set drifted
  ConfigMap/web missing
  Deployment/web edited `+container+`.image: <nil> -> hotfix:1 by "kubectl-set"`)
}
