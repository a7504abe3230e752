package flux

import (
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// CauseKind is a feature that sets holds.
type CauseKind string

// The kinds of cause.
const (
	ForLock       CauseKind = "lock"
	ForTransfer   CauseKind = "transfer"
	ForProtection CauseKind = "protection"
	// ForFreeze stands for all the Freezes that cover a Namespace. A person's lock on it is ForLock.
	ForFreeze CauseKind = "freeze"
	// ForDrop is for an object that a manager has dropped, and is to leave behind: data, or what another manager has taken.
	ForDrop CauseKind = "drop"
	// ForPin is for the managers below a pinned Kustomization. That Kustomization itself is held for its lock.
	ForPin CauseKind = "pin"
	// ForBan is for a PoisonImage that keeps image automation from selecting its image.
	ForBan CauseKind = "ban"
)

// HoldCause is why a switch is held: the lock, transfer, protection, drop or scheduled freeze of an object.
type HoldCause struct {
	Kind   CauseKind
	Object objmeta.ID
}

// String returns, for example, "the lock on Deployment/shop/web".
func (r HoldCause) String() string {
	if r.Kind == ForLock {
		return "the lock on " + r.Object.String()
	}
	return "the " + string(r.Kind) + " of " + r.Object.String()
}

// StopsChanges is true for each kind of cause that keeps Flux from changing what runs. The webhook refuses to undo such a hold.
// The other causes stop deletions, or steer image automation.
func (r HoldCause) StopsChanges() bool {
	return r.Kind == ForLock || r.Kind == ForFreeze || r.Kind == ForPin
}

// Compare orders causes by their objects.
func (r HoldCause) Compare(other HoldCause) int { return strings.Compare(r.sortKey(), other.sortKey()) }

func (r HoldCause) sortKey() string { return r.Object.String() + " " + string(r.Kind) }

// IsIn reports whether a switch's record has the cause. A nil one has none.
func (r HoldCause) IsIn(held *HeldSwitch) bool {
	if held == nil {
		return false
	}
	list, entry := r.entryIn(held)
	return slices.Contains(*list, entry)
}

// entryIn returns the list of a record that the cause belongs in, and how it is written there.
func (r HoldCause) entryIn(held *HeldSwitch) (list *[]string, entry string) {
	if r.Kind == ForLock {
		return &held.Locks, r.Object.InventoryID()
	}
	return &held.Causes, string(r.Kind) + ":" + r.Object.InventoryID()
}

// SetIn adds the cause to a switch's record, or removes it. Entries that this
// release cannot read stay.
func (r HoldCause) SetIn(held *HeldSwitch, present bool) {
	list, entry := r.entryIn(held)
	switch {
	case !present:
		*list = slices.DeleteFunc(*list, func(other string) bool { return other == entry })
	case !slices.Contains(*list, entry):
		*list = append(*list, entry)
	}
}

// CausesOf returns the causes of some switches, sorted and each once. A nil
// switch has none, and an entry that cannot be read is left out.
func CausesOf(switches ...*HeldSwitch) []HoldCause {
	// A record may have hundreds, so each key is made once.
	type keyed struct {
		key   string
		cause HoldCause
	}
	var found []keyed
	add := func(kind, inventoryID string) {
		if id, err := objmeta.ParseInventoryID(inventoryID); err == nil {
			cause := HoldCause{CauseKind(kind), id}
			found = append(found, keyed{cause.sortKey(), cause})
		}
	}
	for _, held := range switches {
		if held == nil {
			continue
		}
		for _, lock := range held.Locks {
			add(string(ForLock), lock)
		}
		for _, entry := range held.Causes {
			kind, inventoryID, _ := strings.Cut(entry, ":")
			add(kind, inventoryID)
		}
	}
	slices.SortFunc(found, func(a, b keyed) int { return strings.Compare(a.key, b.key) })
	var causes []HoldCause
	for _, one := range found {
		causes = append(causes, one.cause)
	}
	return slices.Compact(causes)
}
