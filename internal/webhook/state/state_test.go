package state

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	fcache "k8s.io/client-go/tools/cache/testing"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

// observer records the causes that it is told of.
type observer struct {
	mu     sync.Mutex
	causes []string
}

func (o *observer) CauseChanged(cause flux.HoldCause) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.causes = append(o.causes, cause.String())
}

func (o *observer) told() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.causes)
}

func (*observer) ManagerChanged(objmeta.Ref)  {}
func (*observer) ContestChanged()             {}
func (*observer) FilterChanged()              {}
func (*observer) SourceChanged()              {}
func (*observer) FreezeChanged()              {}
func (*observer) ExemptionChanged(objmeta.ID) {}
func (*observer) ClaimOwnersChanged()         {}

// feed runs an informer on a source that the test plays. test/faults has the real API server, with its restarts and CRDs.
func feed(t *testing.T, in *informer, first object.Object) *fcache.FakeControllerSource {
	source := fcache.NewFakeControllerSource()
	source.Add(first.DeepCopy())
	in.connect(source)
	go in.reflector.RunWithContext(t.Context())
	cache.WaitForCacheSync(t.Context().Done(), in.store.isSynced.Load)
	return source
}

func await(t *testing.T, what string, isDone func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return isDone(), nil }) != nil {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func TestALockIsFollowedButNotItsStatus(t *testing.T) {
	t.Parallel()
	s, observer := New(nil, nil, must.Value(config.Load("")), nil), &observer{}
	s.Observe(observer)
	locked := object.Deployment("web:1").Labelled("fluxguard", "fluxguard.io/locked: all")
	source := feed(t, s.locked[locked.ID().GroupKind()].informer, locked)

	source.Modify(locked.Patch("controller", "status: {replicas: 1}").Unstructured)
	await(t, "the status", func() bool {
		return must.Value(s.Object(t.Context(), locked.ID(), guard.Cached)).Object["status"] != nil
	})
	must.Match(t, observer.told(), "the lock on Deployment/shop/web")
	if cached, err := s.Object(t.Context(), locked.ID(), guard.Cached); err != nil || len(guard.Images(cached)) != 1 || len(s.Locks()) != 1 {
		t.Errorf("the cache has %v, %v and the locks %v", cached, err, s.Locks())
	}

	// A new list, after a broken watch, is the only sign of a lock that went meanwhile.
	source.DeleteDropWatch(locked.DeepCopy())
	source.ResetWatch()
	await(t, "the lock to go", func() bool { return len(observer.told()) >= 2 && len(s.Locks()) == 0 })
	must.Match(t, observer.told(), "the lock on Deployment/shop/web", "the lock on Deployment/shop/web")
}

func TestTheLocksOfManagersFollowTheWatchOfAllManagers(t *testing.T) {
	t.Parallel()
	s := New(nil, nil, must.Value(config.Load("")), nil)
	free := object.Manager(flux.Kustomization, "apps")
	locked := free.Labelled("fluxguard", "fluxguard.io/locked: all")
	for _, in := range s.informers {
		if in.query.Kind == free.ID().GroupKind() && in.query.Labels != "" {
			t.Errorf("Kustomizations are also listed by %s", in.query.Labels)
		}
	}

	source := feed(t, s.managers[flux.Kustomization].informer, locked)
	for _, step := range []struct {
		what  string
		do    func()
		locks int
	}{
		{"the first list", func() {}, 1},
		{"an unlock", func() { source.Modify(free.DeepCopy()) }, 0},
		{"a lock", func() { source.Modify(locked.DeepCopy()) }, 1},
		{"a delete", func() { source.Delete(locked.DeepCopy()) }, 0},
		{"a locked create", func() { source.Add(locked.DeepCopy()) }, 1},
		{"a list after a missed unlock", func() { source.ModifyDropWatch(free.DeepCopy()); source.ResetWatch() }, 0},
	} {
		step.do()
		await(t, step.what, func() bool { return len(s.Locks()) == step.locks })
	}
}
