package cli

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/cli-runtime/pkg/printers"

	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/text"
)

// slowWaits prints what a long wait is for. It is nil without a terminal, where the output must not depend on the cluster's speed.
func (s *session) slowWaits() parallel.Slow {
	if !printers.IsTerminal(s.ErrOut) {
		return nil
	}
	return func(what string) { fmt.Fprint(s.ErrOut, wipeLine+"waiting for "+text.Line(what)+"\n") }
}

// slowRequestInterval keeps hundreds of slow lists from filling the screen.
const slowRequestInterval = 5 * time.Second

// slowRequests tells of the requests that the API server is slow to answer.
type slowRequests struct {
	next http.RoundTripper
	slow parallel.Slow
	// told is when it has last done so, in Unix seconds.
	told *atomic.Int64
}

func (t slowRequests) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t slowRequests) RoundTrip(request *http.Request) (*http.Response, error) {
	defer parallel.Slow(t.tellSparingly).Begin("%s to answer %s %s", request.URL.Host, request.Method, request.URL.Path)()
	return t.next.RoundTrip(request)
}

func (t slowRequests) tellSparingly(what string) {
	if last := t.told.Load(); time.Since(time.Unix(last, 0)) > slowRequestInterval && t.told.CompareAndSwap(last, time.Now().Unix()) {
		t.slow(what)
	}
}
