package kube

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// A command decides by many reads, of which few depend on each other, and several of its parts read the same objects.
// Under the context of a snapshot, each read is sent once, whichever client makes it. So one part can start the reads
// that a later part will need, and that part still reads, and handles a refusal, as if it were the first.

type snapshotKey struct{}

// snapshot has the answers to the reads under one context.
type snapshot struct {
	answers atomic.Pointer[parallel.Memo[read, *answer]]
}

func (s *snapshot) clear() {
	if s != nil {
		s.answers.Store(&parallel.Memo[read, *answer]{})
	}
}

func snapshotOf(ctx context.Context) *snapshot {
	s, _ := ctx.Value(snapshotKey{}).(*snapshot)
	return s
}

// Snapshot returns a context under which nothing is read twice, and starts to read some objects. Every answer is
// from after this call. A write or a wait under that context drops the answers so far. Do not poll under it.
//
// For a client from [New] it does nothing.
func (c *Client) Snapshot(ctx context.Context, ahead ...objmeta.ID) context.Context {
	if !c.isFar {
		return ctx
	}
	s := &snapshot{}
	s.clear()
	ctx = context.WithValue(ctx, snapshotKey{}, s)
	c.ReadAhead(ctx, ahead...)
	return ctx
}

// ReadAhead starts to read some objects into the snapshot of a context, if it has one. It returns at once.
// A failure counts only for a caller that then reads that object.
func (c *Client) ReadAhead(ctx context.Context, ids ...objmeta.ID) {
	if snapshotOf(ctx) != nil && len(ids) > 0 {
		go parallel.AtMost(c.InFlight(), ids, func(id objmeta.ID) { _, _ = c.Get(ctx, id) })
	}
}

// DropAnswers makes every later read under a context's snapshot newer than this call.
func DropAnswers(ctx context.Context) { snapshotOf(ctx).clear() }

// WithoutSnapshot returns a context whose reads reach the API server.
func WithoutSnapshot(ctx context.Context) context.Context {
	if snapshotOf(ctx) == nil {
		return ctx
	}
	return context.WithValue(ctx, snapshotKey{}, (*snapshot)(nil))
}

// read is what makes two GET requests the same.
type read struct{ url, accept string }

// answer is a response that can be read many times.
type answer struct {
	response http.Response
	body     []byte
}

// snapshotTransport answers reads from the snapshots of their contexts.
type snapshotTransport struct {
	next http.RoundTripper
	// reads merges the reads of different snapshots, such as those of many locks of one release.
	reads *reads[read, *answer]
}

func (t snapshotTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t snapshotTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	s := snapshotOf(request.Context())
	if s == nil {
		return t.next.RoundTrip(request)
	}
	if query := request.URL.Query(); request.Method != http.MethodGet || query.Has("watch") {
		// A POST is taken for a question, such as an access review. No verb creates an object under a snapshot.
		if request.Method != http.MethodPost && !query.Has("dryRun") {
			defer s.clear()
		}
		return t.next.RoundTrip(request)
	}

	key, answers, isFirst := read{request.URL.String(), request.Header.Get("Accept")}, s.answers.Load(), false
	got, err := answers.Get(key, func() (*answer, error) {
		isFirst = true
		got, err := t.reads.get(request.Context(), key, func(context.Context, read) (*answer, error) { return t.send(request) })
		if err != nil || got.response.StatusCode >= http.StatusTooManyRequests {
			answers.Forget(key) // The caller may try again.
		}
		return got, err
	})
	switch {
	case err != nil && !isFirst: // The first caller may only have run out of time.
		return t.next.RoundTrip(request)
	case err != nil:
		return nil, err
	}
	response := got.response
	response.Request, response.Header, response.Body = request, response.Header.Clone(), io.NopCloser(bytes.NewReader(got.body))
	return &response, nil
}

func (t snapshotTransport) send(request *http.Request) (*answer, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return &answer{*response, body}, err
}
