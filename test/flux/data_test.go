package flux_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"time"
)

const (
	leftBehind = `{.metadata.labels.fluxguard\.io/left-behind}`
	// dropRecord is empty once an object has been adopted.
	dropRecord = leftBehind + `{.metadata.annotations.fluxguard\.io/left-behind-by}{.metadata.annotations.helm\.sh/resource-policy}` + kept
	optOut     = " fluxguard.io/protected=false"
	orders     = "pvc/NS-shop/orders"
)

func dataScenarios() []scenario {
	return append([]scenario{
		{"prune", dataLeavesGit},
		{"kustomization-deleted", dataOfADeletedKustomization},
		{"set", dataOfASet},
		{"owner-of-claims", dataWithItsOwner},
		{"force", dataUnderForce},
		{"opted-out", dataIsMeantToGo},
		{"previews", dataOfPreviews},
		{"refusal-in-deletion", refusalInDeletion},
		{"spoke", dataOnASpoke},
	}, helmDataScenarios()...)
}

func shopData() []string { return []string{"ns/NS-shop", orders} }

func (s *scene) awaitLeftBehind(targets ...string) {
	s.t.Helper()
	for _, target := range targets {
		s.await(target, leftBehind, "true")
	}
}

func (s *scene) awaitAdopted(targets ...string) {
	s.t.Helper()
	for _, target := range targets {
		s.await(target, dropRecord, "")
	}
}

func dataLeavesGit(s *scene) {
	const volume = "---\n{apiVersion: v1, kind: PersistentVolume, metadata: {name: NS-spare}, " +
		"spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /tmp/NS-spare}}}\n"
	data, all := append(shopData(), "crd/widgets.NS.example.com", "pv/NS-spare"), shop+till()+widgets+volume+namespaceNamed("NS-empty")
	s.deploy(all + configMap("NS", "stays"))
	survived := s.remember(data...)

	started := time.Now()
	s.deploy(configMap("NS", "stays"))
	s.t.Logf("Ready %s after the commit", time.Since(started).Round(100*time.Millisecond))
	s.awaitLeftBehind(data...)
	for _, target := range []string{"ns/NS-empty", "cm/NS-shop/settings", "deploy/NS-shop/till"} {
		s.await(target, uid, absent)
	}
	survived()
	const deleteIt = "kubectl delete persistentvolumeclaim/orders -n NS-shop"
	s.says("kubectl fluxguard status -n NS-shop", "PersistentVolumeClaim/NS-shop/orders was dropped by Kustomization/NS/apps", deleteIt)
	s.awaitSaying("kubectl fluxguard history pvc/orders -n NS-shop", deleteIt)

	s.deploy(all + configMap("NS", "stays"))
	s.awaitAdopted(data...)
	survived()

	s.deploy(configMap("NS", "stays"))
	s.awaitLeftBehind(data...)
	s.run(deleteIt + " --wait=false")
	s.run("kubectl delete ns/NS-shop crd/widgets.NS.example.com pv/NS-spare --wait=false")
	s.await(orders, uid, absent)
}

func dataOfADeletedKustomization(s *scene) {
	s.deployChildren(tree{"apps": kustomization("shop", "repo") + configMap("NS", "stays"), "shop": shop}, "shop")
	survived := s.remember(shopData()...)
	s.deploy(configMap("NS", "stays"))
	s.await("ks/shop", uid, absent)
	s.awaitLeftBehind(shopData()...)
	s.expect("cm/NS-shop/settings", uid, absent)
	survived()
	s.run("kubectl delete ns/NS-shop --wait=false")
}

func dataOfASet(s *scene) {
	s.needs(fluxOperator)
	set := func(manifests string) {
		s.apply(resourceSet("set", manifests))
		s.awaitReady("rset/set")
	}
	set(shop)
	survived := s.remember(shopData()...)
	set(configMap("NS", "stays"))
	s.awaitLeftBehind(shopData()...)
	set(shop)
	s.awaitAdopted(shopData()...)

	s.run("kubectl delete rset/set --wait=false")
	s.await("rset/set", uid, absent)
	s.awaitLeftBehind(shopData()...)
	survived()
}

// ownedClaim makes a claim as an operator would.
func (s *scene) ownedClaim(name, apiVersion, kind, owner string) {
	s.t.Helper()
	s.apply(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim,
  metadata: {namespace: NS, name: %s, ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s}]},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: none}}`,
		name, apiVersion, kind, owner[strings.Index(owner, "/")+1:], s.get(owner, uid)))
}

func (s *scene) awaitGuardedOwner(resource string) {
	s.t.Helper()
	s.awaitSaying("kubectl get validatingwebhookconfiguration fluxguard --output=jsonpath={.webhooks[?(@.name=='protect-data-owner.fluxguard.io')].rules}", resource)
}

// The webhook may write the opt-out on a StatefulSet, and not on a Widget.
func dataWithItsOwner(s *scene) {
	database := strings.NewReplacer("kind: Deployment", "kind: StatefulSet", "\n  selector:", `
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: none}}]
  selector:`).Replace(deployment("db", "1"))
	const widget = "---\n{apiVersion: NS.example.com/v1, kind: Widget, metadata: {namespace: NS, name: one}}\n"
	s.deploy(widgets + widget + database)
	s.awaitPart("pvc/data-db-0", "{.metadata.ownerReferences[*].kind}", "StatefulSet")
	s.ownedClaim("of-widget", "NS.example.com/v1", "Widget", "widget/one")
	s.awaitGuardedOwner("statefulsets")
	s.awaitGuardedOwner("NS.example.com")
	survived := s.remember("sts/db", "pvc/data-db-0", "widget/one", "pvc/of-widget")

	s.deploy(widgets + widget)
	s.awaitLeftBehind("sts/db")
	s.says("kubectl fluxguard status", "StatefulSet/NS/db was dropped", "still runs 1 Pod")

	revision := s.commit("repo", tree{"apps": widgets})
	s.awaitPart("ks/apps", message, "holds data (PersistentVolumeClaim/NS/of-widget)")
	s.fails("kubectl fluxguard status", "To have it left behind: kubectl fluxguard protect")
	s.run(s.remedyOf("ks/apps"))
	s.await("ks/apps", applied, "True "+revision)
	survived()
}

func dataUnderForce(s *scene) {
	s.deploy(shop)
	s.apply(kustomization("apps", "repo") + "  force: true\n")
	s.awaitReady("ks/apps")
	survived := s.remember(shopObjects()...)
	changed := tree{"apps": strings.Replace(shop, "ReadWriteOnce", "ReadWriteMany", 1)}
	s.commit("repo", changed)
	s.awaitPart("ks/apps", message, "force would create it anew")
	s.fails("kubectl fluxguard status", "protect persistentvolumeclaim/orders -n NS-shop --undo")
	s.expect(orders, leftBehind, "")

	s.deploy(shop)
	s.awaitAdopted(orders)
	survived()

	s.commit("repo", changed)
	s.awaitPart("ks/apps", message, "force would create it anew")
	s.says(protectOrders+" --undo", "Flux may now delete")
	s.await(orders, "{.spec.accessModes[0]}", "ReadWriteMany")
}

func dataIsMeantToGo(s *scene) {
	claimIn := func(namespace, name, labels string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %s, name: %s, labels: {%s}}, "+
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: none}}\n", namespace, name, labels)
	}
	const no, yes = `fluxguard.io/protected: "false"`, `fluxguard.io/protected: "true"`
	scratch := "---\n{apiVersion: v1, kind: Namespace, metadata: {name: NS-scratch, labels: {" + no + "}}}\n"
	s.deploy(claimIn("NS", "own", no) + scratch + claimIn("NS-scratch", "inherits", "") + claimIn("NS-scratch", "wins", yes) + shop + configMap("NS", "stays"))
	s.await("pvc/NS-scratch/wins", kept, "truedisabled")
	// This is what `protect --undo` once left on a Namespace.
	s.run("kubectl label ns/NS-shop --field-manager=fluxguard" + optOut)
	survived := s.remember(append(shopData(), "pvc/NS-scratch/wins")...)

	s.deploy(configMap("NS", "stays"))
	s.await("pvc/own", uid, absent)
	s.await("pvc/NS-scratch/inherits", uid, absent)
	survived()
}

// The label is on the ResourceSet alone, which is gone by the time that its Kustomization deletes the claim.
func dataOfPreviews(s *scene) {
	s.needs(fluxOperator, kustomizeController)
	s.commit("repo", tree{"preview": shop})
	s.apply(resourceSet("previews", kustomization("preview", "repo")))
	s.await(orders, appliedBy, "preview")
	s.awaitReady("ks/preview")
	s.awaitReady("rset/previews")
	s.run("kubectl label rset/previews" + optOut)
	s.says("kubectl fluxguard status", "Flux may delete the data of ResourceSet/NS/previews")
	s.run("kubectl delete rset/previews --wait=false")
	s.await("ns/NS-shop", uid, absent)
}

// A Kustomization in deletion does not quote a denial, and the webhook cannot write an opt-out on a Secret.
func refusalInDeletion(s *scene) {
	s.deploy(`{apiVersion: v1, kind: Secret, metadata: {namespace: NS, name: key, labels: {fluxguard.io/protected: "true"}}}`)
	survived := s.remember("secret/key")
	s.run("kubectl delete ks/apps --wait=false")
	s.awaitSaying("kubectl fluxguard status", "Kustomization/NS/apps: Secret/NS/key is protected")
	s.awaitSaying("kubectl get events --field-selector=reason=DeleteRefused", "Secret/NS/key is protected")
	s.run("kubectl fluxguard protect secret/key")
	s.await("ks/apps", uid, absent)
	survived()
}

// viaKubeConfig continues a manager's spec. With it, a manager deploys to this same cluster as if that were another.
const viaKubeConfig = "  kubeConfig: {secretRef: {name: spoke}}\n"

func (s *scene) makeSpoke() {
	s.t.Helper()
	server, authority := s.Config.Host, s.Config.CAData
	if s.hasNodes() {
		server, authority = "https://kubernetes.default.svc", []byte(s.get("cm/kube-root-ca.crt", `{.data.ca\.crt}`))
	}
	kubeconfig := fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
  clusters: [{name: c, cluster: {server: %q, certificate-authority-data: %s}}], users: [{name: u, user: {token: %s}}]}`,
		server, base64.StdEncoding.EncodeToString(authority), strings.TrimSpace(s.run("kubectl create token named")))
	s.run("kubectl create secret generic spoke", "--from-literal=value="+kubeconfig)
}

func dataOnASpoke(s *scene) {
	s.needs(kustomizeController)
	s.makeSpoke()
	s.commit("repo", tree{"apps": shop + configMap("NS", "stays")})
	s.apply(kustomization("apps", "repo") + viaKubeConfig + "  retryInterval: 2s\n")
	s.awaitReady("ks/apps")
	survived := s.remember(shopData()...)

	s.deploy(configMap("NS", "stays"))
	s.awaitLeftBehind(shopData()...)
	s.deploy(shop + configMap("NS", "stays"))
	s.awaitAdopted(shopData()...)
	survived()

	s.deploy(configMap("NS", "stays"))
	s.awaitLeftBehind(shopData()...)
	s.run("kubectl delete ns/NS-shop --wait=false")
}
