package offline_test

import (
	"strings"
	"testing"
)

const (
	prunesClaim    = `^pruned shop/PersistentVolumeClaim/orders.yaml`
	orphansClaim   = `^orphaned shop/PersistentVolumeClaim/orders.yaml`
	changesManager = `^(created|changed|pruned) flux-system/Kustomization/`
	protects       = "labels: {fluxguard.io/protected: 'true'}"
)

// apps starts a file of the Kustomization apps, which is never empty.
func apps() string { return "-- apps/all.yaml --\n" + configMap("stays", "") }

func dropped(manifests string) string { return "«" + manifests + "|»" }
func added(manifests string) string   { return "«|" + manifests + "»" }

func TestDataLoss(t *testing.T) {
	orders := claim("", "")
	release := func(spec, template string) string {
		return helmRelease("db", localChart("db")+", "+spec) + chart("db", template)
	}
	play(t, map[string]change{
		"a prune": {
			tree: prod() + apps() + dropped(orders),
			want: []string{prunesClaim, `^data-loss: .*orders will be deleted.*apps no longer applies it.*protect persistentvolumeclaim/orders -n shop$`},
		},
		"of a Namespace, a CRD and a volume": {
			tree: prod() + apps() + dropped(namespace("")+definition("")+object("v1", "PersistentVolume", "name: disk", "")),
			want: []string{`^pruned`, `^pruned`, `^pruned`, `^data-loss: .*every object of its kind`, `^data-loss: .*all that is in it`, `^data-loss: .*PersistentVolume/disk`},
		},
		"of a StatefulSet that takes its claims along": {
			tree: prod() + apps() + dropped(object("apps/v1", "StatefulSet", "name: db", "spec: {volumeClaimTemplates: [{}], persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}")),
			want: []string{`^pruned`, `^data-loss: .*its volume claims`},
		},
		"no prune": {tree: cluster("prod") + kustomization("apps", "path: apps") + apps() + dropped(orders), want: []string{orphansClaim}},
		"no prune, from the same commit on": {
			tree: cluster("prod") + kustomization("apps", "path: apps, prune: «true|false»") + apps() + dropped(orders),
			want: []string{changesManager, prunesClaim, `^data-loss: .*orders may be deleted.*before it gets prune: false`},
		},
		"an opt-out":   {tree: prod() + apps() + dropped(claim("labels: {kustomize.toolkit.fluxcd.io/prune: Disabled}", "")), want: []string{orphansClaim}},
		"a protection": {tree: prod() + apps() + dropped(claim(protects, "")), want: []string{orphansClaim, `left in the cluster, since .*orders is protected`}},
		"a supplied one, inside the Namespace": {
			tree: prod() + apps() + orders + dropped(namespace("")), supplied: claim(protects, ""), want: []string{`^orphaned _cluster/Namespace`, `since .*orders is protected`},
		},
		"a deleted Kustomization": {
			tree: cluster("prod") + dropped(pruning("apps", "")) + "-- apps/all.yaml --\n" + orders,
			want: []string{changesManager, prunesClaim, `^data-loss: .*orders will be deleted.*goes with Kustomization/flux-system/apps`},
		},
		"that orphans": {
			tree: cluster("prod") + dropped(pruning("apps", "deletionPolicy: Orphan")) + "-- apps/all.yaml --\n" + orders, want: []string{changesManager, orphansClaim},
		},
		"a renamed one": {
			tree: cluster("prod") + kustomization("«apps|shop»", "path: apps, prune: true") + apps() + orders,
			want: []string{changesManager, changesManager, `^data-loss: .*orders may be deleted.*transfer persistentvolumeclaim/orders -n shop --to Kustomization/flux-system/shop --force$`},
		},
		"a move": {
			tree: prod() + pruning("data", "") + apps() + dropped(orders) + "-- data/all.yaml --\n" + added(orders),
			want: []string{`^data-loss: .*orders may be deleted.*unless Kustomization/flux-system/data applies it first`},
		},
		"after a transfer": {
			tree:     prod() + pruning("data", "") + apps() + dropped(orders) + "-- data/all.yaml --\n" + added(orders),
			supplied: claim("annotations: {fluxguard.io/owner: Kustomization/flux-system/data}", ""),
		},
		"a move of an untouched release": {
			tree: prod() + pruning("data", "") + apps() + dropped(helmRelease("db", localChart("db"))) + "-- data/all.yaml --\n" + added(helmRelease("db", localChart("db"))) + chart("db", orders),
			want: []string{`^data-loss: shop/HelmRelease/db/shop/PersistentVolumeClaim/orders.yaml: .*may be deleted.*transfer helmrelease.*/db -n shop --to Kustomization/flux-system/data$`},
		},
		"a renamed release": {
			tree: prod() + apps() + release("releaseName: «a|b»", orders), want: []string{`^changed shop/HelmRelease/db.yaml`, `^data-loss: .*orders will be deleted.*uninstalled`},
		},
		"a renamed HelmRelease": {
			tree: prod() + apps() + helmRelease("«old|new»", localChart("db")+", releaseName: db") + chart("db", orders),
			want: []string{`^created`, `^created`, `^pruned`, `^pruned`, `^data-loss: .*flux suspend helmrelease old -n shop$`},
		},
		"whose claim is kept": {
			tree: prod() + apps() + release("releaseName: «a|b»", claim("annotations: {helm.sh/resource-policy: keep}", "")), want: []string{`^changed shop/HelmRelease/db.yaml`},
		},
		"keep as a label, which Helm does not read": {
			tree: prod() + apps() + release("releaseName: «a|b»", claim("labels: {helm.sh/resource-policy: keep}", "")),
			want: []string{`^changed shop/HelmRelease/db.yaml`, `^data-loss: .*orders will be deleted`},
		},
		"keep in the cluster alone, which an uninstall does not read": {
			tree: prod() + apps() + release("releaseName: «a|b»", orders), supplied: claim("annotations: {helm.sh/resource-policy: keep}", ""),
			want: []string{`^changed shop/HelmRelease/db.yaml`, `^data-loss: .*orders will be deleted`},
		},
		"a chart that gets another name": {
			tree: prod() + apps() + strings.Replace(release("", orders), "v2, name: db", "v2, name: «db|orders»", 1), want: []string{`^data-loss: .*orders will be deleted.*uninstalled`},
		},
		"a chart that gets another path": {
			tree: prod() + apps() + helmRelease("db", localChart("«db|moved»")) + chart("db", orders) + strings.ReplaceAll(chart("db", orders), "charts/db", "charts/moved"),
			want: []string{`^changed shop/HelmRelease/db.yaml`},
		},
		"a CRD that moves to crds/": {
			tree: prod() + apps() + release("", dropped(definition(""))) + "-- charts/db/crds/probe.yaml --\n" + added(definition("")),
			want: []string{`^data-loss: .*probes.example.com will be deleted`},
		},
		"a database's resource": {
			tree: prod() + apps() + dropped(object("postgresql.cnpg.io/v1", "Cluster", "name: db, namespace: shop", "")), want: []string{`^pruned`, `^data-loss: .*its volume claims`},
		},
		"a chart's crds/ stay": {
			tree: prod() + apps() + dropped(helmRelease("db", localChart("db"))) + chart("db", "") + "-- charts/db/crds/probe.yaml --\n" + definition(""),
			want: []string{`^pruned shop/HelmRelease/db.yaml`, `^orphaned .*CustomResourceDefinition`},
		},
		"force": {
			tree: cluster("prod") + pruning("apps", "force: true") + apps() + claim("", "storageClassName: «slow|fast»"),
			want: []string{`^changed`, `^data-loss: .*orders will be deleted.*spec.storageClassName cannot change`},
		},
	})
}

func TestRefusals(t *testing.T) {
	ban := func(spec string) string {
		return object("fluxguard.io/v1alpha1", "PoisonImage", "name: bad", "spec: {image: 'ghcr.io/acme/web:2', reason: eats carts, "+spec+"}")
	}
	const changes, locks = `^changed shop/Deployment/web.yaml`, "labels: {fluxguard.io/locked: 'true'}"
	bump, elsewhere := deployment("", "«1|2»"), "-- prod/base.yaml --\n"+pruning("base", "")+"-- base/all.yaml --\n"
	const inProd = "namespaceSelector: {matchLabels: {tier: prod}}"
	play(t, map[string]change{
		"a ban of an untouched Kustomization": {tree: prod() + apps() + bump + elsewhere + ban(""), want: []string{changes, `^refused: .*eats carts`}},
		"a supplied ban":                      {tree: prod() + apps() + bump, supplied: ban(""), want: []string{changes, `^refused: .*eats carts`}},
		"a ban for its Namespace": {
			tree: prod() + ban(inProd) + apps() + bump + elsewhere + namespace("labels: {tier: prod}"), want: []string{changes, `^refused: .*eats carts`},
		},
		"a ban for others":           {tree: prod() + ban(inProd) + apps() + bump + elsewhere + namespace(""), want: []string{changes}},
		"an image that runs already": {tree: prod() + ban("") + apps() + deployment("labels: {a: «b|c»}", "2"), want: []string{changes}},
		"a malformed ban": {
			tree: prod() + apps() + added(object("fluxguard.io/v1alpha1", "PoisonImage", "name: bad", "spec: {image: 'A B'}")), want: []string{`^created`, `^refused: .*is malformed`},
		},
		"a lock in Git": {
			tree: prod() + apps() + deployment(locks, "«1|2»"), want: []string{changes, `^refused: .*is locked.*remove the label .* of Kustomization/flux-system/apps$`},
		},
		"that the change lifts": {tree: prod() + apps() + deployment(dropped(locks), "«1|2»"), want: []string{changes}},
		"a supplied lock":       {tree: prod() + apps() + bump, supplied: deployment(locks, ""), want: []string{changes, `^refused: .*is locked.*unlock deployment/web -n shop$`}},
		"with its hold": {
			tree: prod() + apps() + bump,
			supplied: deployment(`labels: {fluxguard.io/locked: 'true', fluxguard.io/held: 'true', kustomize.toolkit.fluxcd.io/reconcile: disabled},
  annotations: {fluxguard.io/held-for: '{"skip":{"locks":["shop_web_apps_Deployment"]}}'}`, ""),
			want: []string{changes, `^Deployment/shop/web: Flux holds the change back`},
		},
		"a frozen Namespace": {tree: prod() + apps() + bump + elsewhere + namespace(locks), want: []string{changes, `^refused: .*is frozen`}},
		"a protected Secret": {
			tree: prod() + apps() + dropped(object("v1", "Secret", "name: key, namespace: shop, "+protects, "")), want: []string{`^pruned`, `^refused: .*is protected`},
		},
		"the release of a protected claim": {
			tree: prod() + apps() + helmRelease("db", localChart("db")+", releaseName: «a|b»") + chart("db", claim(protects, "")),
			want: []string{`^changed`, `^refused: shop/HelmRelease/db.yaml: .*contains the protected`, `is left in the cluster`},
		},
		"an immutable field": {tree: prod() + apps() + claim("", "storageClassName: «slow|fast»"), want: []string{`^changed`, `^refused: .*changes spec.storageClassName`}},
		"that becomes an unknown variable": {
			tree: cluster("prod") + pruning("apps", "postBuild: {substituteFrom: [{kind: Secret, name: sealed}]}") + apps() + claim("", "storageClassName: '«slow|${class}»'"),
			want: []string{`^changed`, `its variables stay`},
		},
		"of a hook": {
			tree: prod() + apps() + helmRelease("db", localChart("db")) + chart("db", object("batch/v1", "Job", "name: a, annotations: {helm.sh/hook: pre-upgrade}", "spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: «b|c»}]}}}")),
			want: []string{`^changed`},
		},
	})
}

func TestConflicts(t *testing.T) {
	two := prod() + pruning("other", "")
	play(t, map[string]change{
		"with an untouched Kustomization": {
			tree: two + apps() + added(deployment("", "")) + "-- other/all.yaml --\n" + deployment("", ""),
			want: []string{`^conflict: shop/Deployment/web.yaml: .*both Kustomization/flux-system/other and Kustomization/flux-system/apps`},
		},
		"with an untouched release": {
			tree: two + apps() + added(namespace("")) + "-- other/all.yaml --\n" + helmRelease("db", localChart("db")) + chart("db", namespace("")),
			want: []string{`^created`, `^conflict: .*both HelmRelease/shop/db and`},
		},
		"of a custom kind without namespaces": {
			tree: prod() + pruning("other", "targetNamespace: other") + apps() + added(object("example.com/v1", "ClusterIssuer", "name: a", "")) +
				"-- other/all.yaml --\n" + object("example.com/v1", "ClusterIssuer", "name: a", ""),
			want: []string{`^changed`, `^conflict: _cluster/ClusterIssuer/a.yaml`, `for lack of a CRD`},
		},
		"one that was there before": {tree: two + apps() + web() + namespace("") + "-- other/all.yaml --\n" + namespace(""), want: []string{changesWeb}},
		"a shared object": {
			tree: two + apps() + added(namespace("")) + "-- other/all.yaml --\n" + namespace(""), supplied: namespace("labels: {fluxguard.io/shared: 'true'}"),
		},
		"in another cluster": {
			tree: prod() + pruning("other", "kubeConfig: {secretRef: {name: edge}}") + apps() + added(namespace("")) + "-- other/all.yaml --\n" + namespace(""),
		},
		"one release": {
			tree: two + apps() + helmRelease("a", localChart("db")+", releaseName: «a|b»") + "-- other/all.yaml --\n" + helmRelease("b", localChart("db")) + chart("db", ""),
			want: []string{`^changed`, `^conflict: .*shop/a and HelmRelease/shop/b will both manage the release`},
		},
	})
}

func TestBrokenReferences(t *testing.T) {
	dirs := "-- a/.keep --\n-- b/.keep --\n"
	play(t, map[string]change{
		"a deleted dependency": {
			tree: cluster("prod") + pruning("a", "dependsOn: [{name: b}]") + dropped(pruning("b", "")) + dirs,
			want: []string{changesManager, `^broken: flux-system/Kustomization/a.yaml: .* needs Kustomization/flux-system/b, which the change deletes`},
		},
		"a misspelt one": {
			tree: cluster("prod") + pruning("a", "dependsOn: [{name: «b|d»}]") + pruning("b", "") + dirs, want: []string{changesManager, `^broken: .*flux-system/d, which is nowhere to be found`},
		},
		"one that was missing before": {tree: cluster("prod") + pruning("a", "dependsOn: [{name: d}], timeout: «1m|2m»") + dirs, want: []string{changesManager}},
		"a cycle": {
			tree: cluster("prod") + pruning("a", "dependsOn: [{name: b}]") + pruning("b", added("dependsOn: [{name: a}]")) + dirs,
			want: []string{changesManager, `^broken: .*/b will wait for itself: it depends on .*/a, which depends on .*/b\.`},
		},
		"the deleted source of an untouched release": {
			tree: prod() + dropped(gitRepository("second", ownURL)) + apps() + chart("db", configMap("db", "")) +
				"-- apps/db.yaml --\n" + helmRelease("db", "chart: {spec: {chart: charts/db, sourceRef: {kind: GitRepository, name: second, namespace: flux-system}}}"),
			want: []string{`^pruned flux-system/GitRepository`, `^broken: shop/HelmRelease/db.yaml: .*second, which the change deletes`, `not rendered`},
		},
	})
}

func TestAChangeThatWouldWaitForAFreeze(t *testing.T) {
	freeze := func(weekly string) string {
		return object("fluxguard.io/v1alpha1", "Freeze", "name: always", "spec: {namespaceSelector: {matchLabels: {tier: prod}}, timeZone: UTC, weekly: ['"+weekly+"']}")
	}
	web := deployment("", "«1|2»")
	platform := func(objects string) string { return pruning("platform", "") + "-- platform/all.yaml --\n" + objects }
	tier := func(value string) string {
		return object("v1", "Namespace", "name: shop, labels: {tier: "+value+"}", "")
	}
	play(t, map[string]change{
		"from a manager that does not change": {
			tree: prod() + platform(freeze("Mon-Sun")+tier("prod")) + apps() + web,
			want: []string{`^changed`, `^Deployment/shop/web: merged now, the change would wait: Namespace/shop is under Freeze/always`},
		},
		"another Namespace": {tree: prod() + platform(freeze("Mon-Sun")+tier("dev")) + apps() + web, want: []string{`^changed`}},
		"an unknown one":    {tree: prod() + apps() + web, supplied: freeze("Mon-Sun"), want: []string{`^changed`, `--supply the Namespace`}},
		"a bad schedule":    {tree: prod() + apps() + freeze("«Sat|Caturday»"), want: []string{`^changed`, `^refused: .*no day of the week`}},
	})
}

func TestAMoveThatMayDeleteIsToldThoughNothingDiffers(t *testing.T) {
	moving := func(spec string) string {
		return cluster("prod") + pruning("old", spec) + pruning("new", "") + "-- old/a.yaml --\n«" + deployment("", "") + "|»-- new/a.yaml --\n«|" + deployment("", "") + "»"
	}
	play(t, map[string]change{
		"a race":   {tree: moving(""), want: []string{`^Deployment/shop/web: it moves from Kustomization/flux-system/old to Kustomization/flux-system/new, and may be deleted.*kubectl fluxguard transfer`}},
		"in order": {tree: moving("dependsOn: [{name: new}]")},
	})
}
