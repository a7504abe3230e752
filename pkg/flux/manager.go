package flux

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// ManagerKind is a kind of manager that is an object and keeps an inventory.
type ManagerKind struct {
	schema.GroupKind
	// Resource is the plural name.
	Resource string
	// PauseAnnotation, set to "disabled", pauses a kind that has no spec.suspend.
	PauseAnnotation string
}

// ID returns the ID of the manager of this kind that a Ref names.
func (k ManagerKind) ID(ref objmeta.Ref) objmeta.ID {
	return objmeta.ID{Group: k.Group, Kind: k.Kind, Namespace: ref.Namespace, Name: ref.Name}
}

// ManagerKinds returns the kinds that [ReadManager] understands.
func ManagerKinds() []ManagerKind {
	var managers []ManagerKind
	for row := range kinds.All {
		if row.Manager {
			managers = append(managers, managerKindOf(row))
		}
	}
	return managers
}

// FindManagerKind looks up one of [ManagerKinds] by its kind.
func FindManagerKind(kind string) (ManagerKind, bool) {
	for row := range kinds.All {
		if row.Manager && row.Kind == kind {
			return managerKindOf(row), true
		}
	}
	return ManagerKind{}, false
}

// IsManager reports whether an object is of one of [ManagerKinds]. Other projects have kinds of the same names.
func IsManager(id objmeta.ID) bool { return kinds.Of(id.GroupKind()).Manager }

func managerKindOf(row kinds.Kind) ManagerKind {
	return ManagerKind{GroupKind: row.GroupKind(), Resource: row.Resource, PauseAnnotation: row.Pause.Annotation}
}

// Manager is what a manager's own object says.
type Manager struct {
	ID              objmeta.ID
	UID             types.UID
	ResourceVersion string
	Inventory       Inventory

	// Source is what it deploys from, and DependsOn what it waits for.
	Source    objmeta.Ref
	DependsOn []objmeta.Ref
	// Parents are the managers whose labels it has. One of them may have dropped it since.
	Parents []objmeta.Ref
	// Release is the Helm release behind a HelmRelease.
	Release objmeta.Ref
	// ServiceAccount is the account in its own namespace that it impersonates.
	ServiceAccount string

	// Remote is true when it deploys to another cluster.
	Remote bool
	// Prunes is true when it deletes what leaves its manifests.
	Prunes bool
	// Forces is true when it deletes and creates what it cannot patch.
	Forces bool
	// PausedByPerson is true when a person has paused it. Our holds do not count.
	PausedByPerson bool
	Deleting       bool

	// Ready is true when it has finished with its current generation.
	Ready bool
	// Applying is true while it may be writing to the cluster.
	Applying bool
	// Retrying is true while it repeats an attempt that failed.
	Retrying bool
	// InApplyStage is true while a Kustomization applies what it has built, for a revision or a spec that it has not applied before.
	InApplyStage bool
	// HasPruned is true if its last attempt has applied and pruned everything. It may still be unhealthy.
	HasPruned bool
	// InventoryIsCurrent is true if, moreover, the inventory is known to be that of this attempt.
	InventoryIsCurrent bool
	// LastAttemptEnded is from the history, which is written along with the inventory. It is zero for a manager without one.
	LastAttemptEnded time.Time
	// PruneFailed is true if its last attempt has applied everything, and has then failed in the prune.
	PruneFailed bool
	// Blocked is true while it does nothing because one of DependsOn is not ready.
	Blocked bool
	// Failure is the message of a Ready condition that is false.
	Failure string

	// Created is when the manager was made.
	Created time.Time
	// Cascades is true when deleting it deletes what it manages.
	Cascades bool
	// Paused is true when it does not reconcile, whoever has paused it.
	Paused bool
	// HandsOver is true when a transfer has paused it.
	HandsOver bool
	// AttemptedRevision and AppliedRevision are those of a Kustomization's source.
	AttemptedRevision, AppliedRevision string
	// Target is the Helm release that a HelmRelease's spec names, installed or not.
	// Installed is the release that the HelmRelease has made last, or else Target.
	Target, Installed ReleaseTarget
	// FirstInstallFailed is true for a HelmRelease whose release has never been installed.
	FirstInstallFailed bool

	Notes Notes

	// artifacts are the names in the spec of an ArtifactGenerator.
	artifacts []string
}

// Ref returns the manager's name.
func (m *Manager) Ref() objmeta.Ref { return m.ID.Ref() }

// Dropped reports whether the manager's inventory shows that it is done with an object. During an
// apply, and after one that failed, the inventory lacks what the manager has only just taken.
// [HasDropped] also weighs what the object itself shows.
func (m *Manager) Dropped(id objmeta.ID) bool {
	return (m.HasPruned || m.PruneFailed) && m.Inventory.Complete() && !m.Inventory.Lists(id)
}

// MayNotListYet reports whether the manager has written an object in an attempt that is not on record yet.
// Its conditions may already say that it is done, while its inventory is still the earlier one.
func (m *Manager) MayNotListYet(written time.Time) bool {
	return !m.LastAttemptEnded.IsZero() && written.After(m.LastAttemptEnded) && !m.Deleting
}

// Generates reports whether an ArtifactGenerator still asks for an artifact, and so would not delete it.
func (m *Manager) Generates(id objmeta.ID) bool {
	isArtifact := id.GroupKind() == ExternalArtifactKind() && id.Namespace == m.ID.Namespace
	return isArtifact && !m.Deleting && slices.Contains(m.artifacts, id.Name)
}

// WaitsFor reports whether the manager cannot reconcile until another is Ready. That is so if the manager, or one
// that applies it, is blocked and depends at any depth on the other, or on one that applies the other.
func (m *Manager) WaitsFor(other objmeta.Ref, managers []*Manager) bool {
	byRef := make(map[objmeta.Ref]*Manager, len(managers))
	for _, known := range managers {
		byRef[known.Ref()] = known
	}
	byRef[m.Ref()] = m
	parents := func(m *Manager) []objmeta.Ref { return m.Parents }
	var dependencies []objmeta.Ref
	for _, ref := range reach([]objmeta.Ref{m.Ref()}, byRef, parents) {
		if above := byRef[ref]; above != nil && above.Blocked {
			dependencies = append(dependencies, above.DependsOn...)
		}
	}
	awaited, own := reach(dependencies, byRef, func(m *Manager) []objmeta.Ref { return m.DependsOn }), reach([]objmeta.Ref{m.Ref()}, byRef, parents)
	return slices.ContainsFunc(reach([]objmeta.Ref{other}, byRef, parents), func(ref objmeta.Ref) bool {
		return slices.Contains(awaited, ref) && !slices.Contains(own, ref)
	})
}

// reach returns some managers, and all that next leads to from them.
func reach(refs []objmeta.Ref, byRef map[objmeta.Ref]*Manager, next func(*Manager) []objmeta.Ref) []objmeta.Ref {
	for i := 0; i < len(refs); i++ {
		if byRef[refs[i]] == nil {
			continue
		}
		for _, ref := range next(byRef[refs[i]]) {
			if !slices.Contains(refs, ref) {
				refs = append(refs, ref)
			}
		}
	}
	return refs
}

// ManagerID returns the ID of the manager that a Ref names. It is false for a
// tool whose instances are no objects.
func ManagerID(ref objmeta.Ref) (objmeta.ID, bool) {
	kind, found := FindManagerKind(ref.Kind)
	return kind.ID(ref), found
}
