package main

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fluxguard/fluxguard/test/sandbox"
)

// linkDelay is the round trip of a VPN to another continent.
const linkDelay = 100 * time.Millisecond

// link is a proxy on loopback that delays each request, and logs it.
type link struct {
	*sandbox.Proxy
	mu  sync.Mutex
	log []*trip
}

// trip is one request over a link.
type trip struct {
	// line is the method and the URL.
	line string
	sent time.Time
	// answered is when the last bytes of the answer began to go out. For a watch, only the headers count. It is zero without an answer.
	answered time.Time
	status   int
	// round is the length of the longest chain of requests that ends with this one, in which each was sent after the answer to the last.
	round int
}

func (c *cluster) newLink() (l *link, err error) {
	l = &link{}
	l.Proxy, err = c.StartProxy(c.Kubeconfig, l.pass)
	return l, err
}

func (l *link) pass(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
	t := &trip{line: r.Method + " " + r.URL.RequestURI(), sent: time.Now()}
	l.mu.Lock()
	l.log = append(l.log, t)
	l.mu.Unlock()
	select {
	case <-time.After(linkDelay):
		apiServer.ServeHTTP(&loggedAnswer{ResponseWriter: w, link: l, trip: t, isWatch: r.URL.Query().Has("watch")}, r)
	case <-r.Context().Done():
	}
}

// loggedAnswer notes the time before each write, since the client may send its next request before the write returns.
type loggedAnswer struct {
	http.ResponseWriter
	link    *link
	trip    *trip
	isWatch bool
}

func (a *loggedAnswer) Unwrap() http.ResponseWriter { return a.ResponseWriter }

func (a *loggedAnswer) WriteHeader(status int) {
	a.link.mu.Lock()
	a.trip.status, a.trip.answered = status, time.Now()
	a.link.mu.Unlock()
	a.ResponseWriter.WriteHeader(status)
}

func (a *loggedAnswer) Write(content []byte) (int, error) {
	if !a.isWatch {
		a.link.mu.Lock()
		a.trip.answered = time.Now()
		a.link.mu.Unlock()
	}
	return a.ResponseWriter.Write(content)
}

// take returns the requests since the last call, in the order in which they were sent.
func (l *link) take() (all trips) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, t := range l.log {
		t.round = 1
		for _, earlier := range all {
			if !earlier.answered.IsZero() && earlier.answered.Before(t.sent) {
				t.round = max(t.round, earlier.round+1)
			}
		}
		all = append(all, *t)
	}
	l.log = nil
	return all
}

// trips are the requests of one command.
type trips []trip

// rounds is the number of round trips in sequence.
func (all trips) rounds() (rounds int) {
	for _, t := range all {
		rounds = max(rounds, t.round)
	}
	return rounds
}

// span is the time from the first request to the answer to the last.
func (all trips) span() time.Duration { return all[len(all)-1].answered.Sub(all[0].sent) }

// upTo returns the requests up to the last successful one that matches a pattern. It is empty if there is none.
func (all trips) upTo(pattern string) trips {
	wanted := regexp.MustCompile(pattern)
	for i, t := range slices.Backward(all) {
		if wanted.MatchString(t.line) && t.status < http.StatusBadRequest {
			return all[:i+1]
		}
	}
	return nil
}

func (all trips) String() string {
	var text strings.Builder
	for _, t := range all {
		fmt.Fprintf(&text, "round %2d, at %4d ms, took %4d ms, status %3d: %s\n",
			t.round, t.sent.Sub(all[0].sent).Milliseconds(), max(0, t.answered.Sub(t.sent).Milliseconds()), t.status, t.line)
	}
	return text.String()
}

// farCost is what a command took over a link.
type farCost struct {
	time  time.Duration
	trips trips
}

func (f farCost) String() string {
	return fmt.Sprintf("%s, %d, %d", seconds(f.time), f.trips.rounds(), len(f.trips))
}

// runOver runs a command that reaches the cluster only through a link.
func (c *cluster) runOver(ctx context.Context, l *link, want command) (farCost, error) {
	args := strings.Fields(want.line)
	cmd := c.Command(ctx, args[0], args[1:]...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+l.Kubeconfig)
	took, err := measure(cmd, want)
	return farCost{took.time, l.take()}, err
}
