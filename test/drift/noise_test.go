package drift_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxguard/fluxguard/test/must"
)

func testJobWithTTL(t *testing.T, c cluster) {
	n := c.tenant(t, "ttl")
	const job = "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: %s, namespace: NS}, spec: {%s template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}\n"
	n.deploy("-- app.yaml --\n"+fmt.Sprintf(job, "expires", "ttlSecondsAfterFinished: 0,")+fmt.Sprintf(job, "stays", ""), "")
	n.run("kubectl delete jobs --all")
	n.expect(n.app(), "\nKustomization/app drifted\n  Job/stays missing\n  Job/expires not compared")
}

func testCRDDefault(t *testing.T, c cluster) {
	n := c.tenant(t, "defaults")
	n.apply(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: dials.defaults.example.com}
spec:
  group: defaults.example.com
  scope: Namespaced
  names: {plural: dials, kind: Dial}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer},
        tls: {type: object, properties: {secret: {type: string}, rotation: {type: string, default: Always}}},
        mode: {type: string, default: auto}}}}}}`)
	n.await("rotation", "kubectl explain dials.spec.tls")
	n.deploy("-- app.yaml --\n{apiVersion: defaults.example.com/v1, kind: Dial, metadata: {name: a, namespace: NS}, spec: {size: 1}}", "")
	n.expect(n.app(), "\nKustomization/app clean")

	// A default that the CRD gains later is filled in by the next write, and goes to that writer.
	n.run("kubectl patch dial/a --type=merge -p", `{"spec":{"size":2,"mode":null,"tls":{"secret":"s"}}}`)
	n.expect(n.app(), `
Kustomization/app drifted
  Dial/a changed spec.size: 1 -> 2 by "kubectl-patch"
  Dial/a added spec.tls.secret: <nil> -> s by "kubectl-patch"`)
}

// The webhook adds a filter and rules to its own configuration, which Flux may have applied.
func testOwnFilter(t *testing.T, c cluster) {
	n := c.tenant(t, "filter")
	n.deploy(`-- app.yaml --
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: filter}, webhooks: [
  {name: poison.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "https://127.0.0.1:1"}, matchConditions: [{name: never, expression: "false"}]}]}`, "")
	n.run("kubectl patch validatingwebhookconfiguration/filter --field-manager=fluxguard -p", `{"webhooks": [{"name": "poison.example.com",
  "matchConditions": [{"name": "fluxguard-filter", "expression": "false"}], "rules": [{"apiGroups": ["example.com"], "apiVersions": ["*"], "resources": ["dials"], "operations": ["CREATE"]}]}]}`)
	n.expect(n.app(), "\nKustomization/app clean")

	n.run("kubectl patch validatingwebhookconfiguration/filter -p", `{"webhooks": [{"name": "poison.example.com", "matchConditions": [{"name": "by-hand", "expression": "false"}]}]}`)
	n.plugin("drift", 1, `by-hand`)
	n.run("kubectl delete validatingwebhookconfiguration/filter")
}

func testRoleRule(t *testing.T, c cluster) {
	n := c.tenant(t, "role")
	n.deploy(`-- app.yaml --
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: web, namespace: NS}
rules:
  - {apiGroups: [""], resources: [configmaps, endpoints, pods, services], verbs: [get, list, watch]}
  - {apiGroups: [apps], resources: [daemonsets, deployments, replicasets], verbs: [get, list, watch]}`, "")
	n.run("kubectl patch role/web --type=json -p", `[{"op":"add","path":"/rules/1","value":{"apiGroups":[""],"resources":["secrets"],"verbs":["*"]}}]`)
	n.plugin("drift", 1, `Role/NS/web\n    added to rules: {"apiGroups":\[""\],"resources":\["secrets"\],"verbs":\["\*"\]} \(kubectl-patch, \w+ ago\)\n\z`)
}

// The webhook does what meshes and policy engines do, and writes something new each time.
func testMutatedPodTemplates(t *testing.T, c cluster) {
	for _, when := range []string{"before", "after"} {
		n := c.tenant(t, "mutated-"+when)
		inject := func(request *admissionv1.AdmissionRequest) string {
			var deployment appsv1.Deployment
			_ = json.Unmarshal(request.Object.Raw, &deployment) // The API server has encoded it.
			template := deployment.Spec.Template
			metav1.SetMetaDataAnnotation(&template.ObjectMeta, "mesh.example.com/injected", string(request.UID))
			template.Spec.Containers[0].ImagePullPolicy = corev1.PullAlways
			template.Spec.Containers = []corev1.Container{template.Spec.Containers[0], {Name: "proxy", Image: "mirror/web"}}
			template.Spec.Tolerations = []corev1.Toleration{{Key: "spot", Operator: corev1.TolerationOpExists}}
			return `[{"op":"replace","path":"/spec/template","value":` + string(must.Value(json.Marshal(template))) + `}]`
		}
		if when == "before" {
			n.mutateDeployments(inject)
		}
		n.deploy("-- app.yaml --\n"+app(), "")
		if when == "after" {
			n.mutateDeployments(inject)
		}
		n.expect(n.app(), "\nKustomization/app clean")

		n.run("kubectl set image deploy/web web=hotfix:1")
		n.expect(n.app(), "\nKustomization/app drifted\n  Deployment/web changed "+container+`.image: ghcr.io/acme/web:1.0.0 -> hotfix:1 by "kubectl-set"`)
	}
}

// mutateDeployments registers a webhook for the namespace. Its JSON patch must bring in the image mirror/web.
func (n tenant) mutateDeployments(patch func(*admissionv1.AdmissionRequest) string) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) == nil {
			review.Response = &admissionv1.AdmissionResponse{
				UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte(patch(review.Request)),
			}
			_ = json.NewEncoder(w).Encode(review)
		}
	}))
	n.t.Cleanup(server.Close)
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	must.Succeed(n.t, n.Apply(n.t.Context(), `apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: `+n.name+`}
webhooks:
  - name: mirror.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: "`+server.URL+`", caBundle: `+ca+`}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: `+n.name+`}}
    rules: [{operations: ["*"], apiGroups: [apps], apiVersions: [v1], resources: [deployments]}]`))
	n.await("mirror/web", "kubectl create deploy probe --image=probe --dry-run=server -o jsonpath={..image}")
}
