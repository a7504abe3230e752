package drift_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/fluxguard/fluxguard/internal/diff/watch/trigger"
	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// expiringWatches lets a test end a client's watch as the API server does
// once it has lost the history: the next request is answered with 410 Gone.
type expiringWatches struct {
	// Mutex holds back new requests, and guards the other fields.
	sync.Mutex
	open    io.Closer
	expired bool
}

func (e *expiringWatches) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		e.Lock()
		defer e.Unlock()
		if e.expired {
			e.expired = false
			const gone = `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}`
			return &http.Response{
				StatusCode: http.StatusGone, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(gone)),
			}, nil
		}
		response, err := next.RoundTrip(r)
		if err == nil && r.URL.Query().Has("watch") {
			e.open = response.Body
		}
		return response, err
	})
}

func testExpiredWatch(t *testing.T, c cluster) {
	n := c.tenant(t, "expired")
	service := func(name string) string {
		return "---\n{apiVersion: v1, kind: Service, metadata: {name: " + name + ", namespace: NS}, spec: {clusterIP: None}}\n"
	}
	n.apply(service("edited") + service("deleted") + service("busy") + service("last"))

	var watches expiringWatches
	config := rest.CopyConfig(n.Config)
	config.Wrap(watches.wrap)
	resource := trigger.NewResource(dynamic.NewForConfigOrDie(config))
	kind, err := n.Client.RESTMapper().RESTMapping(schema.GroupKind{Kind: "Service"})
	must.Succeed(t, err)

	var mu sync.Mutex
	touched := sets.New[string]()
	go func() {
		_ = trigger.Run(t.Context(), resource.Fire, func(ctx context.Context, scope trigger.Scope) error {
			err := resource.Watch(ctx, kind, n.name)
			mu.Lock()
			defer mu.Unlock()
			if scope.All && err == nil {
				touched.Insert("all")
			}
			for object := range scope.Touched {
				touched.Insert(object.Name)
			}
			return err
		})
	}()
	expect := func(names ...string) {
		t.Helper()
		sandbox.Eventually(t, func() error {
			mu.Lock()
			defer mu.Unlock()
			if !touched.Equal(sets.New(names...)) {
				return fmt.Errorf("passes over %v, want %v", sets.List(touched), names)
			}
			touched.Clear()
			return nil
		})
	}
	expect("all")

	// Events arrive in order, so a pass for the status would come no later than that for the label.
	n.setStatus("svc/busy", `{"conditions":[{"type":"A","status":"True","reason":"A","message":"","lastTransitionTime":"2026-01-01T00:00:00Z"}]}`)
	n.run("kubectl label svc/last a=b")
	expect("last")

	func() {
		watches.Lock()
		defer watches.Unlock()
		watches.expired = true
		must.Succeed(t, watches.open.Close())
		n.run("kubectl label svc/edited a=b")
		n.run("kubectl delete svc/deleted")
	}()
	expect("edited", "deleted")
}

// testLateCRD has a kind arrive between two passes that only follow events.
func testLateCRD(t *testing.T, c cluster) {
	n := c.tenant(t, "late")
	const gadget = "{apiVersion: late.example.com/v1, kind: Gadget, metadata: {name: one, namespace: NS}}\n---\n" +
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: web, namespace: NS}}\n"
	n.apply(gitRepository + "---\n" + fluxsim.Kustomization(n.name, "app", "repo"))
	n.publish("gitrepo/repo", n.files("-- app.yaml --\n"+gadget), "v1")
	checker := n.checker()
	n.expectReports(checker.check(t, n.app()), `
Kustomization/app pending
  Gadget/one (pending) missing
  ConfigMap/web (pending) missing`)

	n.apply(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.late.example.com}
spec:
  group: late.example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`)
	n.await("No resources found", "kubectl get gadgets")
	n.reconcileTo("app", gadget, "v1")

	app := n.app().Targets[0]
	reports, err := checker.Check(t.Context(), n.app(), trigger.Scope{Touched: sets.New(app)})
	must.Succeed(t, err)
	n.expectReports(reports, "\nKustomization/app clean")
}
