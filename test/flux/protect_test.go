package flux_test

import "strings"

const protectOrders = "kubectl fluxguard protect pvc/orders -n NS-shop"

func protectScenarios() []scenario {
	return []scenario{
		{"plugin", func(s *scene) { protectedLeavesGit(s, shop, protectOrders) }},
		{"kubectl", func(s *scene) {
			protectedLeavesGit(s, shop, "kubectl label pvc/orders -n NS-shop fluxguard.io/protected=true")
		}},
		{"git", func(s *scene) {
			protectedLeavesGit(s, strings.Replace(shop, "name: orders", `name: orders, labels: {fluxguard.io/protected: "true"}`, 1), "")
		}},
		{"force", protectFromForce},
		{"helm-upgrade", protectFromAnUpgrade},
		{"helm-uninstall", protectFromAnUninstall},
		{"set", protectFromASet},
		{"custom-resource", protectACustomResource},
	}
}

func protectedLeavesGit(s *scene, manifests, command string) {
	s.deploy(manifests + till() + configMap("NS", "stays"))
	survived := s.remember("ns/NS-shop", "pvc/NS-shop/orders")
	if command != "" {
		s.run(command)
	}
	s.await("ns/NS-shop", kept, "truedisabled")
	s.await("pvc/NS-shop/orders", kept, "truedisabled")
	s.awaitPart("pvc/NS-shop/orders", "{.metadata.managedFields[*].manager}", "fluxguard")
	s.reconcile("ks/apps")
	s.run("kubectl fluxguard drift ks/apps")

	s.deploy(configMap("NS", "stays"))
	s.await("deploy/NS-shop/till", uid, absent)
	s.fails("kubectl fluxguard conflicts -n NS-shop --orphans", "protect persistentvolumeclaim/orders -n NS-shop --undo")
	s.fails("kubectl delete ns/NS-shop --wait=false", "contains the protected PersistentVolumeClaim/NS-shop/orders")
	s.fails("kubectl delete pvc/orders -n NS-shop --wait=false", "is protected")
	survived()

	s.run(protectOrders + " --undo")
	s.run("kubectl delete ns/NS-shop --wait=false")
}

func protectFromForce(s *scene) {
	s.deploy(shop)
	s.apply(kustomization("apps", "repo") + "  force: true\n")
	s.awaitReady("ks/apps")
	survived := s.remember(shopObjects()...)
	s.run(protectOrders)
	s.commit("repo", tree{"apps": strings.Replace(shop, "ReadWriteOnce", "ReadWriteMany", 1)})
	s.awaitPart("ks/apps", message, "is protected")
	survived()
}

func protectFromAnUpgrade(s *scene) {
	s.serveChart()
	s.release(shop + pair("1"))
	survived := s.remember("ns/NS-shop", "pvc/NS-shop/orders")
	s.run(protectOrders)
	s.release(pair("2"))
	s.expect("cm/NS-shop/settings", uid, absent)
	s.fails("kubectl fluxguard conflicts -n NS-shop --orphans", "PersistentVolumeClaim/NS-shop/orders")
	survived()
}

func protectFromAnUninstall(s *scene) {
	s.serveChart()
	s.deploy(helmRelease(shop+pair("1")) + configMap("NS", "stays"))
	s.awaitReady("hr/app")
	survived := s.remember(append(shopObjects(), "deploy/web", "hr/app")...)
	s.run(protectOrders)
	s.fails("kubectl delete hr/app --wait=false", "contains the protected")
	s.commit("repo", tree{"apps": helmRelease(shop+pair("1")) + "  releaseName: other\n"})
	s.awaitPart("ks/apps", message, "which uninstalls it")

	s.deploy(configMap("NS", "stays"))
	survived()
}

func protectFromASet(s *scene) {
	s.needs(fluxOperator)
	s.apply(resourceSet("set", shop))
	s.awaitReady("rset/set")
	survived := s.remember("ns/NS-shop", "pvc/NS-shop/orders")
	s.run(protectOrders)
	s.apply(resourceSet("set", configMap("NS", "stays")))
	s.awaitReady("rset/set")
	s.expect("cm/NS-shop/settings", uid, absent)
	survived()
}

const widgets = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.NS.example.com}
spec:
  group: NS.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

// The objects of a CRD that is deleted go with no admission at all.
func protectACustomResource(s *scene) {
	s.deploy(widgets + "---\n{apiVersion: NS.example.com/v1, kind: Widget, metadata: {namespace: NS, name: one}}\n" + configMap("NS", "stays"))
	survived := s.remember("crd/widgets.NS.example.com", "widget/one")
	s.run("kubectl fluxguard protect widgets.NS.example.com/one")
	s.deploy(configMap("NS", "stays"))
	s.fails("kubectl delete crd/widgets.NS.example.com --wait=false", "contains the protected Widget/NS/one")
	survived()
}
