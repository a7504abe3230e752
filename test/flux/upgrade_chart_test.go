package flux_test

import (
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/manifests"
)

// upgradeToTheChart has the last release keep a lock, a freeze, an exemption, a protection, a transfer and a ban in force.
// Under traffic it upgrades with the plugin, changes to a certificate that the plugin makes, and moves to the chart.
func upgradeToTheChart(s *scene) {
	nodes, _ := s.place.(*pods)
	s.withPlugin("last-plugin", "install --component=drift-watcher --image="+option("last-image"), nodes.certificateFlags(s.t)...)
	inShop := strings.NewReplacer("namespace: NS,", "namespace: NS-shop,", "namespace: NS}", "namespace: NS-shop}")
	s.deployChildren(tree{
		"apps": pair("1") + shop + namespaceNamed("NS-moving") + kustomization("shop", "repo"),
		"shop": inShop.Replace(deployment("cart", "1") + deployment("fix", "1")),
	}, "shop")
	s.commit("rival", tree{"rival": configMap("NS", "rival")})
	s.apply(kustomization("rival", "rival"))
	s.awaitReady("ks/rival")
	banned := "registry.invalid/NS:1"
	for _, line := range []string{
		"lock deploy/web -m INC-1",
		"protect deploy/api",
		"transfer ns/NS-moving --to Kustomization/NS/rival --force",
		"poison add " + banned,
		"freeze add NS --namespace-selector kubernetes.io/metadata.name=NS-shop --from " +
			time.Now().Add(-time.Hour).UTC().Format(time.RFC3339) + " --to " + time.Now().Add(time.Hour).UTC().Format(time.RFC3339),
		"exempt deploy/fix -n NS-shop --for 1h -m INC-2",
	} {
		s.withPlugin("last-plugin", line)
	}
	s.awaitSaying("kubectl set env deploy/cart A=1 --dry-run=server -n NS-shop", "Freeze/NS")
	survived := s.remember(append(shopObjects(), "deploy/web", "deploy/api", "deploy/NS-shop/cart", "ns/NS-moving")...)
	inForce := func() {
		s.t.Helper()
		s.says("kubectl fluxguard locks -A -o wide", "INC-1")
		s.says("kubectl fluxguard owners ns/NS-moving -o json", "transferredTo")
		s.says("kubectl fluxguard freeze list", "NS")
		s.fails("kubectl delete deploy/api --dry-run=server", "protected")
		s.expect("deploy/NS-shop/fix", `{.metadata.annotations.fluxguard\.io/exempt-reason}`, "INC-2")
		s.expect("deploy/web", held, "truedisabled")
		s.run("kubectl fluxguard check")
	}
	stopRefused := s.traffic(s.refusals(map[string]client.Patch{
		"deploy/web": s.setImage("web:9"), "deploy/api": s.setImage(banned), "deploy/NS-shop/cart": s.setImage("cart:9"),
	}))
	stopAdmitted := s.traffic(s.dryRunWorkloads(imageOf("probe", "1")))

	s.run("kubectl fluxguard install --image=" + option("image"))
	inForce()

	if nodes.caBundle != "" {
		s.fails("kubectl fluxguard install --cert-manager=false", "a certificate of your own")
		s.run("kubectl delete secret " + manifests.TLSSecret + " -n " + manifests.Namespace)
		nodes.caBundle = ""
	}
	s.run("kubectl fluxguard install --cert-manager=false")
	if requests, err := s.try("kubectl get certificaterequests --output=name -n " + manifests.Namespace); err == nil && requests != "" {
		s.t.Fatalf("cert-manager could not issue the certificate again, because of %s", requests)
	}
	certificate := s.get(ourCertificate, certificateData)

	// The annotation replaces the Pods, which then serve the new certificate.
	s.pushChart("1.0.0")
	s.apply(s.fluxguardRelease("1.0.0") + "    podAnnotations: {restarted: 'true'}\n")
	s.awaitReady("hr/fluxguard")
	s.expect(ourCertificate, certificateData, certificate)
	s.says("kubectl fluxguard check", "install --hand-over")
	s.says("kubectl fluxguard install --hand-over", "Deployment/fluxguard-system/fluxguard handed over", "Deployment/fluxguard-system/fluxguard-drift-watcher deleted")
	if owners := s.run(ourConfiguration + " --output=jsonpath={.metadata.managedFields[*].manager} --show-managed-fields"); strings.Contains(owners, "fluxguard-install") {
		s.t.Fatalf("the webhook configuration still has the field managers %s", owners)
	}
	s.expectQuiet()
	inForce()
	stopRefused()
	stopAdmitted()
	survived()

	s.run("flux suspend helmrelease fluxguard")
	s.purge()
}
