package guard_test

import (
	"context"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/helmrelease"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/object"
)

// judgeRelease takes the steps that the webhook takes with a stored release.
func judgeRelease(ctx context.Context, g *guard.Guard, stored *helmrelease.Release) (guard.Verdict, error) {
	needs, err := g.ManifestNeeds(ctx, stored.Namespace)
	if err != nil {
		return guard.Verdict{}, err
	}
	var objects []*unstructured.Unstructured
	if objects, err = helmrelease.Objects(stored.Manifest, needs); err != nil {
		return guard.Verdict{}, err
	}
	release := &guard.Release{Name: stored.Name, Namespace: stored.Namespace, Objects: objects, User: guard.User{Username: "bob"}}
	return g.JudgeRelease(ctx, release, guard.RuleLock, guard.RulePoison, guard.RuleOwner)
}

func wholeManifest() guard.ManifestNeeds {
	return guard.ManifestNeeds{Word: func(string) bool { return true }}
}

// The real Helm 3 and 4, and their hooks, are in test/stories.
func TestRelease(t *testing.T) {
	sized := func(image, cpu string) string {
		return strings.Replace(deployment("", image), "name: app,", "name: app, resources: {requests: {cpu: "+cpu+"}},", 1)
	}
	running := object.Apply("helm", sized("web:1", "500m")).Patch("helm", annotations(helmMarks))
	locked, imagesLocked := running.Patch("fluxguard", lock("all", "")), running.Patch("fluxguard", lock("images", ""))
	injected := locked.Apply("injector", strings.Replace(deployment("", "proxy:1"), "name: app", "name: proxy", 1))
	for _, tc := range []struct {
		name, manifest string
		cluster        []object.Object
		want           string
	}{
		{
			"introduces poison", sized("web:2", "500m"), append(banned("image: 'web:2'"), running),
			"Helm release shop/pay is refused whole, and nothing of it was applied: Deployment/shop/web uses the poison image web:2",
		},
		{"by its digest", deployment("", "other@"+digest), banned("image: 'web@" + digest + "'"), "uses the poison image"},
		{"keeps poison that runs", sized("web:1", "1"), append(banned("image: web"), running), admitted},
		{"leaves a locked object as it is", sized("web:1", "0.5"), with(locked), admitted},
		{"beside a sidecar", sized("web:1", "0.5"), with(injected), admitted},
		{"changes it", sized("web:1", "1"), with(locked), "cannot change spec.template.spec.containers[0].resources.requests.cpu"},
		{"withdraws a field", deployment("", "web:1"), with(locked), "resources.requests.cpu"},
		{"drops it", "", with(locked), "cannot drop it"},
		{"drops what Helm keeps", "", with(locked.Patch("helm", annotations("helm.sh/resource-policy: keep"))), admitted},
		{"images only: resizes", sized("web:1", "1"), with(imagesLocked), admitted},
		{"images only: upgrades", sized("web:2", "1"), with(imagesLocked), "cannot change spec.template.spec.containers[0].image"},
		{"adds to a frozen Namespace", deployment("", "web:1"), frozenShop("all"), "is frozen, so the release cannot create it"},
		{"claims a Namespace", namespace(""), with(shop(), kustomization("a", shopID)), ownedByA + ", so Helm/shop/pay may not claim it"},
		{"makes a new one", namespace(""), nil, admitted},
	} {
		t.Run(tc.name, func(t *testing.T) {
			stored := &helmrelease.Release{Name: "pay", Namespace: "shop", Manifest: "---\n# Source: pay\n" + tc.manifest}
			verdict, err := judgeRelease(t.Context(), newCluster(tc.cluster...).guard(), stored)
			expect(t, verdict, err, tc.want)
		})
	}
}

func TestAReleaseMayClaimFluxguardsNamespace(t *testing.T) {
	manifest := "{apiVersion: v1, kind: Namespace, metadata: {name: fluxguard-system}}"
	owned := shop()
	owned.SetName("fluxguard-system")
	c := newCluster(owned, kustomization("a", "_fluxguard-system__Namespace"))
	release := &guard.Release{Name: "fluxguard", Namespace: "flux-system", Objects: []*unstructured.Unstructured{object.Parse(manifest).Unstructured}}
	verdict, err := c.guard().JudgeRelease(t.Context(), release, guard.RuleOwner)
	expect(t, verdict, err, admitted)
}

func TestAFailedLookupDoesNotUndoADenial(t *testing.T) {
	// Whether the Deployment runs its banned image already takes a live read. The claim on the Namespace does not.
	c := newCluster(append(banned("image: 'web:2'"), shop(), kustomization("a", shopID))...)
	c.unreachable = true
	stored := &helmrelease.Release{Name: "pay", Namespace: "shop", Manifest: "---\n" + deployment("", "web:2")}
	if verdict, err := judgeRelease(t.Context(), c.guard(), stored); err == nil {
		t.Errorf("got %+v without the live read", verdict)
	}

	stored.Manifest += "\n---\n" + deployment("", "web:2") + "\n---\n" + namespace("")
	c.cache = newCluster(shop(), kustomization("a", shopID))
	verdict, err := judgeRelease(t.Context(), c.guard(), stored)
	expect(t, verdict, err, ownedByA)
}

func TestAPartOfAReleaseDropsNothing(t *testing.T) {
	running := object.Apply("helm", deployment("", "web:1")).Patch("helm", annotations(helmMarks))
	for name, cluster := range map[string][]object.Object{
		"locked": with(running.Patch("fluxguard", lock("all", ""))),
		"frozen": append(frozenShop("all"), running),
	} {
		t.Run(name, func(t *testing.T) {
			g, release := newCluster(cluster...).guard(), &guard.Release{Name: "pay", Namespace: "shop", User: guard.User{Username: "bob"}}
			verdict, err := g.JudgeRelease(t.Context(), release, guard.RuleLock)
			expect(t, verdict, err, "cannot drop it")

			release.Partial = true
			verdict, err = g.JudgeRelease(t.Context(), release, guard.RuleLock)
			expect(t, verdict, err, admitted)

			release.Objects = append(release.Objects, object.Parse(deployment("", "web:2")).Unstructured)
			verdict, err = g.JudgeRelease(t.Context(), release, guard.RuleLock)
			expect(t, verdict, err, "cannot change spec.template.spec.containers[0].image")
		})
	}
}
