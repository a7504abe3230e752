package state

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// FreezeEntry is a Freeze as the webhook keeps it.
type FreezeEntry struct {
	Resource v1alpha1.Freeze
	// Freeze is nil when Invalid says what is wrong with the resource.
	Freeze  *guard.Freeze
	Invalid error
}

type exemptObject struct {
	// exemption is nil where the label is not "true", or was copied.
	exemption *guard.Exemption
	hash      uint64
}

func (s *State) watchFreezes() {
	query := kube.Query{Kind: v1alpha1.GroupVersion().WithKind("Freeze").GroupKind()}
	s.freezes = newView(s, query, summarizeFreeze, func(_ objmeta.ID, before, after *FreezeEntry) {
		s.notify(Observer.FreezeChanged)
		if before == nil || after == nil || before.Resource.UID != after.Resource.UID || before.Resource.Generation != after.Resource.Generation {
			s.notify(Observer.FilterChanged)
		}
	})

	summarize := func(obj *unstructured.Unstructured) *exemptObject {
		return &exemptObject{guard.ReadExemption(obj, s.config.Tools), contentHash(obj)}
	}
	changed := func(id objmeta.ID, before, after *exemptObject) {
		if before == nil || after == nil || before.hash != after.hash {
			s.notify(func(o Observer) { o.ExemptionChanged(id) })
		}
	}
	for _, kind := range kinds.Where(guard.CanBeExempt) {
		s.exempt = append(s.exempt, newView(s, kube.Query{Kind: kind.GroupKind(), Labels: v1alpha1.ExemptLabel}, summarize, changed))
	}
}

func summarizeFreeze(obj *unstructured.Unstructured) *FreezeEntry {
	entry := &FreezeEntry{}
	if entry.Invalid = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &entry.Resource); entry.Invalid == nil {
		entry.Freeze, entry.Invalid = guard.ParseFreeze(&entry.Resource)
	}
	return entry
}

// FreezeEntries returns every Freeze.
func (s *State) FreezeEntries() []*FreezeEntry { return s.freezes.list() }

// Freezes returns the valid ones.
func (s *State) Freezes() (freezes guard.Freezes) {
	for _, entry := range s.FreezeEntries() {
		if entry.Freeze != nil {
			freezes = append(freezes, entry.Freeze)
		}
	}
	slices.SortFunc(freezes, func(a, b *guard.Freeze) int { return strings.Compare(a.Name, b.Name) })
	return freezes
}

// Exemptions returns every exemption, expired or not.
func (s *State) Exemptions() (exemptions []guard.Exemption) {
	for _, c := range s.exempt {
		for _, obj := range c.list() {
			if obj.exemption != nil {
				exemptions = append(exemptions, *obj.exemption)
			}
		}
	}
	return exemptions
}

func (s *State) namespaces() []*guardedObject {
	return s.guarded[objmeta.NamespaceID("").GroupKind()].list()
}

// Namespaces returns the metadata of every Namespace.
func (s *State) Namespaces() (namespaces []*metav1.PartialObjectMetadata) {
	for _, obj := range s.namespaces() {
		namespace := &metav1.PartialObjectMetadata{}
		_ = unpack(obj.packed, namespace) // It was encoded from a Namespace.
		namespaces = append(namespaces, namespace)
	}
	return namespaces
}

// FrozenNamespaces returns the names of those in which Flux is to be held for a Freeze.
func (s *State) FrozenNamespaces() (names []string) {
	for _, obj := range s.namespaces() {
		if obj.inFreeze {
			names = append(names, obj.id.Name)
		}
	}
	return names
}
