package state

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"sync"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// packed is an object as JSON, a tenth of its size as maps. Few requests need
// to open one.
type packed []byte

func pack(obj *unstructured.Unstructured) packed {
	encoded, _ := json.Marshal(obj.Object) // it came from JSON
	return slices.Clip(encoded)
}

func (p packed) open() (*unstructured.Unstructured, error) {
	obj := &unstructured.Unstructured{}
	return obj, json.Unmarshal(p, &obj.Object)
}

// guardedObject is a Namespace or an ExternalArtifact.
type guardedObject struct {
	packed
	contest *guard.Contest
}

type lockedObject struct {
	packed
	// lock is nil where the label is "false", or was copied.
	lock    *guard.Lock
	version uint64
}

type heldObject struct {
	id      owners.ID
	locks   []owners.ID
	version uint64
}

// holdIndex is built on first use after a change. A new leader asks for it once for each lock.
type holdIndex struct {
	mu     sync.Mutex
	byLock map[owners.ID][]owners.ID
}

// version changes with everything but an object's status.
func version(obj *unstructured.Unstructured) uint64 {
	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, obj.GetUID(), obj.GetGeneration(), obj.GetLabels(), obj.GetAnnotations(), obj.GetDeletionTimestamp() == nil)
	return hash.Sum64()
}

// GuardedKinds returns the kinds of which every object is cached, and on which
// contests are recorded.
func GuardedKinds() []schema.GroupKind {
	return []schema.GroupKind{{Kind: "Namespace"}, owners.ExternalArtifactKind()}
}

func (s *State) watchObjects() {
	s.guarded, s.locked = map[schema.GroupKind]*feed[guardedObject]{}, map[schema.GroupKind]*feed[lockedObject]{}
	for _, kind := range GuardedKinds() {
		s.guarded[kind] = newFeed(s, kube.Query{Kind: kind}, digestGuarded, func(_ owners.ID, before, after *guardedObject) {
			if before != nil && before.contest != nil || after != nil && after.contest != nil {
				s.notify(Observer.ContestChanged)
			}
		})
	}
	for _, kind := range s.config.Tracked {
		s.locked[kind] = newFeed(s, kube.Query{Kind: kind, Labels: v1alpha1.LockedLabel}, s.digestLocked, s.lockChanged)
		s.held = append(s.held, newFeed(s, kube.Query{Kind: kind, Labels: v1alpha1.HeldLabel}, digestHeld, s.holdChanged))
	}
}

func digestGuarded(obj *unstructured.Unstructured) *guardedObject {
	digest := &guardedObject{packed: pack(obj)}
	if contest, found := guard.RecordedContest(obj); found {
		digest.contest = &contest
	}
	return digest
}

func (s *State) digestLocked(obj *unstructured.Unstructured) *lockedObject {
	return &lockedObject{pack(obj), guard.ReadLock(obj, s.config.Tools), version(obj)}
}

func digestHeld(obj *unstructured.Unstructured) *heldObject {
	digest := &heldObject{id: owners.IDOf(obj), version: version(obj)}
	record, _ := v1alpha1.HoldOf(obj)
	for _, encoded := range record.Locks() {
		if lock, err := owners.ParseInventoryID(encoded); err == nil {
			digest.locks = append(digest.locks, lock)
		}
	}
	return digest
}

func (s *State) lockChanged(id owners.ID, before, after *lockedObject) {
	if before == nil || after == nil || before.version != after.version {
		s.notify(func(o Observer) { o.LockChanged(id) })
	}
}

func (s *State) holdChanged(_ owners.ID, before, after *heldObject) {
	if before != nil && after != nil && before.version == after.version {
		return
	}
	s.holds.mu.Lock()
	s.holds.byLock = nil
	s.holds.mu.Unlock()
	for _, held := range []*heldObject{before, after} {
		if held != nil {
			for _, lock := range held.locks {
				s.notify(func(o Observer) { o.LockChanged(lock) })
			}
		}
	}
}

// Object implements guard.Cluster.
func (s *State) Object(ctx context.Context, id owners.ID, from guard.Freshness) (*unstructured.Unstructured, error) {
	if from == guard.Live {
		obj, err := s.client.Get(ctx, id)
		if apierrors.IsForbidden(err) && !s.config.Tracks(id.GroupKind()) {
			return nil, nil
		}
		return obj, err
	}
	if obj := s.guarded[id.GroupKind()].get(id); obj != nil {
		return obj.open()
	}
	if obj := s.locked[id.GroupKind()].get(id); obj != nil {
		return obj.open()
	}
	return nil, nil
}

// Workloads implements guard.Cluster.
func (s *State) Workloads(ctx context.Context, namespace string) ([]*unstructured.Unstructured, error) {
	return s.client.Workloads(ctx, namespace)
}

// Locks implements guard.Cluster.
func (s *State) Locks() []guard.Lock {
	var locks []guard.Lock
	for _, f := range s.locked {
		for _, obj := range f.appendAll(nil) {
			if obj.lock != nil {
				locks = append(locks, *obj.lock)
			}
		}
	}
	return locks
}

// Holds returns the held objects by the lock that they are held for. The
// result is shared, and must not be changed.
func (s *State) Holds() map[owners.ID][]owners.ID {
	s.holds.mu.Lock()
	defer s.holds.mu.Unlock()
	if s.holds.byLock != nil {
		return s.holds.byLock
	}
	holds := map[owners.ID][]owners.ID{}
	for _, f := range s.held {
		for _, obj := range f.appendAll(nil) {
			for _, lock := range obj.locks {
				holds[lock] = append(holds[lock], obj.id)
			}
		}
	}
	s.holds.byLock = holds
	return holds
}

// Contests implements guard.Cluster.
func (s *State) Contests() []guard.Contest {
	var contests []guard.Contest
	for _, f := range s.guarded {
		for _, obj := range f.appendAll(nil) {
			if obj.contest != nil {
				contests = append(contests, *obj.contest)
			}
		}
	}
	return contests
}

// MayOverride implements guard.Cluster.
func (s *State) MayOverride(ctx context.Context, user guard.User, namespace string) (bool, error) {
	return s.client.Allows(ctx, user, &authorizationv1.ResourceAttributes{Verb: "override", Group: v1alpha1.Group, Resource: "locks", Namespace: namespace})
}
