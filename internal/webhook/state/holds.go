package state

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// markedObject is a held or a protected object.
type markedObject struct {
	id objmeta.ID
	// causes are what it is held for, or its own protection.
	causes []flux.HoldCause
	hash   uint64
	drop   *flux.Drop
}

// holdIndex is built on first use after a change. A new leader asks for it once for each cause.
type holdIndex struct {
	mu      sync.Mutex
	byCause map[flux.HoldCause][]objmeta.ID
}

func (s *State) watchHolds() {
	for _, kind := range s.config.Tracked {
		for _, label := range []string{v1alpha1.HeldLabel, v1alpha1.KeptLabel} {
			s.held = append(s.held, newView(s, kube.Query{Kind: kind, Labels: label}, summarizeHeld, s.holdChanged))
		}
		s.protected = append(s.protected, newView(s, kube.Query{Kind: kind, Labels: v1alpha1.ProtectedLabel}, summarizeProtected, s.markChanged))
	}
}

func summarizeHeld(obj *unstructured.Unstructured) *markedObject {
	holds, _ := flux.HoldsOf(obj) // check reports a record that is unreadable
	return &markedObject{objmeta.IDOf(obj), holds.Causes(), contentHash(obj), dropOn(obj)}
}

func summarizeProtected(obj *unstructured.Unstructured) *markedObject {
	id := objmeta.IDOf(obj)
	return &markedObject{id, []flux.HoldCause{{Kind: flux.ForProtection, Object: id}}, contentHash(obj), nil}
}

func (s *State) holdChanged(id objmeta.ID, before, after *markedObject) {
	if before == nil || after == nil || !slices.Equal(before.causes, after.causes) {
		s.holds.mu.Lock()
		s.holds.byCause = nil
		s.holds.mu.Unlock()
	}
	s.markChanged(id, before, after)
}

// markChanged leaves out the causes that a change cannot concern: a manager
// may be held for hundreds, and each of those writes its record.
func (s *State) markChanged(_ objmeta.ID, before, after *markedObject) {
	was, is := cmp.Or(before, &markedObject{}), cmp.Or(after, &markedObject{})
	if was.drop != nil || is.drop != nil {
		s.dropChanged()
	}
	sides := map[flux.HoldCause]int{}
	for _, cause := range slices.Concat(was.causes, is.causes) {
		sides[cause]++
	}
	for cause, count := range sides {
		if cameOrWent := count == 1; cameOrWent || was.hash != is.hash {
			s.causeChanged(cause)
		}
	}
}

func (s *State) causeChanged(cause flux.HoldCause) {
	s.notify(func(o Observer) { o.CauseChanged(cause) })
}

// Holds returns the held objects by the cause that they are held for. The
// result is shared, and must not be changed.
func (s *State) Holds() map[flux.HoldCause][]objmeta.ID {
	s.holds.mu.Lock()
	defer s.holds.mu.Unlock()
	if s.holds.byCause != nil {
		return s.holds.byCause
	}
	holds := map[flux.HoldCause][]objmeta.ID{}
	for _, c := range s.held {
		for _, obj := range c.list() {
			for _, cause := range obj.causes {
				holds[cause] = append(holds[cause], obj.id)
			}
		}
	}
	s.holds.byCause = holds
	return holds
}

// Causes returns all that has holds, or may need some. One may appear twice.
func (s *State) Causes() []flux.HoldCause {
	causes := slices.AppendSeq(s.exclusions(), maps.Keys(s.Holds()))
	for _, lock := range s.Locks() {
		causes = append(causes, flux.HoldCause{Kind: flux.ForLock, Object: lock.Object})
		if lock.Pin != "" {
			causes = append(causes, flux.HoldCause{Kind: flux.ForPin, Object: lock.Object})
		}
	}
	for _, c := range slices.Concat(s.protected, s.leftBehind) {
		for _, obj := range c.list() {
			causes = append(causes, obj.causes...)
		}
	}
	for _, c := range s.guarded {
		for _, obj := range c.list() {
			if obj.inFreeze {
				causes = append(causes, flux.HoldCause{Kind: flux.ForFreeze, Object: obj.id})
			}
			if obj.transferred {
				causes = append(causes, flux.HoldCause{Kind: flux.ForTransfer, Object: obj.id})
			}
		}
	}
	return causes
}
