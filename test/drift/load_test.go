package drift_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/drift"
	"github.com/fluxguard/fluxguard/internal/diff/watch/trigger"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/must"
)

// service is five objects, as a small application has them. ID is its number.
const service = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web-ID, namespace: NS, labels: {app: web-ID}}
spec:
  replicas: 2
  selector: {matchLabels: {app: web-ID}}
  template:
    metadata: {labels: {app: web-ID}}
    spec:
      serviceAccountName: web-ID
      containers:
        - name: web
          image: ghcr.io/acme/web:1.0.0
          ports: [{containerPort: 8080}]
          env:
            - {name: MODE, value: production}
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          resources: {requests: {cpu: "0.5", memory: 1024Mi}}
          readinessProbe: {httpGet: {port: 8080}}
---
apiVersion: v1
kind: Service
metadata: {name: web-ID, namespace: NS}
spec: {clusterIP: None, selector: {app: web-ID}, ports: [{port: 80}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web-ID, namespace: NS}
data: {colour: blue}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web-ID, namespace: NS}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web-ID, namespace: NS}
spec: {podSelector: {matchLabels: {app: web-ID}}, ingress: [{ports: [{port: 8080}]}]}
`

func testLoad(t *testing.T, c cluster) {
	n := c.tenant(t, "load")
	var manifests strings.Builder
	for i := range 100 {
		manifests.WriteString(strings.ReplaceAll(service, "ID", fmt.Sprint(i)))
	}
	n.apply(gitRepository + "---\n" + fluxsim.Kustomization(n.name, "app", "repo"))
	n.publish("gitrepo/repo", n.files("-- kustomization.yaml --\nresources: [all.yaml]\n-- all.yaml --\n"+manifests.String()), "v1")
	n.reconcileTo("app", manifests.String(), "v1")
	checker := n.checker()
	expect := func(step string, scope trigger.Scope, state drift.State, requests, dryRuns int64) {
		t.Helper()
		checker.requests.Store(0)
		reports, err := checker.Check(t.Context(), n.app(), scope)
		must.Succeed(t, err)
		if len(reports) != 1 || reports[0].State != state || reports[0].Objects != 500 {
			t.Fatalf("%s: %+v, want 500 objects %s", step, reports, state)
		}
		gotRenders, gotDryRuns := checker.Work()
		if got := checker.requests.Load(); got != requests || gotRenders != 1 || gotDryRuns != dryRuns {
			t.Errorf("%s: %d requests, and so far %d renders and %d dry-runs; want %d, 1 and %d", step, got, gotRenders, gotDryRuns, requests, dryRuns)
		}
	}
	touched := func(name string) trigger.Scope {
		return trigger.Scope{Touched: sets.New(objmeta.ID{Kind: "ConfigMap", Namespace: n.name, Name: name})}
	}

	// The Kustomization, its source, and a list for each of five kinds.
	expect("first pass", trigger.Scope{All: true}, drift.Clean, 7, 0)
	expect("repeated pass", trigger.Scope{All: true}, drift.Clean, 7, 0)
	expect("an event about someone else's object", touched("other"), drift.Clean, 0, 0)
	n.run("kubectl patch cm/web-7 -p", `{"data":{"colour":"red"}}`)
	expect("an event about an edit", touched("web-7"), drift.Drifted, 2, 1)
}
