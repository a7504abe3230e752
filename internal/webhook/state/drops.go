package state

import (
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// dropIndex is built on first use after a change.
type dropIndex struct {
	mu      sync.Mutex
	isValid bool
	drops   []flux.Drop
}

// watchLeftBehind finds the data whose holds an uninstall has lifted. Every other drop shows among the held objects.
func (s *State) watchLeftBehind() {
	for _, kind := range s.config.Tracked {
		if flux.MayBeData(objmeta.ID{Group: kind.Group, Kind: kind.Kind}) {
			s.leftBehind = append(s.leftBehind, newView(s, kube.Query{Kind: kind, Labels: v1alpha1.LeftBehindLabel}, summarizeLeftBehind, s.markChanged))
		}
	}
}

func summarizeLeftBehind(obj *unstructured.Unstructured) *markedObject {
	id := objmeta.IDOf(obj)
	return &markedObject{id, []flux.HoldCause{{Kind: flux.ForDrop, Object: id}}, contentHash(obj), dropOn(obj)}
}

func dropOn(obj *unstructured.Unstructured) *flux.Drop {
	if obj.GetDeletionTimestamp() != nil {
		return nil
	}
	return flux.DropOf(obj)
}

func (s *State) dropChanged() {
	s.drops.mu.Lock()
	s.drops.isValid = false
	s.drops.mu.Unlock()
	s.notify(Observer.ContestChanged)
}

// Drops returns the objects that managers have left behind, or are to. The result is shared, and must not be changed.
func (s *State) Drops() []flux.Drop {
	s.drops.mu.Lock()
	defer s.drops.mu.Unlock()
	if s.drops.isValid {
		return s.drops.drops
	}
	var drops []flux.Drop
	seen := map[objmeta.ID]bool{}
	for _, caches := range [][]*view[markedObject]{s.held, s.leftBehind} {
		for _, c := range caches {
			for _, obj := range c.list() {
				if obj.drop != nil && !seen[obj.id] {
					seen[obj.id], drops = true, append(drops, *obj.drop)
				}
			}
		}
	}
	s.drops.drops, s.drops.isValid = drops, true
	return drops
}
