package stories

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// round is the requests that a command must send together, as patterns for "METHOD URL".
type round []string

// lockstep is a proxy that answers no request of a round until all of them have come. A command that
// sends them one after another gets stuck, so the count of round trips does not depend on any clock.
type lockstep struct {
	t          *testing.T
	kubeconfig string

	mu sync.Mutex
	// rounds are those that are left, without the requests that have come. Requests that match aside pass at any time.
	rounds   []round
	aside    *regexp.Regexp
	complete chan struct{}
	// between runs when a round is complete, before the API server gets it. It is told how many rounds are left.
	between func(left int)
	log     []string
}

func newLockstep(t *testing.T, box *sandbox.Sandbox) *lockstep {
	l := &lockstep{t: t, aside: regexp.MustCompile("")}
	proxy := must.Value(box.StartProxy(box.Kubeconfig, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if complete := l.arrive(r.Method + " " + r.URL.RequestURI()); complete != nil {
			select {
			case <-complete:
			case <-time.After(time.Minute):
				l.giveUp()
			}
		}
		next.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	l.kubeconfig = proxy.Kubeconfig
	return l
}

// arrive returns what a request has to wait for, or nil.
func (l *lockstep) arrive(request string) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.log = append(l.log, request)
	i := -1
	if len(l.rounds) > 0 {
		i = slices.IndexFunc(l.rounds[0], func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(request) })
	}
	if i < 0 {
		if !l.aside.MatchString(request) {
			l.failf("%s is one request too many", request)
		}
		return nil
	}
	complete := l.complete
	if l.rounds[0] = slices.Delete(l.rounds[0], i, i+1); len(l.rounds[0]) == 0 {
		l.rounds, l.complete = l.rounds[1:], make(chan struct{})
		l.between(len(l.rounds))
		close(complete)
	}
	return complete
}

func (l *lockstep) giveUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.rounds) > 0 {
		l.failf("the command waits for an answer before it sends %q", slices.Compact(l.rounds[0]))
	}
}

// failf also lets every further request pass.
func (l *lockstep) failf(format string, args ...any) {
	l.t.Errorf(format+"\nThe requests so far:\n%s", append(args, strings.Join(l.log, "\n"))...)
	close(l.complete)
	l.rounds, l.aside, l.complete = nil, regexp.MustCompile(""), make(chan struct{})
}

// play has run make just the requests of some rounds, and those that match aside. It returns them all.
func (l *lockstep) play(run func(), aside string, between func(left int), rounds ...round) []string {
	l.mu.Lock()
	l.rounds, l.aside, l.between, l.complete, l.log = rounds, regexp.MustCompile(aside), between, make(chan struct{}), nil
	l.mu.Unlock()
	run()
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.rounds) > 0 {
		l.failf("the command has ended without %q", l.rounds)
	}
	l.aside = regexp.MustCompile("")
	return l.log
}
