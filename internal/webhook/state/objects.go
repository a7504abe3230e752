package state

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// guardedObject is a Namespace or an ExternalArtifact.
type guardedObject struct {
	packed
	id          objmeta.ID
	contest     *guard.Contest
	transferred bool
	// inFreeze is true for a Namespace whose label says that Flux is to be held.
	inFreeze bool
	hash     uint64
}

type lockedObject struct {
	packed
	// lock is nil where the label is "false", or was copied.
	lock *guard.Lock
	hash uint64
}

// hasPin is false for a nil object.
func (o *lockedObject) hasPin() bool { return o != nil && o.lock != nil && o.lock.Pin != "" }

// contentHash changes with everything but an object's status and the records of its holds.
func contentHash(obj *unstructured.Unstructured) uint64 {
	annotations := obj.GetAnnotations() // a copy
	delete(annotations, v1alpha1.HeldForAnnotation)
	delete(annotations, v1alpha1.KeptForAnnotation)
	hash := fnv.New64a()
	_, _ = fmt.Fprint(hash, obj.GetUID(), obj.GetGeneration(), obj.GetLabels(), annotations, obj.GetDeletionTimestamp() == nil)
	return hash.Sum64()
}

// GuardedKinds returns the kinds of which every object is cached, and on which
// contests are recorded.
func GuardedKinds() []schema.GroupKind {
	return kinds.GroupKinds(kinds.Where(func(kind kinds.Kind) bool { return kind.OneOwner }))
}

func (s *State) watchObjects() {
	s.guarded, s.locked = map[schema.GroupKind]*view[guardedObject]{}, map[schema.GroupKind]*view[lockedObject]{}
	for _, kind := range GuardedKinds() {
		s.guarded[kind] = newView(s, kube.Query{Kind: kind}, summarizeGuarded, s.guardedChanged)
	}
	for _, kind := range s.config.Tracked {
		s.locked[kind] = newView(s, kube.Query{Kind: kind, Labels: v1alpha1.LockedLabel}, s.summarizeLocked, s.lockChanged)
	}
}

func summarizeGuarded(obj *unstructured.Unstructured) *guardedObject {
	kept := &guardedObject{packed: pack(obj), id: objmeta.IDOf(obj), hash: contentHash(obj)}
	if contest, found := guard.RecordedContest(obj); found {
		kept.contest = &contest
	}
	_, kept.transferred = owners.TransferOf(obj)
	kept.inFreeze = kept.id.IsNamespace() && obj.GetLabels()[v1alpha1.FreezeLabel] == v1alpha1.FreezeActive
	return kept
}

func (s *State) guardedChanged(id objmeta.ID, before, after *guardedObject) {
	was, is := cmp.Or(before, &guardedObject{}), cmp.Or(after, &guardedObject{})
	if was.contest != nil || is.contest != nil {
		s.notify(Observer.ContestChanged)
	}
	if id.IsNamespace() && was.hash != is.hash {
		s.notify(Observer.FreezeChanged)
		if was.inFreeze || is.inFreeze {
			s.causeChanged(flux.HoldCause{Kind: flux.ForFreeze, Object: id})
		}
	}
	concernsTransfer := was.transferred || is.transferred
	if concernsTransfer && was.hash != is.hash {
		s.causeChanged(flux.HoldCause{Kind: flux.ForTransfer, Object: id})
	}
}

func (s *State) summarizeLocked(obj *unstructured.Unstructured) *lockedObject {
	return &lockedObject{pack(obj), guard.ReadLock(obj, s.config.Tools), contentHash(obj)}
}

func (s *State) lockChanged(id objmeta.ID, before, after *lockedObject) {
	if before == nil || after == nil || before.hash != after.hash {
		s.causeChanged(flux.HoldCause{Kind: flux.ForLock, Object: id})
		if before.hasPin() || after.hasPin() {
			s.causeChanged(flux.HoldCause{Kind: flux.ForPin, Object: id})
		}
	}
}

// Object implements guard.Cluster.
func (s *State) Object(ctx context.Context, id objmeta.ID, from guard.Freshness) (*unstructured.Unstructured, error) {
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
	for _, c := range s.locked {
		for _, obj := range c.list() {
			if obj.lock != nil {
				locks = append(locks, *obj.lock)
			}
		}
	}
	return locks
}

// Contests implements guard.Cluster.
func (s *State) Contests() []guard.Contest {
	var contests []guard.Contest
	for _, c := range s.guarded {
		for _, obj := range c.list() {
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
