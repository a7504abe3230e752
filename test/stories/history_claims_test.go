package stories_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// review sends the sandbox's webhook a review that the API server has not sent, in the name of mallory. Either object may be nil.
func review(t *testing.T, box *sandbox.Sandbox, check guard.Check, before, after *unstructured.Unstructured) {
	t.Helper()
	var config admissionv1.ValidatingWebhookConfiguration
	must.Succeed(t, box.Client.Get(t.Context(), client.ObjectKey{Name: match.Name}, &config))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(config.Webhooks[0].ClientConfig.CABundle)
	operation := "UPDATE"
	if before == nil {
		operation = "CREATE"
	} else if after == nil {
		operation = "DELETE"
	}
	body := must.Value(json.Marshal(map[string]any{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": map[string]any{
		"uid": "u", "operation": operation, "userInfo": map[string]any{"username": "mallory"}, "oldObject": before, "object": after,
	}}))
	request := must.Value(http.NewRequestWithContext(t.Context(), http.MethodPost, "https://"+box.WebhookAddress+match.Path(check), bytes.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}).Do(request)
	must.Succeed(t, err)
	defer response.Body.Close()
	var answer struct{ Response struct{ Allowed bool } }
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || !answer.Response.Allowed {
		t.Fatalf("the review was not admitted, so it proves nothing: %v", err)
	}
}

func TestAReviewAloneMakesNoHistory(t *testing.T) {
	t.Parallel()
	sandbox.Program(t, "kubectl-fluxguard")
	var notified sync.Map
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var event struct{ Message string }
		_ = json.NewDecoder(r.Body).Decode(&event) // The message shows a failure.
		notified.Store(event.Message, true)
	}))
	defer receiver.Close()
	box := sandbox.New(t, sandbox.Options{Replicas: 2, NoControllerManager: true, WebhookArgs: []string{"--notify-address=" + receiver.URL}})
	read := func(name string) *unstructured.Unstructured {
		obj := &unstructured.Unstructured{}
		must.Succeed(t, obj.UnmarshalJSON([]byte(box.Kubectl(t, "get", "configmap", name, "-o=json", "--show-managed-fields"))))
		return obj
	}
	labelled := func(obj *unstructured.Unstructured, labels map[string]string) *unstructured.Unstructured {
		obj = obj.DeepCopy()
		obj.SetLabels(labels)
		return obj
	}
	awaitHistory := func(pattern string) (out string) {
		t.Helper()
		sandbox.Eventually(t, func() error {
			if out = box.Kubectl(t, "fluxguard", "history", "-A"); !regexp.MustCompile(pattern).MatchString(out) {
				return fmt.Errorf("no match for %s in:\n%s", pattern, out)
			}
			return nil
		})
		return out
	}
	protection := map[string]string{v1alpha1.ProtectedLabel: "true"}
	for _, name := range []string{"old", "plain", "contested", "last"} {
		box.Kubectl(t, "create", "configmap", name)
	}
	box.Kubectl(t, "label", "configmap", "old", v1alpha1.ProtectedLabel+"=true")

	// None of these changes happens. Each ends in the state that the cluster has already.
	ghost := &unstructured.Unstructured{}
	must.Succeed(t, ghost.UnmarshalJSON([]byte(`{"apiVersion":"fluxguard.io/v1alpha1","kind":"PoisonImage","metadata":{"name":"ghost","uid":"y"},"spec":{"image":"web"}}`)))
	review(t, box, guard.CheckPoisonImage, ghost, nil)
	review(t, box, guard.CheckProtect, nil, read("old"))
	unversioned := labelled(read("plain"), protection)
	unversioned.SetResourceVersion("")
	review(t, box, guard.CheckProtect, unversioned, read("plain"))

	// This one does, and by another user.
	review(t, box, guard.CheckProtect, read("contested"), labelled(read("contested"), protection))
	box.Kubectl(t, "label", "configmap", "contested", v1alpha1.ProtectedLabel+"=true")
	awaitHistory(`configmap/contested +protected +(admin|mallory) \(unverified\)`)

	box.Kubectl(t, "fluxguard", "lock", "configmap/last", "--allow=<!channel>")
	out := awaitHistory(`configmap/last +locked +admin  `)
	if strings.Count(out, "configmap/") != 3 || strings.Contains(out, "ghost") || !regexp.MustCompile(`configmap/old +protected +admin  `).MatchString(out) {
		t.Errorf("history:\n%s", out)
	}
	sandbox.Eventually(t, func() error {
		const want = "admin locked ConfigMap/default/last: but for ‹!channel›"
		if _, found := notified.Load(want); !found {
			return fmt.Errorf("no notification says %q", want)
		}
		return nil
	})
}
