package faults_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// pace bounds the load: each kind of write is sent at most this often.
const pace = 20 * time.Millisecond

// class is what a healthy fluxguard does with a write.
type class int

const (
	// unguarded writes never reach the webhook.
	unguarded class = iota
	// judged writes reach it and are admitted.
	judged
	// forbidden writes are refused, and fail closed.
	forbidden
)

type write struct {
	name  string
	class class
	send  func(ctx context.Context, serial int) error
}

func (n *tenant) writes() []write {
	c := n.Client
	number := func(serial int) string { return fmt.Sprintf(`"%d"`, serial) }
	return []write{
		{"deploy a good image", unguarded, func(ctx context.Context, serial int) error {
			return c.Patch(ctx, n.deployment("free"), setImage(fmt.Sprint("example.com/web:", serial)))
		}},
		{"label the locked Deployment", judged, func(ctx context.Context, serial int) error {
			return c.Patch(ctx, n.deployment("locked"), label("serial", number(serial)))
		}},
		{"change the locked Deployment", forbidden, func(ctx context.Context, _ int) error {
			return c.Patch(ctx, n.deployment("locked"), setImage("example.com/web:2"))
		}},
		{"delete the locked Deployment", forbidden, func(ctx context.Context, _ int) error {
			return c.Delete(ctx, n.deployment("locked"))
		}},
		{"deploy the poison image", forbidden, func(ctx context.Context, _ int) error {
			return c.Patch(ctx, n.deployment("free"), setImage(n.poisonImage()))
		}},
		{"claim the Namespace", forbidden, func(ctx context.Context, _ int) error {
			return c.Patch(ctx, namespaceStub(n.name), label(kustomizationLabel, `"rival"`), client.FieldOwner(fluxsim.FieldManager))
		}},
		{"delete the Namespace", forbidden, func(ctx context.Context, _ int) error {
			return c.Delete(ctx, namespaceStub(n.name))
		}},
	}
}

// tally counts the answers to one kind of write. A failure is any error but a denial.
type tally struct {
	admitted, denied, failed int
	lastError                error
}

// traffic sends every kind of write over and over.
type traffic struct {
	tenant  *tenant
	writes  []write
	halt    func()
	mu      sync.Mutex
	tallies []tally
}

// startTraffic returns once every kind of write has had its proper answer.
func (n *tenant) startTraffic(t *testing.T) *traffic {
	t.Helper()
	tr := &traffic{tenant: n, writes: n.writes()}
	tr.tallies = make([]tally, len(tr.writes))
	running, cancel := context.WithCancel(t.Context())
	var senders sync.WaitGroup
	tr.halt = func() { cancel(); senders.Wait() }
	t.Cleanup(tr.halt)
	for i, w := range tr.writes {
		senders.Go(func() {
			ticks := time.Tick(pace)
			for serial := 0; running.Err() == nil; serial++ {
				tr.record(i, w.send(t.Context(), serial))
				<-ticks
			}
		})
	}
	tr.awaitRounds(t)
	return tr
}

func (tr *traffic) record(i int, err error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	switch tally := &tr.tallies[i]; {
	case err == nil:
		tally.admitted++
	case apierrors.IsForbidden(err):
		tally.denied, tally.lastError = tally.denied+1, err
	default:
		tally.failed, tally.lastError = tally.failed+1, err
	}
}

func (tr *traffic) snapshot() []tally {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return slices.Clone(tr.tallies)
}

// awaitRounds waits until every kind of write has had its proper answer several times more.
func (tr *traffic) awaitRounds(t *testing.T) {
	t.Helper()
	const rounds = 10
	before := tr.snapshot()
	sandbox.Eventually(t, func() error {
		for i, now := range tr.snapshot() {
			proper := now.admitted - before[i].admitted
			if tr.writes[i].class == forbidden {
				proper = now.denied - before[i].denied + now.admitted // stop reports what was admitted
			}
			if proper < rounds {
				return fmt.Errorf("%s: %+v", tr.writes[i].name, now)
			}
		}
		return nil
	})
}

// stop checks that nothing forbidden got through, and that some classes never saw an error.
func (tr *traffic) stop(t *testing.T, undisturbed ...class) {
	t.Helper()
	tr.halt()
	for i, tally := range tr.snapshot() {
		w := tr.writes[i]
		if w.class == forbidden && tally.admitted > 0 || slices.Contains(undisturbed, w.class) && tally.denied+tally.failed > 0 {
			t.Errorf("%s: admitted %d times, denied %d and failed %d; last error: %v", w.name, tally.admitted, tally.denied, tally.failed, tally.lastError)
		}
	}
	tr.tenant.expectIntact(t)
}

func (n *tenant) expectIntact(t *testing.T) {
	t.Helper()
	for _, obj := range []client.Object{namespaceStub(n.name), n.deployment("locked"), n.deployment("free")} {
		if n.get(t, obj).GetDeletionTimestamp() != nil || obj.GetLabels()[kustomizationLabel] != n.name {
			t.Errorf("%s is being deleted, or has changed hands: %v", obj.GetName(), obj.GetLabels())
		}
	}
	locked := n.deployment("locked")
	if n.get(t, locked); locked.Spec.Template.Spec.Containers[0].Image != "example.com/web:1" {
		t.Errorf("the locked Deployment has changed: %v", locked.Spec.Template.Spec.Containers)
	}
}
