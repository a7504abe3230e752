package flux

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Pin names the sources of a pinned Kustomization. The name of the copy follows from the other two,
// so a pin can be undone even after someone has deleted its copy.
type Pin struct {
	Root           objmeta.ID
	Original, Copy objmeta.Ref
}

// PinOf returns the pin that a Kustomization has, or would get. source is the source of the Kustomization, or of a manager that is pinned with it.
func PinOf(root objmeta.ID, source objmeta.Ref) Pin {
	sum := sha256.Sum256([]byte(root.InventoryID()))
	suffix := fmt.Sprintf("-pin-%x", sum[:4])
	pin := Pin{Root: root, Original: source, Copy: source}
	pin.Original.Name = strings.TrimSuffix(source.Name, suffix)
	pin.Copy.Name = pin.Original.Name + suffix
	return pin
}

// IsPinnedWith reports whether the manager reads the copy of a Kustomization's pin.
func (m *Manager) IsPinnedWith(root objmeta.ID) bool { return PinOf(root, m.Source).Copy == m.Source }

// Covers reports whether a manager reads the pin's source, as the original or as the copy.
func (p Pin) Covers(m *Manager) bool { return m.Source == p.Original || m.Source == p.Copy }

// Applies reports whether the manager applies another. While the inventory may be behind, the other's labels count too.
func (m *Manager) Applies(child *Manager) bool {
	isMarked := !m.InventoryIsCurrent && slices.Contains(child.Parents, m.Ref())
	return !m.Remote && m.ID != child.ID && !child.Deleting && (isMarked || m.Inventory.Lists(child.ID))
}

// Below returns the managers that some others apply at any depth, parents first. It leaves out those others.
func Below(tops, managers []*Manager) []*Manager {
	found, seen := slices.Clone(tops), map[objmeta.ID]bool{}
	for _, top := range tops {
		seen[top.ID] = true
	}
	for i := 0; i < len(found); i++ {
		for _, m := range managers {
			if !seen[m.ID] && found[i].Applies(m) {
				seen[m.ID], found = true, append(found, m)
			}
		}
	}
	return found[len(tops):]
}
