package notify_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/internal/notify"
	"github.com/fluxguard/fluxguard/test/must"
)

func TestNoPartOfAMessageCallsAnyone(t *testing.T) {
	received := make(chan string, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var event struct{ Message string }
		_ = json.NewDecoder(r.Body).Decode(&event) // The message shows a failure.
		received <- event.Message
	}))
	defer receiver.Close()
	flux := schema.GroupVersion{Group: "kustomize.toolkit.fluxcd.io", Version: "v1"}
	mapper := meta.NewDefaultRESTMapper([]schema.GroupVersion{flux})
	mapper.Add(flux.WithKind("Kustomization"), meta.RESTScopeNamespace)

	sender := notify.Sender{Address: receiver.URL, Mapper: mapper}
	must.Succeed(t, sender.Send(t.Context(), notify.Event{Message: "apps at main@sha1:9c1f locked web: but for <!channel> and @here and [help](https://example.com)"}))
	if got, want := <-received, "apps at main@sha1:9c1f locked web: but for ‹!channel› and ＠here and [help] (https://example.com)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
