package state

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

func (s *State) watchManagers() {
	s.managers = map[string]*view[flux.Manager]{}
	for _, kind := range flux.ManagerKinds() {
		s.managers[kind.Kind] = newView(s, kube.Query{Kind: kind.GroupKind}, flux.ReadManager, s.managerChanged)
	}
}

func (s *State) managerChanged(id objmeta.ID, before, after *flux.Manager) {
	s.notify(func(o Observer) { o.ManagerChanged(id.Ref()) })
	comesOrGoes := before == nil || after == nil || after.Deleting
	if comesOrGoes || progressOf(before) != progressOf(after) {
		s.notify(Observer.ContestChanged)
	}
}

// progress is what of a manager's state can open or end a contest.
type progress struct {
	ready, applying, inApplyStage, paused bool
	failure                               string
	objects                               int
	notes                                 flux.Notes
}

func progressOf(m *flux.Manager) progress {
	return progress{m.Ready, m.Applying, m.InApplyStage, m.Paused, m.Failure, m.Inventory.Len(), m.Notes}
}

// exists is false for a kind without a CRD, or whose CRD `flux uninstall` has
// just deleted: its managers are as good as gone.
func (s *State) exists(kind flux.ManagerKind) bool {
	return s.managers[kind.Kind].informer.served.Load() && !s.crds.isTerminating(kind.Resource+"."+kind.Group)
}

// Manager implements guard.Cluster.
func (s *State) Manager(ctx context.Context, claim owners.Claim, from guard.Freshness) (*flux.Manager, error) {
	kind, known := flux.FindManagerKind(claim.Owner.Kind)
	isOfAnotherGroup := claim.APIVersion != "" && claim.Group() != kind.Group
	if !known || isOfAnotherGroup {
		return nil, nil
	}
	if from == guard.Cached && !s.exists(kind) {
		return nil, nil
	}
	var candidates []*flux.Manager
	var err error
	switch id := kind.ID(claim.Owner); {
	case claim.UID != "" || id.Namespace == "":
		candidates, err = s.managersOf(ctx, kind, from)
	case from == guard.Cached:
		candidates = []*flux.Manager{s.managers[kind.Kind].get(id)}
	case !s.crds.isTerminating(kind.Resource + "." + kind.Group):
		candidates, err = s.read(ctx, nil, id)
	}
	if i := slices.IndexFunc(candidates, func(m *flux.Manager) bool { return m != nil && claim.Is(m) }); i >= 0 {
		return candidates[i], nil
	}
	return nil, err
}

// Managers implements guard.Cluster.
func (s *State) Managers(ctx context.Context, from guard.Freshness) ([]*flux.Manager, error) {
	var all []*flux.Manager
	for _, kind := range flux.ManagerKinds() {
		managers, err := s.managersOf(ctx, kind, from)
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", kind.Resource, err)
		}
		all = append(all, managers...)
	}
	return all, nil
}

// managersOf, when live, lists only metadata, and reads just the managers that
// the cache has in another version. Inventories are most of a full list.
func (s *State) managersOf(ctx context.Context, kind flux.ManagerKind, from guard.Freshness) ([]*flux.Manager, error) {
	cached := s.managers[kind.Kind]
	if !s.exists(kind) {
		return nil, nil
	}
	if from == guard.Cached {
		return cached.list(), nil
	}
	var managers []*flux.Manager
	var behind []objmeta.ID
	err := s.client.EachMetadata(ctx, kube.Query{Kind: kind.GroupKind}, func(obj *metav1.PartialObjectMetadata) {
		id := objmeta.IDOf(obj)
		if m := cached.get(id); m != nil && m.ResourceVersion == obj.ResourceVersion {
			managers = append(managers, m)
		} else {
			behind = append(behind, id)
		}
	})
	if err != nil {
		return nil, err
	}
	return s.read(ctx, managers, behind...)
}

func (s *State) read(ctx context.Context, managers []*flux.Manager, ids ...objmeta.ID) ([]*flux.Manager, error) {
	for _, id := range ids {
		obj, err := s.client.Get(ctx, id)
		if err != nil {
			return nil, err
		}
		if obj != nil {
			managers = append(managers, flux.ReadManager(obj))
		}
	}
	return managers, nil
}
