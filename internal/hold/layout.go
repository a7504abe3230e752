package hold

import (
	"slices"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Layout tells which managers a freeze pauses, from where each deploys.
type Layout struct {
	managers map[objmeta.ID]*flux.Manager
	isFrozen func(namespace string) bool
}

// NewLayout takes every manager that is known.
func NewLayout(managers []*flux.Manager, isFrozen func(namespace string) bool) Layout {
	layout := Layout{make(map[objmeta.ID]*flux.Manager, len(managers)), isFrozen}
	for _, m := range managers {
		layout.managers[m.ID] = m
	}
	return layout
}

// Concerns reports whether a manager is one that a freeze can hold, and has an object in a frozen Namespace.
func (l Layout) Concerns(m *flux.Manager) bool {
	return canBeFrozen(m) && l.hasFrozen(m, func(objmeta.ID) bool { return true })
}

// Pauses reports whether a freeze pauses a manager, unless an exemption or a Freeze in Git needs it to run. It pauses:
//   - any manager whose Namespaces are all frozen;
//   - a HelmRelease or a ResourceSet with a frozen workload, since neither can pass over one;
//   - under the scope all, a HelmRelease with any frozen object, since a refusal would leave its release half applied.
func (l Layout) Pauses(m *flux.Manager, scope guard.Scope) bool {
	switch {
	case !canBeFrozen(m):
		return false
	case m.ID.Kind == flux.HelmRelease && scope != guard.ScopeImages:
		return l.Concerns(m)
	case m.ID.Kind != flux.Kustomization && l.hasFrozen(m, func(id objmeta.ID) bool { return kinds.Of(id.GroupKind()).Frozen }):
		return true
	}
	return l.deploysOnlyToFrozen(m, nil) && l.Concerns(m)
}

func canBeFrozen(m *flux.Manager) bool {
	return !m.Remote && slices.Contains([]string{flux.Kustomization, flux.HelmRelease, flux.ResourceSet}, m.ID.Kind)
}

func (l Layout) hasFrozen(m *flux.Manager, counts func(objmeta.ID) bool) bool {
	for id := range m.Inventory.All() {
		if id.Namespace != "" && counts(id) && l.isFrozen(id.Namespace) {
			return true
		}
	}
	return false
}

// deploysOnlyToFrozen also looks at the managers that a manager applies. above has those that led to it, as managers can apply each other.
func (l Layout) deploysOnlyToFrozen(m *flux.Manager, above []objmeta.ID) bool {
	switch {
	case m == nil || m.Remote:
		return false
	case slices.Contains(above, m.ID):
		return true
	case !m.Inventory.Complete():
		return m.ID.Kind == flux.HelmRelease && l.isFrozen(m.Target.Namespace)
	}
	for id := range m.Inventory.All() {
		switch {
		case id.Group == v1alpha1.Group: // Git must still be able to change a Freeze, and to ban an image.
			return false
		case id.Home() != "" && !l.isFrozen(id.Home()):
			return false
		case flux.IsManager(id) && !l.deploysOnlyToFrozen(l.managers[id], append(above, m.ID)):
			return false
		}
	}
	return true
}
