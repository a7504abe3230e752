package owners

import (
	"iter"
	"slices"
	"strings"
)

// Inventory is the list of what a manager has applied. The zero value is that
// of a manager which has published none.
type Inventory struct {
	ids      []string // sorted inventory ids: a fraction of the size of a map
	complete bool
	damage   error
}

// NewInventory returns a complete inventory.
func NewInventory(ids []ID) Inventory {
	encoded := make([]string, len(ids))
	for i, id := range ids {
		encoded[i] = id.InventoryID()
	}
	slices.Sort(encoded)
	return Inventory{ids: slices.Compact(encoded), complete: true}
}

// Complete reports whether an object's absence from the list means anything.
func (inv Inventory) Complete() bool { return inv.complete }

// Damage says why a published list is not complete.
func (inv Inventory) Damage() error { return inv.damage }

// Len returns the number of objects listed.
func (inv Inventory) Len() int { return len(inv.ids) }

// Lists reports whether an object is listed.
func (inv Inventory) Lists(id ID) bool {
	_, found := slices.BinarySearch(inv.ids, id.InventoryID())
	return found
}

// Fills reports whether any listed object is in a namespace.
func (inv Inventory) Fills(namespace string) bool {
	i, _ := slices.BinarySearch(inv.ids, namespace+"_")
	return i < len(inv.ids) && strings.HasPrefix(inv.ids[i], namespace+"_")
}

// All yields the listed objects, ordered by namespace and name.
func (inv Inventory) All() iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for _, encoded := range inv.ids {
			if id, err := ParseInventoryID(encoded); err == nil && !yield(id) {
				return
			}
		}
	}
}
