package desired

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/internal/diff/desired/live"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Selection says what to look at.
type Selection struct {
	// Targets are managers, with all that they manage; Namespaces, with all
	// that is in them; or single objects. A plain release has the kind flux.Helm.
	Targets []objmeta.ID
	// Matched is true when a label selector found the targets, so one that nobody manages is no mistake.
	Matched bool
	// Namespace counts when there are no targets. It selects the managers that
	// live in it and the objects that others put there; empty means all.
	Namespace string
}

// Selected is what a Selection comes to.
type Selected struct {
	Managers []*Manager
	// Objects are the targets that are single objects. Only loading shows whether a manager wants them.
	Objects []objmeta.ID
	// Unlisted has the error for each kind of manager that the user may not list.
	Unlisted map[string]error
}

// Add adds a manager. One that is added twice covers the objects of both.
func (s *Selected) Add(m *Manager) {
	i := slices.IndexFunc(s.Managers, func(other *Manager) bool { return other.ID == m.ID })
	if i < 0 {
		s.Managers = append(s.Managers, m)
		return
	}
	first, second := s.Managers[i].Filter, m.Filter
	s.Managers[i].Filter = nil
	if first != nil && second != nil {
		s.Managers[i].Filter = func(id objmeta.ID) bool { return first(id) || second(id) }
	}
}

// selector fills a Selected.
type selector struct {
	*Selected
	cluster *live.Cluster
}

// Select finds the managers of a selection. It does not load them.
func Select(ctx context.Context, cluster *live.Cluster, selection Selection) (*Selected, error) {
	s := selector{&Selected{Unlisted: map[string]error{}}, cluster}
	if len(selection.Targets) == 0 {
		return s.Selected, s.addNamespace(ctx, selection.Namespace, true)
	}
	for _, target := range selection.Targets {
		var err error
		switch {
		case target.Group == "" && target.Kind == flux.Helm:
			s.Add(s.managerOfRelease(ctx, target.Ref()))
		case IsManager(target):
			err = s.addManager(ctx, target)
		case target.IsNamespace():
			err = s.addNamespace(ctx, target.Name, false)
		default:
			s.Objects = append(s.Objects, target)
			err = s.addOwnersOf(ctx, target)
		}
		if err != nil {
			return nil, err
		}
	}
	return s.Selected, nil
}

// OwnersOf returns the managers of one object of any kind, each with a Filter for that object alone.
func OwnersOf(ctx context.Context, cluster *live.Cluster, id objmeta.ID) ([]*Manager, error) {
	s := selector{&Selected{Unlisted: map[string]error{}}, cluster}
	err := s.addOwnersOf(ctx, id)
	return s.Managers, err
}

func (s selector) addManager(ctx context.Context, id objmeta.ID) error {
	resource, err := s.cluster.Get(ctx, id)
	if err == nil {
		s.Add(ManagerOf(resource))
	}
	return err
}

// managerOfRelease returns the HelmRelease of a release, which knows which values are secret, or else a plain release.
func (s selector) managerOfRelease(ctx context.Context, release objmeta.Ref) *Manager {
	kind, _ := flux.FindManagerKind(flux.HelmRelease)
	resources, err := s.cluster.List(ctx, kind.GroupKind, metav1.NamespaceAll)
	if err != nil {
		// If this fails too, the release is taken for a plain one. That leaks nothing: its values are in its Secret.
		resources, _ = s.cluster.List(ctx, kind.GroupKind, release.Namespace)
	}
	for _, resource := range resources {
		m := ManagerOf(resource)
		if storageOf(m) == release && !m.Remote {
			return m
		}
	}
	return plainRelease(release)
}

// addNamespace adds the managers that deploy to a namespace, for their objects there.
// With wholeResidents, the managers that live in it are added with all their objects.
func (s selector) addNamespace(ctx context.Context, namespace string, wholeResidents bool) error {
	all, err := s.listManagers(ctx, namespace)
	if err != nil {
		return err
	}
	itself := objmeta.NamespaceID(namespace)
	var added int
	for _, m := range all {
		isResident := namespace == metav1.NamespaceAll || m.ID.Namespace == namespace
		deploysThere := m.Inventory.Fills(namespace) || m.Inventory.Lists(itself) || m.Release.Namespace == namespace
		switch {
		case isResident && wholeResidents:
		case deploysThere:
			m.Filter = func(id objmeta.ID) bool { return id.Namespace == namespace || id == itself }
		default:
			continue
		}
		s.Add(m)
		added++
	}
	if added == 0 && namespace != metav1.NamespaceAll {
		// A mistyped name must not pass for a clean Namespace.
		if _, err := s.cluster.Get(ctx, itself); apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// addOwnersOf adds the managers of one object. It goes by the object's marks, or by inventories if the object has no marks or is missing.
func (s selector) addOwnersOf(ctx context.Context, id objmeta.ID) error {
	found, err := s.markedOwnersOf(ctx, id)
	if err == nil && len(found) == 0 {
		found, err = s.listingOwnersOf(ctx, id)
	}
	if err != nil {
		return err
	}
	for _, m := range found {
		m.Filter = func(other objmeta.ID) bool { return other == id }
		s.Add(m)
	}
	return nil
}

func (s selector) markedOwnersOf(ctx context.Context, id objmeta.ID) ([]*Manager, error) {
	object, err := s.cluster.Get(ctx, id)
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	var found []*Manager
	for _, claim := range owners.BuiltinTools().Claims(object) {
		managerID, _ := flux.ManagerID(claim.Owner)
		switch {
		case claim.IsCopied:
		case claim.Owner.Kind == flux.Helm:
			found = append(found, plainRelease(claim.Owner))
		case IsManager(managerID):
			resource, err := s.cluster.Get(ctx, managerID)
			if err != nil {
				return nil, fmt.Errorf("the manager of %s: %w", id, err)
			}
			found = append(found, ManagerOf(resource))
		}
	}
	return found, nil
}

func (s selector) listingOwnersOf(ctx context.Context, id objmeta.ID) ([]*Manager, error) {
	all, err := s.listManagers(ctx, id.Namespace)
	return slices.DeleteFunc(all, func(m *Manager) bool {
		// A release without an inventory may have the object. Only its stored manifest tells.
		mayHaveIt := m.IsHelm() && !m.Inventory.Complete() && m.Release.Namespace == id.Namespace
		return !m.Inventory.Lists(id) && !mayHaveIt
	}), err
}

// listManagers returns every manager in the cluster or, where RBAC forbids that,
// in one namespace. A kind that may not be listed at all goes into Unlisted.
func (s selector) listManagers(ctx context.Context, namespace string) ([]*Manager, error) {
	listReleases := parallel.Start(func() ([]live.StoredRelease, error) { return s.cluster.Releases(ctx, namespace) })
	list := func(kind flux.ManagerKind) ([]*unstructured.Unstructured, error) {
		resources, err := s.cluster.List(ctx, kind.GroupKind, metav1.NamespaceAll)
		if apierrors.IsForbidden(err) && namespace != metav1.NamespaceAll {
			return s.cluster.List(ctx, kind.GroupKind, namespace)
		}
		return resources, err
	}
	loadable := slices.DeleteFunc(flux.ManagerKinds(), func(kind flux.ManagerKind) bool { return !canBeLoaded(kind.Kind) })
	parallel.Each(loadable, func(kind flux.ManagerKind) { _, _ = list(kind) }) // The cluster remembers the answers.
	releases, releasesErr := listReleases()

	var managers []*Manager
	hasHelmRelease := map[objmeta.Ref]bool{}
	for _, kind := range loadable {
		resources, err := list(kind)
		if apierrors.IsForbidden(err) {
			s.Unlisted[kind.Kind] = err
		} else if err != nil {
			return nil, err
		}
		for _, resource := range resources {
			m := ManagerOf(resource)
			managers = append(managers, m)
			if m.IsHelm() {
				hasHelmRelease[storageOf(m)] = true
			}
		}
	}

	if apierrors.IsForbidden(releasesErr) {
		s.Unlisted[flux.Helm] = releasesErr
	} else if releasesErr != nil {
		return nil, releasesErr
	}
	for _, stored := range releases {
		if !hasHelmRelease[stored.Ref()] {
			managers = append(managers, plainRelease(stored.Ref()))
		}
	}
	slices.SortFunc(managers, func(a, b *Manager) int { return cmp.Compare(a.ID.String(), b.ID.String()) })
	return managers, nil
}
