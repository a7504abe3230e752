package flux

import (
	"iter"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Inventory is the list of what a manager has applied. The zero value is that
// of a manager which has published none.
type Inventory struct {
	ids      sortedStrings
	complete bool
	damage   error
}

// NewInventory returns a complete inventory.
func NewInventory(ids []objmeta.ID) Inventory {
	encoded := make([]string, len(ids))
	for i, id := range ids {
		encoded[i] = id.InventoryID()
	}
	slices.Sort(encoded)
	return Inventory{ids: packSorted(slices.Compact(encoded)), complete: true}
}

// Complete reports whether an object's absence from the list means anything.
func (inv Inventory) Complete() bool { return inv.complete }

// Damage says why a published list is not complete.
func (inv Inventory) Damage() error { return inv.damage }

// Len returns the number of objects listed.
func (inv Inventory) Len() int { return inv.ids.count }

// Lists reports whether an object is listed.
func (inv Inventory) Lists(id objmeta.ID) bool {
	encoded := id.InventoryID()
	return inv.ids.from(encoded) == encoded
}

// Fills reports whether any listed object is in a namespace.
func (inv Inventory) Fills(namespace string) bool {
	return strings.HasPrefix(inv.ids.from(namespace+"_"), namespace+"_")
}

// All yields the listed objects, ordered by namespace and name.
func (inv Inventory) All() iter.Seq[objmeta.ID] {
	return func(yield func(objmeta.ID) bool) {
		for encoded := range inv.ids.all(0) {
			if id, err := objmeta.ParseInventoryID(string(encoded)); err == nil && !yield(id) {
				return
			}
		}
	}
}
