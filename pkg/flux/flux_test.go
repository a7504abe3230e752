package flux_test

import (
	"testing"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/test/object"
)

func TestLikelyDataIn(t *testing.T) {
	const set = "{apiVersion: apps/v1, kind: StatefulSet, spec: {volumeClaimTemplates: [{}]"
	for manifest, want := range map[string]flux.Data{
		"{apiVersion: v1, kind: PersistentVolumeClaim}":                                                             flux.OwnData,
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {ownerReferences: [{apiVersion: v1, kind: Pod}]}}": flux.NoData,
		"{apiVersion: v1, kind: PersistentVolume}":                                                                  flux.OwnData,
		"{apiVersion: v1, kind: Namespace}":                                                                         flux.Contents,
		"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition}":                                     flux.CustomResources,
		"{apiVersion: postgresql.cnpg.io/v1, kind: Cluster}":                                                        flux.OwnedClaims,
		"{apiVersion: cluster.x-k8s.io/v1, kind: Cluster}":                                                          flux.NoData,
		set + "}}": flux.NoData,
		set + ", persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}}": flux.OwnedClaims,
	} {
		obj := object.Parse(manifest)
		if got := flux.LikelyDataIn(obj.ID(), obj.Unstructured); got != want {
			t.Errorf("%s: got %q, want %q", manifest, got, want)
		}
	}
}

func TestSpares(t *testing.T) {
	const keep = "metadata: {annotations: {helm.sh/resource-policy: keep}}"
	plain := object.Core("ConfigMap", "settings")
	for name, tc := range map[string]struct {
		manager        string
		manifest, live object.Object
		prune, removal bool
	}{
		"Flux's opt-out":                {flux.Kustomization, plain, plain.Labelled("kubectl", flux.PruneKey+": Disabled"), true, true},
		"that opt-out to a ResourceSet": {flux.ResourceSet, plain, plain.Labelled("kubectl", flux.PruneKey+": disabled"), false, false},
		"keep in the chart":             {flux.HelmRelease, plain.Patch("helm", keep), plain, true, true},
		"keep in the cluster alone":     {flux.HelmRelease, plain, plain.Patch("kubectl", keep), true, false},
		"keep as a label":               {flux.HelmRelease, plain.Labelled("helm", "helm.sh/resource-policy: keep"), plain, false, false},
		"keep that Helm has written":    {flux.HelmRelease, object.Object{}, plain.Patch("helm-controller", keep), true, true},
	} {
		applied := flux.Applied{Manifest: tc.manifest.Unstructured, Live: tc.live.Unstructured}
		if prune, removal := flux.Spares(tc.manager, flux.Prune, applied), flux.Spares(tc.manager, flux.Uninstall, applied); prune != tc.prune || removal != tc.removal {
			t.Errorf("%s: a prune spares it: %t; an uninstall: %t", name, prune, removal)
		}
	}
}

func TestUninstalls(t *testing.T) {
	from := func(kind, chart, name string) flux.Release {
		spec := "spec: {sourceRef: null, chart: {spec: {chart: " + chart + ", sourceRef: {kind: " + kind + ", name: charts}}}}"
		return flux.Release{Object: object.Manager(flux.HelmRelease, "db").Patch("flux", spec).Unstructured, Chart: name}
	}
	patched := func(release flux.Release, patch string) flux.Release {
		return flux.Release{Object: object.Object{Unstructured: release.Object}.Patch("flux", patch).Unstructured, Chart: release.Chart}
	}
	db, other := from("HelmRepository", "db", ""), from("HelmRepository", "other", "")
	for name, tc := range map[string]struct {
		before, after flux.Release
		want          flux.ReleaseChange
	}{
		"another chart of a repository": {db, other, flux.AnotherChart},
		"updated in place":              {db, patched(other, "spec: {upgrade: {chartNameChangeStrategy: InPlaceUpdate}}"), flux.NoUninstall},
		"another path":                  {from("Bucket", "db-1.0.0.tgz", ""), from("Bucket", "db-1.1.0.tgz", ""), flux.NoUninstall},
		"another name in Chart.yaml":    {from("GitRepository", "./db", "db"), from("GitRepository", "./db", "orders"), flux.AnotherChart},
		"another release name":          {db, patched(db, "spec: {releaseName: orders}"), flux.AnotherName},
		"a default spelled out":         {db, patched(db, "spec: {releaseName: db, storageNamespace: flux-system}"), flux.NoUninstall},
	} {
		if got := flux.Uninstalls(tc.before, tc.after); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestHasDropped(t *testing.T) {
	claim := object.Core("PersistentVolumeClaim", "orders")
	refused := claim.Patch("kubectl-fluxguard", "metadata: {annotations: {fluxguard.io/left-behind-by: Kustomization/flux-system/a, fluxguard.io/left-behind-by-version: '1'}}")
	lists := object.Manager(flux.Kustomization, "a", claim.ID().InventoryID())
	for name, tc := range map[string]struct {
		manager, obj object.Object
		want         bool
	}{
		"it lists the object":                 {lists, claim, false},
		"it is Ready without it":              {object.Manager(flux.Kustomization, "a"), claim, true},
		"its apply has failed without it":     {object.Manager(flux.Kustomization, "a").Failing("dry-run failed"), claim, false},
		"it is being deleted":                 {lists.Patch("x", "metadata: {deletionTimestamp: '2027-01-01T00:00:00Z'}"), claim, true},
		"its prune was refused":               {lists.Failing("delete failed"), refused, true},
		"it would create the object anew":     {lists.Failing("delete failed"), refused.Patch("x", "metadata: {annotations: {fluxguard.io/recreate-refused: 'true'}}"), false},
		"only its conditions are written yet": {lists.Patch("x", "status: {history: [{lastReconciledStatus: PruneFailed}]}"), refused, true},
		"it has applied the object since":     {lists, refused, false},
	} {
		if got := flux.HasDropped(flux.ReadManager(tc.manager.Unstructured), tc.obj); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
