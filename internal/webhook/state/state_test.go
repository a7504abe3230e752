package state

import (
	"testing"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

// observer records the reasons that it is told of.
type observer struct{ reasons []string }

func (o *observer) CauseChanged(cause flux.HoldCause) {
	o.reasons = append(o.reasons, cause.String())
}
func (*observer) ManagerChanged(objmeta.Ref) {}
func (*observer) ContestChanged()            {}
func (*observer) FilterChanged()             {}

// The test plays the watch: it hands the cache what the reflector would.
func TestALockIsFollowedButNotItsStatus(t *testing.T) {
	s, told := New(nil, nil, must.Value(config.Load("")), nil), &observer{}
	s.Observe(told)
	locked := object.Deployment("web:1").Labelled("fluxguard", "fluxguard.io/locked: all")
	cache := s.locked[locked.ID().GroupKind()]

	must.Succeed(t, cache.Add(locked.Unstructured))
	must.Succeed(t, cache.Update(locked.Patch("controller", "status: {replicas: 1}").Unstructured))
	must.Match(t, told.reasons, "the lock on Deployment/shop/web")
	if cached, err := s.Object(t.Context(), locked.ID(), guard.Cached); err != nil || len(guard.Images(cached)) != 1 || len(s.Locks()) != 1 {
		t.Errorf("the cache has %v, %v and the locks %v", cached, err, s.Locks())
	}

	// A new list, after a broken watch, is the only sign of a lock that went meanwhile.
	must.Succeed(t, cache.Replace(nil, ""))
	if len(told.reasons) != 2 || len(s.Locks()) > 0 {
		t.Errorf("after the list, the observer has %v and the locks are %v", told.reasons, s.Locks())
	}
}

func TestTheLocksOfManagersFollowTheWatchOfAllManagers(t *testing.T) {
	s := New(nil, nil, must.Value(config.Load("")), nil)
	free := object.Manager(flux.Kustomization, "apps")
	locked := free.Labelled("fluxguard", "fluxguard.io/locked: all")
	for _, c := range s.caches {
		if query := c.selection(); query.Kind == free.ID().GroupKind() && query.Labels != "" {
			t.Errorf("Kustomizations are also listed by %s", query.Labels)
		}
	}

	watch := s.managers[flux.Kustomization]
	for _, step := range []struct {
		what  string
		do    func() error
		locks int
	}{
		{"the first list", func() error { return watch.Replace([]any{locked.Unstructured}, "") }, 1},
		{"an unlock", func() error { return watch.Update(free.Unstructured) }, 0},
		{"a lock", func() error { return watch.Update(locked.Unstructured) }, 1},
		{"a delete", func() error { return watch.Delete(locked.Unstructured) }, 0},
		{"a locked create", func() error { return watch.Add(locked.Unstructured) }, 1},
		{"a list after a missed unlock", func() error { return watch.Replace([]any{free.Unstructured}, "") }, 0},
	} {
		if must.Succeed(t, step.do()); len(s.Locks()) != step.locks {
			t.Errorf("after %s, the locks are %v", step.what, s.Locks())
		}
	}
}

func (*observer) FreezeChanged()              {}
func (*observer) ExemptionChanged(objmeta.ID) {}
func (*observer) ClaimOwnersChanged()         {}
