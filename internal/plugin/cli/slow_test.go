package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// answerAfter is a server that hangs up after some time.
type answerAfter time.Duration

func (d answerAfter) RoundTrip(*http.Request) (*http.Response, error) {
	time.Sleep(time.Duration(d))
	return nil, io.EOF
}

func TestOnlyOneOfManySlowRequestsIsTold(t *testing.T) {
	for delay, want := range map[time.Duration][]string{
		900 * time.Millisecond: nil,
		2 * time.Second:        {"cluster.example.com to answer GET /api/v1/pods"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var told []string
			transport := slowRequests{answerAfter(delay), func(what string) { told = append(told, what) }, &atomic.Int64{}}
			var requests sync.WaitGroup
			for range 100 {
				requests.Go(func() {
					_, _ = transport.RoundTrip(httptest.NewRequestWithContext(t.Context(), http.MethodGet, "https://cluster.example.com/api/v1/pods", nil)) //nolint:bodyclose // There is none.
				})
			}
			requests.Wait()
			time.Sleep(time.Minute)
			if !slices.Equal(told, want) {
				t.Errorf("for answers after %s, it told %q", delay, told)
			}
		})
	}
}
