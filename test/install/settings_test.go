package install_test

import (
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/test/must"
)

func configurationFile(t *testing.T, s *site) {
	const kafka = `{apiVersion: kafka.strimzi.io/v1, kind: Kafka, metadata: {name: bus, namespace: default}, spec: {kafka: {image: "example.com/bad:1"}}}`
	must.Succeed(t, s.Apply(t.Context(), `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: kafkas.kafka.strimzi.io},
  spec: {group: kafka.strimzi.io, scope: Namespaced, names: {plural: kafkas, kind: Kafka}, versions: [
    {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`))
	s.Kubectl(t, "label", "crd", "kustomizations.kustomize.toolkit.fluxcd.io", "app.kubernetes.io/version=v2.7.5", "--overwrite")
	file := writeFile(t, "config.yaml", "\ufefftrackedKinds: [Ingress.networking.k8s.io]\r\nimageKinds: [{kind: Kafka.kafka.strimzi.io, resource: kafkas, images: [spec.kafka.image]}]\r\n")
	s.install(t, s.rollOut, "--config", file).expect(t, 0, `^ConfigMap/fluxguard-system/fluxguard-config applied$`, `^Warning: Flux is 2.7: `)
	awaitKubectl(t, s.Sandbox, "Kafka/default/bus uses the poison image", "create", "--dry-run=server", "-f", writeFile(t, "kafka.yaml", kafka))
	awaitKubectl(t, s.Sandbox, "^yes", "auth", "can-i", "patch", "ingresses", "--as", "system:serviceaccount:fluxguard-system:fluxguard")
}

func settingsAreKept(t *testing.T, s *site) {
	const off = `not enforced: owner=warn, protect-data=false$`
	// The webhook has written to an entry that this install removes.
	must.Succeed(t, s.Apply(t.Context(), `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: default, name: data,
  ownerReferences: [{apiVersion: v1, kind: Service, name: kubernetes, uid: `+s.Kubectl(t, "get", "service/kubernetes", "-o=jsonpath={.metadata.uid}")+`}]},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`))
	awaitKubectl(t, s.Sandbox, "services", "get", "validatingwebhookconfiguration/fluxguard", "-o=jsonpath={.webhooks[?(@.name=='protect-data-owner.fluxguard.io')].rules}")
	s.install(t, s.rollOut, "--protect-data=false").expect(t, 0, `^Keeping .*: --config$`).lacks(t, "deleted")
	s.install(t, s.rollOut, "--mode", "owner=warn").expect(t, 0, `^Keeping .*: --component no-protect-data$`, `^Warning: `+off).lacks(t, "deleted")
	s.plugin(t, "install", "--dry-run").expect(t, 0, `^Keeping .*: --image registry.example.com/fluxguard:`, `^Keeping .*: --mode owner=warn$`)
	s.plugin(t, "status", "-A").expect(t, 0, `^Guard: +modes: `+off)
	awaitKubectl(t, s.Sandbox, `fluxguard-system +deployment/fluxguard +configured +admin +`+strings.TrimSuffix(off, "$")+` +<none>$`, "fluxguard", "history", "-A")

	issueCA(t, s)
	s.install(t, s.rollOut, "--reset").
		expect(t, 0, `undoes a setting of the present installation: --config$`, `^ConfigMap/fluxguard-system/fluxguard-config deleted$`).lacks(t, "not enforced")
	awaitKubectl(t, s.Sandbox, `configured .* every rule is enforced +<none>$`, "fluxguard", "history", "-A")
}

// The webhook may not read Secrets, so it cannot set this mark again.
func markIsMissing(t *testing.T, s *site) {
	const found = `^marks +failed +Namespace/vault can be deleted, although it contains the protected Secret/vault/key$`
	s.Kubectl(t, "create", "namespace", "vault")
	s.Kubectl(t, "-n", "vault", "create", "secret", "generic", "key")
	s.plugin(t, "protect", "-n", "vault", "secret/key").expect(t, 0)
	for _, repair := range []func() outcome{
		func() outcome { return s.plugin(t, "check", "--lift-stale-holds") },
		func() outcome { return s.install(t, s.rollOut) },
	} {
		s.Kubectl(t, "label", "namespace", "vault", "fluxguard.io/contains-protected-", "fluxguard.io/kept-", "--field-manager=fluxguard")
		s.plugin(t, "check").expect(t, 1, found)
		repair().expect(t, 0)
		kubectl(t, s.Sandbox, "delete", "namespace", "vault", "--dry-run=server").expect(t, 1, "contains the protected Secret/vault/key")
	}
	s.plugin(t, "protect", "-n", "vault", "secret/key", "--undo").expect(t, 0)
}
