package guard_test

import (
	"testing"

	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/object"
)

func TestProtect(t *testing.T) {
	protected := func(value string) object.Object {
		return object.Create("kubectl-create", orders("fluxguard.io/protected: '"+value+"'"))
	}
	release := payRelease("pay").Patch("fluxguard", `{metadata: {labels: {fluxguard.io/protected: "true"}}, spec: {sourceRef: null, chart: {spec: {chart: pay, sourceRef: {kind: HelmRepository, name: charts}}}}}`)
	packaged := release.Patch("flux", "spec: {chart: {spec: {chart: pay-1.0.0.tgz, sourceRef: {kind: Bucket}}}}")
	judge(t, guard.CheckProtect, []row{
		{"delete", kubectl("admin").deletes(protected("True")), nil, "PersistentVolumeClaim/shop/orders is protected, so you cannot delete it"},
		{"opted out", kubectl("admin").deletes(protected("FALSE")), nil, admitted},
		{"change", kubectl("bob").patches(protected("true"), "spec: {volumeName: x}"), nil, admitted},
		{"by Kubernetes", client{user: kubernetes}.deletes(protected("true")), nil, admitted},
		{"from a claim template", kubectl("bob").deletes(object.Create("kube-controller-manager", orders("fluxguard.io/protected: 'true'"))), nil, "is protected"},
		{"from a Pod template", kubectl("bob").deletes(object.Create("kube-controller-manager", pod("labels: {fluxguard.io/protected: 'true'}", ""))), nil, admitted},
		{"another chart", kubectl("bob").patches(release, "spec: {chart: {spec: {chart: shop}}}"), nil, "which uninstalls it"},
		{"another path", kubectl("bob").patches(packaged, "spec: {chart: {spec: {chart: pay-1.1.0.tgz}}}"), nil, admitted},
		{"a default spelled out", kubectl("bob").patches(release, "spec: {storageNamespace: flux-system}"), nil, admitted},
	})
}

func TestAProtectionIsNotLostByAccident(t *testing.T) {
	protected := object.Create("kubectl-create", orders("")).Labelled("fluxguard", "fluxguard.io/protected: 'true'")
	container := shop().Patch("fluxguard", `metadata: {labels: {fluxguard.io/kept: "true", fluxguard.io/contains-protected: "true"},
  annotations: {fluxguard.io/kept-for: '{"containsProtected":{"reasons":["protection:`+ordersID+`"]}}'}}`)
	shed, unmark := labels("fluxguard.io/protected: null"), labels("fluxguard.io/contains-protected: null")
	judge(t, guard.CheckProtect, []row{
		{"a replace", client{"bob", "kubectl-replace"}.patches(protected, shed), nil, "would end the protection by leaving it out"},
		{"helm upgrade --force", client{"bob", "helm"}.patches(protected, shed), nil, "would end the protection by leaving it out"},
		{"kubectl label", client{"bob", "kubectl-label"}.patches(protected, shed), nil, admitted},
		{"the plugin", plugin("bob").patches(protected, shed), nil, admitted},
		{"a replace of its Namespace", client{"bob", "kubectl-replace"}.patches(container, unmark), nil, "this write would remove the mark"},
		{"the plugin on its Namespace", plugin("bob").patches(container, unmark), nil, admitted},
	})
}
