package flux

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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

// inventoryOf reads a manager's inventory. One that is malformed has the entries that could be read, and is not complete.
func inventoryOf(manager *unstructured.Unstructured) Inventory {
	field, read := "inventory", readEntries
	switch manager.GetKind() {
	case Application:
		field, read = "resources", readResources
	case ArtifactGenerator:
		read = readArtifacts
	}
	if published, _, _ := unstructured.NestedFieldNoCopy(manager.Object, "status", field); published == nil {
		return Inventory{}
	}
	ids, err := read(manager)
	inventory := NewInventory(ids)
	inventory.complete, inventory.damage = err == nil, err
	return inventory
}

func readEntries(manager *unstructured.Unstructured) ([]objmeta.ID, error) {
	// A round through JSON would be most of the time that it takes to read a manager.
	found, _, damage := unstructured.NestedFieldNoCopy(manager.Object, "status", "inventory", "entries")
	entries, isList := found.([]any)
	if found != nil && !isList {
		damage = errors.New("the entries are no list")
	}
	ids := make([]objmeta.ID, 0, len(entries))
	for _, entry := range entries {
		fields, _ := entry.(map[string]any)
		text, _ := fields["id"].(string)
		id, err := objmeta.ParseInventoryID(text)
		if damage = cmp.Or(damage, err); err == nil {
			ids = append(ids, id)
		}
	}
	return ids, damage
}

func readResources(application *unstructured.Unstructured) (ids []objmeta.ID, err error) {
	err = decodeField(application, &ids, "status", "resources")
	return ids, err
}

// readArtifacts reads the inventory of an ArtifactGenerator, whose entries name a kind only if that is Namespace.
func readArtifacts(generator *unstructured.Unstructured) ([]objmeta.ID, error) {
	var entries []objmeta.ID
	if err := decodeField(generator, &entries, "status", "inventory"); err != nil {
		return nil, fmt.Errorf("inventory: %w", err)
	}
	artifact := ExternalArtifactKind()
	for i, entry := range entries {
		switch {
		case entry.Name == "":
			return entries[:i], errors.New("inventory has an entry without a name")
		case entry.IsNamespace():
			entries[i] = objmeta.NamespaceID(entry.Name)
		default:
			entries[i].Group, entries[i].Kind = artifact.Group, artifact.Kind
		}
	}
	return entries, nil
}
