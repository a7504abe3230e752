package owners_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
	"github.com/fluxguard/fluxguard/test/object"
)

const (
	settings = "shop_settings__ConfigMap"

	helmMarks = "meta.helm.sh/release-name: pay, meta.helm.sh/release-namespace: shop"
	argoMarks = "argocd.argoproj.io/tracking-id: 'shop:/ConfigMap:shop/settings'"
	kappMarks = "kapp.k14s.io/identity: 'v1;shop//ConfigMap/settings;v1'"
	kroMarks  = "kro.run/instance-name: site, kro.run/instance-namespace: shop"
	applySet  = "applyset.kubernetes.io/part-of: applyset-abc-v1"
	cliUtils  = "config.k8s.io/owning-inventory: inv"
	fleet     = "objectset.rio.cattle.io/id: default-shop"
)

func configMap(labels, annotations string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, data: {key: value},
  metadata: {namespace: shop, name: settings, labels: {%s}, annotations: {%s}}}`, labels, annotations)
}

func labelled(labels string) string { return "metadata: {labels: {" + labels + "}}" }

// appliedByA returns the ConfigMap as Kustomization a applies it, with further labels.
func appliedByA(labels string) object.Object {
	return object.Apply("kustomize-controller", configMap(object.Marks(flux.Kustomization, "a")+", "+labels, ""))
}

func listing(kind, name string) object.Object { return object.Manager(kind, name, settings) }

// directory has every manager of a cluster.
type directory []*flux.Manager

func (d directory) Find(claim owners.Claim) (*flux.Manager, bool) {
	if i := slices.IndexFunc(d, claim.Is); i >= 0 {
		return d[i], true
	}
	return nil, claim.Verifiable()
}

func (d directory) Listing(id objmeta.ID) []*flux.Manager {
	return slices.DeleteFunc(slices.Clone(d), func(m *flux.Manager) bool { return m.Remote || !m.Inventory.Lists(id) })
}

func (directory) Stalled(objmeta.ID) []*flux.Manager { return nil }

type row struct {
	name     string
	object   object.Object
	managers []object.Object
	// want is the verdict, and then each claimant with its standing.
	want string
}

func assess(t *testing.T, tools owners.Tools, rows []row) {
	t.Helper()
	for _, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			var managers directory
			for _, m := range row.managers {
				managers = append(managers, flux.ReadManager(m.Unstructured))
			}
			assessment := tools.Assess(row.object.Unstructured, managers)
			got := []string{string(assessment.Ownership)}
			for _, c := range assessment.Claimants {
				got = append(got, fmt.Sprintf("%s %s", c.Owner, c.Standing))
			}
			if got := strings.Join(got, "; "); got != row.want {
				t.Errorf("got  %s\nwant %s", got, row.want)
			}
		})
	}
}

func TestEachToolIsKnown(t *testing.T) {
	ofFlux := func(kind, fieldManager string) row {
		return row{
			kind, object.Apply(fieldManager, configMap(object.Marks(kind, "apps"), "")),
			[]object.Object{listing(kind, "apps")}, "owned; " + kind + "/flux-system/apps active",
		}
	}
	other := func(name, fieldManager, labels, annotations, owner string) row {
		return row{name, object.Apply(fieldManager, configMap(labels, annotations)), nil, "owned; " + owner + " unverified"}
	}
	generator := object.Manager(flux.ArtifactGenerator, "sites").Patch("source-watcher", "status: {inventory: [{kind: Namespace, name: shop}]}")
	application := object.Parse(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {namespace: argocd, name: shop},
  spec: {destination: {name: in-cluster}}, status: {resources: [{kind: ConfigMap, namespace: shop, name: settings}]}}`)

	assess(t, owners.BuiltinTools(), []row{
		ofFlux(flux.Kustomization, "kustomize-controller"),
		ofFlux(flux.HelmRelease, "helm-controller"),
		ofFlux(flux.ResourceSet, "flux-operator"),
		ofFlux(flux.FluxInstance, "flux-operator"),
		{
			"ArtifactGenerator, by its UID alone",
			object.Apply("source-watcher", `{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {source.extensions.fluxcd.io/generator: uid-sites}}}`),
			[]object.Object{generator}, "owned; ArtifactGenerator/flux-system/sites active",
		},
		{
			"an outside source controller",
			object.Create("s3-controller", `{apiVersion: source.toolkit.fluxcd.io/v1, kind: ExternalArtifact, metadata: {namespace: shop, name: site},
  spec: {sourceRef: {apiVersion: example.com/v1, kind: Site, name: www}}}`),
			nil, "owned; Site/shop/www unverified",
		},
		{
			"a controller reference, and no other",
			object.Create("operator", `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: settings, ownerReferences: [
  {apiVersion: example.com/v1, kind: Backup, name: nightly, uid: a}, {apiVersion: example.com/v1, kind: Database, name: db, uid: b, controller: true}]}}`),
			nil, "owned; Database/shop/db unverified",
		},
		{
			"Argo CD with its Application here", object.Apply("argocd-controller", configMap("", argoMarks)),
			[]object.Object{application}, "owned; Application/argocd/shop active",
		},
		other("Argo CD by annotation", "argocd-controller", "", argoMarks, "Application/shop"),
		other("Argo CD by label", "argocd-controller", "app.kubernetes.io/instance: team_shop", "", "Application/team/shop"),
		other("Argo CD by its own label", "argocd-controller", "argocd.argoproj.io/instance: shop", "", "Application/shop"),
		other("Argo CD by both, with the label cut", "argocd-controller", "app.kubernetes.io/instance: sh", argoMarks, "Application/shop"),
		other("Helm", "helm", "", helmMarks, "Helm/shop/pay"),
		other("ApplySet", "kubectl", applySet, "", "ApplySet/applyset-abc-v1"),
		other("cli-utils", "kubectl", "", cliUtils, "Inventory/inv"),
		other("kapp", "kapp", `kapp.k14s.io/app: "17"`, kappMarks, "Kapp/17"),
		other("Timoni", "timoni", "instance.timoni.sh/name: web, instance.timoni.sh/namespace: shop", "", "Timoni/shop/web"),
		other("Terraform", "Terraform", "", "", "Terraform"),
		other("Terraform's typed resources", "HashiCorp", "", "", "Terraform"),
		other("Pulumi", "pulumi-kubernetes-1a2b3c4d", "", "", "Pulumi"),
		other("Crossplane", "provider-kubernetes/settings", "", "", "Crossplane"),
		{"kubectl apply names no manager", object.Create("kubectl-client-side-apply", configMap("", "")), nil, "unowned"},
	})
}

func TestVerdicts(t *testing.T) {
	a, b := listing(flux.Kustomization, "a"), listing(flux.Kustomization, "b")
	empty := object.Manager(flux.Kustomization, "a")
	const ours = "Kustomization/flux-system/a "
	assess(t, owners.BuiltinTools(), []row{
		{"two inventories", appliedByA(""), []object.Object{a, b}, "contested; " + ours + "active; Kustomization/flux-system/b active"},
		{"shared", appliedByA(`fluxguard.io/shared: "true"`), []object.Object{a, b}, "shared; " + ours + "active; Kustomization/flux-system/b active"},
		{"two tools' marks", appliedByA("").Apply("helm", configMap("", helmMarks)), []object.Object{a}, "contested; " + ours + "active; Helm/shop/pay unverified"},
		{"the owner is gone", appliedByA(""), nil, "orphaned; " + ours + "gone"},
		{"the owner has dropped it", appliedByA(""), []object.Object{empty}, "orphaned; " + ours + "dropped"},
		{"a failing owner has dropped nothing", appliedByA(""), []object.Object{empty.Failing("build failed")}, "owned; " + ours + "active"},
		{"nor has one that is behind", appliedByA(""), []object.Object{empty.Patch("flux", "metadata: {generation: 2}")}, "owned; " + ours + "active"},
		{"nor one with a malformed inventory", appliedByA(""), []object.Object{object.Manager(flux.Kustomization, "a", "shop_sett")}, "owned; " + ours + "active"},
		{"a namesake deploys elsewhere", appliedByA(""), []object.Object{a.Patch("flux", "spec: {kubeConfig: {}}")}, "orphaned; " + ours + "gone"},
		{"a held object keeps its owner", appliedByA("").Patch("fluxguard", `metadata: {
  labels: {fluxguard.io/held: "true", kustomize.toolkit.fluxcd.io/reconcile: disabled},
  annotations: {fluxguard.io/held-for: '{"skip":{"locks":["shop_settings__ConfigMap"]}}'}}`), []object.Object{a}, "owned; " + ours + "active"},
	})
}

// What Kubernetes itself copies is tested against the real controllers, in test/stories.
func TestCopiedMarksMakeNoOwner(t *testing.T) {
	kustomization := []object.Object{object.Manager(flux.Kustomization, "a", "other_settings__ConfigMap")}
	marks := object.Marks(flux.Kustomization, "a")
	copiedBy := func(name, fieldManager string) row {
		return row{name, object.Create(fieldManager, configMap(marks, helmMarks)), kustomization, "unowned; Kustomization/flux-system/a copied; Helm/shop/pay copied"}
	}
	assess(t, owners.BuiltinTools(), []row{
		copiedBy("by HNC", "manager"),
		copiedBy("by Kyverno", "kyverno-generate"),
		copiedBy("by an operator", "external-secrets"),
		copiedBy("by get and create", "kubectl-create"),
		{"by a restore that keeps managedFields", appliedByA(""), kustomization, "orphaned; Kustomization/flux-system/a dropped"},
		{"Argo CD's id of another object", object.Apply("argocd-controller", configMap("", "argocd.argoproj.io/tracking-id: 'shop:apps/Deployment:shop/web'")), nil, "unowned"},
		{"kapp's label without its identity", object.Apply("kapp", configMap(`kapp.k14s.io/app: "17"`, "")), nil, "unowned"},
		{"a chart's labels", object.Create("kubectl-create", configMap("app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: pay, helm.sh/chart: pay-1", "")), nil, "unowned"},
	})
}

func TestStacksMakeNoConflict(t *testing.T) {
	a := []object.Object{listing(flux.Kustomization, "a")}
	const ownedByA = "owned; Kustomization/flux-system/a active"
	release := object.Apply("helm-controller", configMap(object.Marks(flux.HelmRelease, "pay"), helmMarks))
	instance := append([]object.Object{listing(flux.FluxInstance, "flux")}, a...)
	optedOut := func(optOut string) row {
		return row{
			"opted out with " + optOut, object.Apply("helm", configMap(optOut, helmMarks)), a,
			"owned; Helm/shop/pay unverified; Kustomization/flux-system/a passive",
		}
	}
	addedTo := func(name, fieldManager, patch string) row {
		return row{name, appliedByA("").Patch(fieldManager, patch), a, ownedByA}
	}
	assess(t, owners.BuiltinTools(), []row{
		{"HelmRelease over Helm", release, []object.Object{listing(flux.HelmRelease, "pay")}, "owned; HelmRelease/flux-system/pay active"},
		{"Fleet over Helm", object.Apply("fleetagent", configMap("", helmMarks+", "+fleet)), nil, "owned; Fleet/default-shop unverified"},
		{"Terraform over Helm", object.Create("terraform-provider-helm_v3.0.2_x5", configMap("", helmMarks)), nil, "owned; Helm/shop/pay copied; Terraform unverified"},
		{"Config Sync over cli-utils", object.Apply("configsync.gke.io", configMap("", cliUtils+", configsync.gke.io/manager: ':root'")), nil, "owned; ConfigSync/:root unverified"},
		{"kro over ApplySet", object.Apply("kro.run/applyset", configMap(kroMarks+", "+applySet, "")), nil, "owned; Kro/shop/site unverified"},
		{
			"FluxInstance after bootstrap", object.Apply("flux-operator", configMap(object.Marks(flux.FluxInstance, "flux"), "kustomize.toolkit.fluxcd.io/ssa: Ignore")),
			instance, "owned; FluxInstance/flux-system/flux active; Kustomization/flux-system/a passive",
		},
		{"flux bootstrap beside its Kustomization", appliedByA("").Apply("flux", configMap(object.Marks(flux.Kustomization, "a"), "")), a, ownedByA},
		{"Argo CD rendering a chart", object.Apply("argocd-controller", configMap("app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: pay", argoMarks)), nil, "owned; Application/shop unverified"},
		{"a rendered chart in Git", appliedByA("app.kubernetes.io/managed-by: Helm, app.kubernetes.io/instance: pay"), a, ownedByA},
		{"another tool's keys in a manifest", appliedByA(applySet), a, ownedByA + "; ApplySet/applyset-abc-v1 copied"},
		optedOut("kustomize.toolkit.fluxcd.io/ssa: IfNotPresent"),
		optedOut("kustomize.toolkit.fluxcd.io/ssa: ignore"),
		optedOut("kustomize.toolkit.fluxcd.io/reconcile: Disabled"),
		addedTo("a controller's finalizer", "helm-controller", "metadata: {finalizers: [finalizers.fluxcd.io]}"),
		addedTo("Capsule's tenant label", "capsule", labelled("capsule.clastix.io/managed-by: oil")),
		addedTo("Kyverno's label on a source", "background-controller", labelled("generate.kyverno.io/clone-source: ''")),
		addedTo("a CA injector", "cainjector", "data: {ca.crt: pem}"),
		addedTo("one field from Terraform", "Terraform", labelled("team: blue")),
		{"kro's labels on an instance", appliedByA("").Patch("kro.run/labeller", labelled(kroMarks)), a, ownedByA + "; Kro/shop/site copied"},
	})
}

func TestOperatorsAddTools(t *testing.T) {
	stack := owners.Tool{Kind: "Stack", FieldManagers: []string{"stacker-*"}, Name: objmeta.Key{Annotation: "example.com/stack"}}
	tools, err := owners.BuiltinTools().With(stack)
	if err != nil {
		t.Fatal(err)
	}
	assess(t, tools, []row{
		{"its own mark", object.Apply("stacker-7", configMap("", "example.com/stack: blue")), nil, "owned; Stack/blue unverified"},
		{"a copy", object.Apply("kubectl", configMap("", "example.com/stack: blue")), nil, "unowned; Stack/blue copied"},
	})
}
