// Package state is the webhook's view of the cluster: watches that keep what
// the rules need and little else, and the live reads that confirm it.
package state

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Observer is told what has changed. Its methods must not block.
type Observer interface {
	// CauseChanged is for a lock, transfer, protection or drop, or a hold that serves it.
	CauseChanged(flux.HoldCause)
	// ManagerChanged is for any change of a manager.
	ManagerChanged(objmeta.Ref)
	// ContestChanged is for a manager's status or notes, or the record of a contest or a drop on an object.
	ContestChanged()
	// ClaimOwnersChanged is for the ownerReferences of volume claims.
	ClaimOwnersChanged()
	// FilterChanged is for the poison list, or the webhook configuration.
	FilterChanged()
	// FreezeChanged is for a Freeze, or the labels or marks of a Namespace.
	FreezeChanged()
	// SourceChanged is for a gate, or a new revision of a source that a gate may follow.
	SourceChanged()
	// ExemptionChanged is for an exemption that has come, gone or changed.
	ExemptionChanged(objmeta.ID)
}

// State implements guard.Cluster.
type State struct {
	client *kube.Client
	mapper *kube.LazyMapper
	config config.Config
	log    *slog.Logger

	informers   []*informer
	guarded     map[schema.GroupKind]*view[guardedObject]
	locked      map[schema.GroupKind]*view[lockedObject]
	held        []*view[markedObject]
	protected   []*view[markedObject]
	leftBehind  []*view[markedObject]
	drops       dropIndex
	ownedClaims *view[ownedClaim]
	holds       holdIndex
	managers    map[string]*view[flux.Manager]
	sources     map[schema.GroupKind]*view[sourceObject]
	poison      poisonCache
	freezes     *view[FreezeEntry]
	exempt      []*view[exemptObject]
	crds        crdWatch
	observer    atomic.Pointer[Observer]
}

// New prepares the watches. client must map kinds with mapper.
func New(client *kube.Client, mapper *kube.LazyMapper, config config.Config, log *slog.Logger) *State {
	s := &State{client: client, mapper: mapper, config: config, log: log}
	// The views of whole kinds come first, so that the views by label share their informers.
	s.watchManagers()
	s.watchClaims()
	s.watchSources()
	s.watchSelections()
	s.watchObjects()
	s.watchHolds()
	s.watchLeftBehind()
	s.watchPoison()
	s.watchFreezes()

	configuration := kube.Query{
		Kind:   schema.GroupKind{Group: "admissionregistration.k8s.io", Kind: "ValidatingWebhookConfiguration"},
		Fields: "metadata.name=" + match.Name,
	}
	newView(s, configuration, func(*unstructured.Unstructured) *struct{} { return &struct{}{} },
		func(objmeta.ID, *struct{}, *struct{}) { s.notify(Observer.FilterChanged) })
	for _, in := range s.informers {
		from := source{in, s}
		in.connect(withoutStreaming{&cache.ListWatch{ListWithContextFunc: from.list, WatchFuncWithContext: from.watch}})
	}
	return s
}

// Run watches until ctx ends.
func (s *State) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { s.watchCRDs(ctx) })
	for _, in := range s.informers {
		running.Go(func() { in.reflector.RunWithContext(ctx) })
	}
	running.Wait()
}

// Synced returns nil once every watch has had its first list.
func (s *State) Synced() error {
	for _, in := range s.informers {
		if !in.store.isSynced.Load() {
			return fmt.Errorf("%s is not listed yet", in.query.Kind)
		}
	}
	return nil
}

// Observe makes an observer the one that is told of changes; nil stops that.
func (s *State) Observe(observer Observer) { s.observer.Store(&observer) }

func (s *State) notify(tell func(Observer)) {
	if observer := s.observer.Load(); observer != nil && *observer != nil {
		tell(*observer)
	}
}

// TrackedKind returns the tracked kind that a resource serves.
func (s *State) TrackedKind(resource schema.GroupResource) (schema.GroupKind, bool) {
	for _, kind := range s.config.Tracked {
		if kind.Group != resource.Group {
			continue
		}
		if mapping := s.mapper.Known(kind); mapping != nil && mapping.Resource.Resource == resource.Resource {
			return kind, true
		}
	}
	return schema.GroupKind{}, false
}
