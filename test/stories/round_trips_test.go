package stories

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

const farShop = `{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: settings}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web}, spec: {selector: {matchLabels: {app: web}},
 template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "acme/web:1", envFrom: [{configMapRef: {name: settings}}]}]}}}}
`

// afar is a cluster without a controller manager, so that a workload's status changes just when the test says so.
type afar struct {
	*sandbox.Sandbox
	statusWrites int
}

func TestFromAfar(t *testing.T) {
	t.Parallel()
	a := &afar{Sandbox: sandbox.New(t, sandbox.Options{NoControllerManager: true})}
	noArtifact := httptest.NewServer(http.NotFoundHandler())
	defer noArtifact.Close()
	a.Kubectl(t, "create", "namespace", "flux-system")
	must.Succeed(t, a.Apply(t.Context(), fluxsim.Kustomization("flux-system", "apps", "fleet")+`---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {namespace: flux-system, name: fleet}, spec: {interval: 1m, url: "https://git.example.com/fleet"}}`))
	a.Kubectl(t, "patch", "gitrepository/fleet", "-n", "flux-system", "--subresource=status", "--type=merge", "-p", fmt.Sprintf(
		`{"status":{"artifact":{"url":%q,"path":"a","digest":"sha256:%064d","revision":"main","lastUpdateTime":"2026-01-01T00:00:00Z"}}}`, noArtifact.URL, 0))
	must.Succeed(t, must.Value(fluxsim.New(a.Config)).Reconcile(t.Context(), "flux-system", "apps", farShop))
	a.writeStatus(t)

	t.Run("round trips", a.testRoundTrips)
	t.Run("a write is repeated for every change but one of the status", a.testPreconditions)
	t.Run("a snapshot ends at a write", a.testSnapshot)
	t.Run("a wait needs no right to watch", a.testAwait)
}

// writeStatus does what the controller manager does after each write of a Deployment.
func (a *afar) writeStatus(t *testing.T) {
	a.statusWrites++
	if out, err := a.Run(t, "", "kubectl", "patch", "deploy/web", "-n", "shop", "--subresource=status", "--type=merge", "-p", fmt.Sprintf(`{"status":{"collisionCount":%d}}`, a.statusWrites)); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}

func (a *afar) testRoundTrips(t *testing.T) {
	const (
		whoAmI, none               = "POST .*/selfsubjectreviews", "^$"
		legacyGroups, groups       = `GET /api\?`, `GET /apis\?`
		discovery                  = `GET /apis?(\?|$)`
		web, manager, source       = "GET .*/deployments/web$", "GET .*/kustomizations/apps$", "GET .*/gitrepositories/fleet$"
		namespace, settings        = "GET .*/namespaces/shop$", "GET .*/configmaps/settings$"
		tryWeb, writeWeb, labelled = `PATCH .*/web\?dryRun`, `PATCH .*/web\?fieldManager`, `GET .*\?labelSelector`
	)
	proxy := newLockstep(t, a.Sandbox)
	plugin := func(line, prints string) func() {
		return func() {
			if out, _ := a.Run(t, "", "kubectl-fluxguard", append(strings.Fields(line), "--kubeconfig", proxy.kubeconfig)...); !strings.Contains(out, prints) {
				t.Errorf("%s has not printed %q:\n%s", line, prints, out)
			}
		}
	}
	times := func(n int, pattern string) round { return slices.Repeat(round{pattern}, n) }
	nothing, writeStatus := func(int) {}, func(int) { a.writeStatus(t) }
	plugin("locks", "No locks found")() // It fills the discovery cache.

	proxy.play(plugin("lock deploy/web -n shop", "web locked"), none, writeStatus,
		round{whoAmI, web},
		round{manager, namespace, settings, tryWeb},
		round{tryWeb, legacyGroups}, // The cache lacks Flagger's Canary.
		round{writeWeb, groups},
		round{writeWeb, "PATCH .*/configmaps/settings", `PATCH .*/namespaces/shop\?`},
		round{manager},
		round{writeWeb},
		round{manager, namespace, settings})

	proxy.play(plugin("owners deploy/web -n shop", "Kustomization/flux-system/apps (active)"), none, nothing,
		append(times(5, "GET /apis/[^/]+/[^/]+/[a-z]+$"), web, legacyGroups),
		round{manager, groups})

	for line, prints := range map[string]string{"locks -A": "deployment/web", "status -A": "1 lock", "conflicts -A": "No conflicts found"} {
		// conflicts first lists the managers. None of these kinds is one.
		requests := proxy.play(plugin(line, prints), "", nothing, times(25, `GET /api(s/[a-z0-9.]+\.k8s\.io)?/v1/[a-z]+\?limit`))
		lists := slices.DeleteFunc(requests, func(request string) bool { return !strings.Contains(request, "limit=") })
		for i, list := range lists {
			lists[i], _, _ = strings.Cut(list, "?")
		}
		// locks looks at one Deployment to learn its rights, and conflicts reads the managers and Helm's Secrets whole.
		if repeated := len(lists) - len(slices.Compact(slices.Sorted(slices.Values(lists)))); repeated > 6 {
			t.Errorf("%s has listed %d kinds more than once", line, repeated)
		}
	}

	// The webhook lifts the holds before the plugin can, as it does from afar.
	awaitLift := func(left int) {
		if a.writeStatus(t); left > 0 {
			return
		}
		err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			out, err := a.Run(t, "", "kubectl", "get", "-n", "shop", "deploy/web", "configmap/settings", "namespace/shop", "-o", "yaml")
			return !strings.Contains(out, v1alpha1.HeldLabel) && !strings.Contains(out, v1alpha1.KeptLabel), err
		})
		if err != nil {
			t.Errorf("waiting for the webhook to lift the holds: %v", err)
		}
	}
	proxy.play(plugin("unlock deploy/web -n shop", "web unlocked"), none, awaitLift,
		round{whoAmI, web},
		append(times(4, labelled), web, manager, namespace, settings),
		round{source},
		round{manager, source},
		round{writeWeb},
		round{writeWeb},
		round{web, manager, namespace, settings})

	const ban = "/poisonimages"
	workloads := `GET .*/(deployments|statefulsets|daemonsets|replicasets|jobs|cronjobs|pods|replicationcontrollers|podtemplates)\?`
	proxy.play(plugin("poison add acme/web:1", "created and enforced"), discovery+"|GET .*"+ban, nothing,
		round{whoAmI}, round{"POST .*" + ban}, append(times(9, workloads), "GET .*/imagepolicies"))
	proxy.play(plugin("poison remove acme/web:1", "removed"), discovery, nothing,
		round{"GET .*" + ban}, append(times(9, workloads), "DELETE .*"+ban))
}

func (a *afar) client(config *rest.Config) *kube.Client {
	mapper := kube.NewCachedMapper(memory.NewMemCacheClient(discovery.NewDiscoveryClientForConfigOrDie(a.Config)))
	return must.Value(kube.NewFar(rest.CopyConfig(config), mapper))
}

func webID() objmeta.ID {
	return objmeta.ID{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}
}

func annotate(value string) kube.Edit {
	return func(obj *unstructured.Unstructured) error {
		objmeta.SetAnnotation(obj, "note", value)
		return nil
	}
}

func (a *afar) testPreconditions(t *testing.T) {
	client := a.client(a.Config)
	kubectl := func(line string) func() {
		return func() { a.Kubectl(t, append(strings.Fields(line), "-n", "shop")...) }
	}
	for _, c := range []struct {
		change string
		make   func()
		edits  int
	}{
		{"status", func() { a.writeStatus(t) }, 1},
		{"label", kubectl("label deploy/web team=blue"), 2},
		{"annotation", kubectl("annotate deploy/web team=blue"), 2},
		{"spec", kubectl("scale deploy/web --replicas=3"), 2},
		{"finalizer", kubectl(`patch deploy/web -p {"metadata":{"finalizers":["example.com/keep"]}}`), 2},
		{"owner of a label", func() {
			must.Succeed(t, client.ShareLabel(t.Context(), must.Value(client.Get(t.Context(), webID())), "team"))
		}, 2},
	} {
		read, edits := must.Value(client.Get(t.Context(), webID())), 0
		c.make()
		written := must.Value(client.Mutate(t.Context(), read, func(obj *unstructured.Unstructured) error {
			edits++
			return annotate(c.change)(obj)
		}))
		if edits != c.edits || written.GetAnnotations()["note"] != c.change {
			t.Errorf("after a change of the %s: %d edits, want %d, and the annotations %v", c.change, edits, c.edits, written.GetAnnotations())
		}
	}
}

func (a *afar) testSnapshot(t *testing.T) {
	client := a.client(a.Config)
	ctx := client.Snapshot(t.Context())
	noteUnder := func(ctx context.Context) string {
		return must.Value(client.GetTogether(ctx, webID())).GetAnnotations()["note"]
	}
	before := noteUnder(ctx)
	a.Kubectl(t, "annotate", "deploy/web", "-n", "shop", "--overwrite", "note=theirs")
	if same, other, plain := noteUnder(ctx), noteUnder(client.Snapshot(t.Context())), noteUnder(t.Context()); same != before || other != "theirs" || plain != "theirs" {
		t.Errorf("the snapshot has %q, a new one %q, and a plain read %q", same, other, plain)
	}
	// The first attempt starts from the snapshot's object, and fails.
	must.Value(client.Mutate(ctx, must.Value(client.Get(ctx, webID())), annotate("ours")))
	if after := noteUnder(ctx); after != "ours" {
		t.Errorf("after a write, the snapshot has %q", after)
	}
}

func (a *afar) testAwait(t *testing.T) {
	a.Kubectl(t, "create", "role", "reader", "-n", "shop", "--verb=get", "--resource=deployments")
	a.Kubectl(t, "create", "rolebinding", "reader", "-n", "shop", "--role=reader", "--user=reader")
	for user, config := range map[string]*rest.Config{sandbox.Admin: a.Config, "reader": a.As("reader")} {
		client, isFirst := a.client(config), true
		sandbox.Eventually(t, func() error { _, err := client.Get(t.Context(), webID()); return err })
		must.Succeed(t, client.Await(client.Snapshot(t.Context()), webID(), func(obj *unstructured.Unstructured) (bool, error) {
			if isFirst {
				isFirst = false
				a.Kubectl(t, "annotate", "deploy/web", "-n", "shop", "--overwrite", "note="+user)
			}
			return obj.GetAnnotations()["note"] == user, nil
		}))
	}
}
