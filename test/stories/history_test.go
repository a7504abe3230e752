package stories_test

import (
	"context"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/internal/history"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// noServices refuses a write that the webhook has no quarrel with.
const noServices = `
apiVersion: v1
kind: ResourceQuota
metadata: {name: no-services, namespace: shop}
spec: {hard: {services: "0"}}
`

// TestHistory has two replicas, and a notification-controller that never answers.
func TestHistory(t *testing.T) {
	t.Parallel()
	sandbox.Program(t, "kubectl-fluxguard")
	silent := must.Value(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	box := sandbox.New(t, sandbox.Options{Replicas: 2, WebhookArgs: []string{fmt.Sprint("--notify-address=http://", silent.Addr())}})
	run := func(line string) (string, error) {
		return box.Run(t, "", "kubectl", append(strings.Fields(line), "--namespace=shop")...)
	}
	store := history.Store{Client: must.Value(kube.New(box.Config, box.Client.RESTMapper()))}
	var want []string
	step := func(line string, facts ...string) {
		t.Helper()
		if out, err := run(line); err != nil {
			t.Fatalf("%s: %v\n%s", line, err, out)
		}
		want = append(want, facts...)
		sandbox.Eventually(t, func() error {
			var got []string
			for _, fact := range must.Value(store.Read(t.Context(), history.Filter{})) {
				got = append(got, history.Sentence(fact))
			}
			if !slices.EqualFunc(got, want, strings.HasPrefix) {
				return fmt.Errorf("after %s:\n%s\nwant:\n%s", line, strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
			return nil
		})
	}
	refused := func(line, saying string) {
		t.Helper()
		if out, err := run(line); err == nil || !strings.Contains(out, saying) {
			t.Errorf("%s: %v\n%s", line, err, out)
		}
	}
	step("create namespace shop")
	must.Succeed(t, box.Apply(t.Context(), noServices))
	step("create rolebinding edit --clusterrole=edit --user=alice --user=bob")
	step("create clusterrolebinding poisoner --clusterrole=fluxguard-poisoner --user=alice")
	step("create deployment web --image=acme/web:1")

	step("fluxguard lock deploy/web --dry-run=server")
	step("fluxguard lock deploy/web --as alice --for 1h -m INC-1", "alice locked Deployment/shop/web: until ")
	step("fluxguard lock deploy/web --as alice --extend 1h", "alice extended Deployment/shop/web: until ")
	refused("fluxguard unlock deploy/web --as bob --force", "another user's lock")
	step("fluxguard unlock deploy/web --force", `admin overrode Deployment/shop/web: it was locked by alice, and is unlocked ("INC-1")`)
	step("label deploy/web fluxguard.io/locked=images --as bob", "bob locked Deployment/shop/web: images only")
	step("label deploy/web fluxguard.io/locked- --as bob", "bob unlocked Deployment/shop/web")
	step("fluxguard lock deploy/web --for 2s", "admin locked", "Deployment/shop/web: the lock by admin has expired")

	// A quota is checked after every webhook.
	step("wait quota/no-services --for=jsonpath={.status.hard.services}=0")
	refused("expose deploy/web --port=80 --labels=fluxguard.io/locked=all", "exceeded quota")

	step("fluxguard protect deploy/web -m orders", `admin protected Deployment/shop/web ("orders")`)
	step("fluxguard protect deploy/web --undo", "admin unprotected Deployment/shop/web")
	step("fluxguard transfer deploy/web --to ks/shop/next --force", "admin transferred Deployment/shop/web: to Kustomization/shop/next")
	step("fluxguard transfer deploy/web --undo", "admin undid the transfer of Deployment/shop/web")
	step("fluxguard poison add acme/web:2 -m leaks --as alice", "alice banned PoisonImage/web-2")
	refused("annotate poisonimages --all --overwrite fluxguard.io/banned-by=bob --as alice", "may not ban in another user's name")
	step("delete poisonimages --all", "admin unbanned PoisonImage/web-2")
	step("fluxguard poison add acme/web:3 --for 3s --timeout=0", "admin banned PoisonImage/web-3", "PoisonImage/web-3")

	// A write that loses to another is admitted again, and is still one fact.
	step("create configmap busy")
	ctx, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	writer.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{"count":"%d"}}}`, i))
			_ = box.Client.Patch(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "busy"}}, patch) // It may lose too.
		}
	})
	for range 3 {
		step("label configmap/busy fluxguard.io/protected=true", "admin protected")
		step("label configmap/busy fluxguard.io/protected-", "admin unprotected")
	}
	stop()
	writer.Wait()

	// It outlives the object, and needs the viewer role.
	step("delete deploy/web")
	if out, _ := run("fluxguard history deploy/web --since 1h"); strings.Count(out, "deployment/web") != 11 || !strings.Contains(out, "INC-1") {
		t.Errorf("history:\n%s", out)
	}
	refused("fluxguard history --as bob", "fluxguard-viewer")
	step("create clusterrolebinding viewer --clusterrole=fluxguard-viewer --user=bob")
	sandbox.Eventually(t, func() error { _, err := run("fluxguard history --as bob"); return err })

	// What the webhook may not read cannot be seen to be committed.
	step("create secret generic key")
	step("fluxguard lock secret/key")
	must.Succeed(t, silent.Close())
	for _, cause := range []string{"unconfirmed", "notification"} {
		sandbox.Eventually(t, func() error {
			var metrics string
			for _, replica := range box.Replicas {
				metrics += must.Value(replica.Metrics(t.Context()))
			}
			if !regexp.MustCompile(`fluxguard_dropped_facts_total\{cause="` + cause + `"\} [1-9]`).MatchString(metrics) {
				return fmt.Errorf("no fact was dropped as %s", cause)
			}
			return nil
		})
	}
}
