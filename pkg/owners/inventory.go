package owners

import (
	"iter"
	"slices"
	"sort"
	"strings"
)

// Inventory is the list of what a manager has applied. The zero value is that
// of a manager which has published none.
type Inventory struct {
	// The sorted inventory ids stand end to end in one string, which is small
	// and gives the garbage collector nothing to follow.
	ids      string
	ends     []uint32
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
	encoded = slices.Compact(encoded)
	inv := Inventory{ids: strings.Join(encoded, ""), ends: make([]uint32, len(encoded)), complete: true}
	var end uint32
	for i, id := range encoded {
		end += uint32(len(id))
		inv.ends[i] = end
	}
	return inv
}

func (inv Inventory) at(i int) string {
	if i == 0 {
		return inv.ids[:inv.ends[0]]
	}
	return inv.ids[inv.ends[i-1]:inv.ends[i]]
}

// from returns the first id that does not sort before text, or "".
func (inv Inventory) from(text string) string {
	if i := sort.Search(inv.Len(), func(i int) bool { return inv.at(i) >= text }); i < inv.Len() {
		return inv.at(i)
	}
	return ""
}

// Complete reports whether an object's absence from the list means anything.
func (inv Inventory) Complete() bool { return inv.complete }

// Damage says why a published list is not complete.
func (inv Inventory) Damage() error { return inv.damage }

// Len returns the number of objects listed.
func (inv Inventory) Len() int { return len(inv.ends) }

// Lists reports whether an object is listed.
func (inv Inventory) Lists(id ID) bool {
	encoded := id.InventoryID()
	return inv.from(encoded) == encoded
}

// Fills reports whether any listed object is in a namespace.
func (inv Inventory) Fills(namespace string) bool {
	return strings.HasPrefix(inv.from(namespace+"_"), namespace+"_")
}

// All yields the listed objects, ordered by namespace and name.
func (inv Inventory) All() iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for i := range inv.ends {
			if id, err := ParseInventoryID(inv.at(i)); err == nil && !yield(id) {
				return
			}
		}
	}
}
