package trigger

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

func TestPing(t *testing.T) {
	var code atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(code.Load())) }))
	defer server.Close()
	pinger := &Pinger{Client: discovery.NewDiscoveryClientForConfigOrDie(&rest.Config{Host: server.URL}).RESTClient()}

	for _, step := range []struct {
		what   string
		code   int64
		isAway bool
	}{
		{"a server that hides /readyz from the user", http.StatusForbidden, false},
		{"a ready server", http.StatusOK, false},
		{"a restarted server that has not read its RBAC rules", http.StatusForbidden, true},
		{"one that has, and is still starting", http.StatusInternalServerError, true},
		{"a busy server", http.StatusTooManyRequests, true},
		{"an expired token, which the pass reports", http.StatusUnauthorized, false},
	} {
		code.Store(step.code)
		if err := pinger.Ping(t.Context()); errors.Is(err, ErrAway) != step.isAway {
			t.Errorf("%s: got %v", step.what, err)
		}
	}

	code.Store(http.StatusForbidden)
	for range fullPatience {
		_ = pinger.Ping(t.Context())
	}
	if err := pinger.Ping(t.Context()); err != nil {
		t.Errorf("a right that was taken away keeps every pass from running: %v", err)
	}
}
