package drift_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/internal/diff/desired/live"
	"github.com/fluxguard/fluxguard/internal/diff/preview"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/validate"
	"github.com/fluxguard/fluxguard/internal/diff/verdict"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/must"
)

func testPreviewFindings(t *testing.T, c cluster) {
	n := c.tenant(t, "findings")
	const (
		claim  = "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: orders, namespace: NS}, spec: {storageClassName: slow, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n"
		stays  = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: stays, namespace: NS}}\n"
		waiter = "---\n{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: waiter, namespace: NS}," +
			" spec: {interval: 1h, prune: true, suspend: true, sourceRef: {kind: GitRepository, name: absent}, dependsOn: [{name: waiter}]}}\n"
	)
	n.deploy("-- app.yaml --\n"+claim+stays, "  force: true")
	for manifests, want := range map[string][]string{
		claim + stays: nil,
		stays:         {"data-loss: .*orders will be deleted.*no longer applies it.*protect persistentvolumeclaim/orders"},
		strings.Replace(claim, "slow", "fast", 1): {"data-loss: .*orders will be deleted.*spec.storageClassName cannot change"},
		claim + waiter: {"broken: .*waiter needs GitRepository/.*/absent", "broken: .*waiter will wait for itself"},
	} {
		cluster, err := live.Connect(n.Config, n.Client.RESTMapper(), nil)
		must.Succeed(t, err)
		sections, err := preview.Run(t.Context(), cluster, n.app(), preview.Options{Path: n.files("-- app.yaml --\n" + manifests)})
		must.Succeed(t, err)
		var got []string
		for _, finding := range sections[0].Findings {
			got = append(got, string(finding.Kind)+": "+finding.Message)
		}
		must.MatchExpressions(t, got, want...)
	}
}

// The check without a cluster calls a change refused exactly when the API server refuses it. In each case «A|B» goes from A to B.
func testImmutableFields(t *testing.T, c cluster) {
	n := c.tenant(t, "immutable")
	const (
		pods     = "template: {metadata: {labels: {a: b, c: d}}, spec: {containers: [{name: a, image: a}]}}"
		selects  = "selector: {matchLabels: {a: b}}, " + pods
		sized    = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}"
		volume   = "v1, kind: PersistentVolume, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, "
		claim    = "v1, kind: PersistentVolumeClaim, spec: {"
		set      = "apps/v1, kind: StatefulSet, spec: {" + selects + ", "
		class    = "storage.k8s.io/v1, kind: StorageClass, "
		bindings = "rbac.authorization.k8s.io/v1, kind: RoleBinding, "
	)
	for i, manifest := range []string{
		"apps/v1, kind: Deployment, spec: {selector: {matchLabels: {«a: b|c: d»}}, " + pods + "}",
		"apps/v1, kind: DaemonSet, spec: {selector: {matchLabels: {«a: b|c: d»}}, " + pods + "}",
		"apps/v1, kind: Deployment, spec: {replicas: «1|2», " + selects + "}",
		set + "serviceName: «a|b»}",
		set + "«|podManagementPolicy: Parallel»}",
		set + "«|podManagementPolicy: OrderedReady»}",
		set + "volumeClaimTemplates: [{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: «1Gi|2Gi»}}}}]}",
		set + "volumeClaimTemplates: [{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: «1Gi}}|1024Mi}}, volumeMode: Filesystem»}}]}",
		"batch/v1, kind: Job, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: «a|b»}]}}}",
		"batch/v1, kind: Job, spec: {parallelism: «1|2», template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}",
		"v1, kind: Service, spec: {ports: [{port: 80}], «|clusterIP: None»}",
		"v1, kind: Service, spec: {ports: [{port: «80|81»}], clusterIP: None}",
		claim + sized + ", storageClassName: «a|b»}",
		claim + sized + ", «|volumeMode: Block»}",
		claim + sized + ", «|volumeMode: Filesystem»}",
		claim + "accessModes: [«ReadWriteOnce|ReadWriteMany»], resources: {requests: {storage: 1Gi}}}",
		claim + "accessModes: [ReadWriteOnce], resources: {requests: {storage: «2Gi|1Gi»}}}",
		volume + "nfs: {server: a, path: /«a|b»}}",
		volume + "csi: {driver: a, volumeHandle: «a|b»}}",
		volume + "hostPath: {path: /a}, persistentVolumeReclaimPolicy: «Retain|Delete»}",
		"v1, kind: Secret, «|type: example.com/other»",
		"v1, kind: Secret, «|type: Opaque»",
		"v1, kind: ConfigMap, immutable: true, data: {a: «b|c»}",
		"v1, kind: ConfigMap, immutable: «true|false»",
		"v1, kind: ConfigMap, immutable: «false|true», data: {a: «b|c»}",
		bindings + "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: «view|edit»}",
		class + "provisioner: a, parameters: {a: «b|c»}",
		class + "provisioner: a, «|reclaimPolicy: Retain»",
		class + "provisioner: a, «|allowVolumeExpansion: true»",
		"scheduling.k8s.io/v1, kind: PriorityClass, value: «1|2»",
		"networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/«a|b»}",
	} {
		side := func(index int) *unstructured.Unstructured {
			var text string
			for piece := range strings.SplitSeq("{apiVersion: "+manifest+", metadata: {name: immutable-"+strings.Repeat("x", i+1)+", namespace: NS}}", "«") {
				if choice, rest, isChoice := strings.Cut(piece, "»"); isChoice {
					piece = strings.Split(choice, "|")[index] + rest
				}
				text += piece
			}
			return must.Value(render.Decode("case", []byte("---\n"+n.expand(strings.ReplaceAll(text, ", ,", ",")))))[0]
		}
		state := func(index int) verdict.State {
			return verdict.State{Objects: []*verdict.Object{{Key: verdict.Key{ID: objmeta.IDOf(side(index))}, Content: side(index)}}}
		}
		change := verdict.Change{Before: state(0), After: state(1), Validator: validate.New(nil), InCluster: func(verdict.Key) *unstructured.Unstructured { return nil }}
		found := must.Value(verdict.JudgeWithoutCluster(t.Context(), change, nil)).Findings

		must.Succeed(t, n.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(side(0)), client.FieldOwner("test")))
		refusal := n.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(side(1)), client.FieldOwner("test"), client.DryRunAll)
		if (refusal != nil) != (len(found) > 0) {
			t.Errorf("%s: the API server says %v, and the check %v", manifest, refusal, found)
		}
	}
}
