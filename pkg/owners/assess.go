package owners

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Standing says whether a claim counts, and if not, why.
type Standing string

// The standings of a claim.
const (
	// Active means that the manager exists and has not dropped the object.
	Active Standing = "active"
	// Unverified means that the marks are the tool's own, and that its
	// instance cannot be looked up. It counts as an owner.
	Unverified Standing = "unverified"
	// Stalled means that the manager wants the object and was refused.
	Stalled Standing = "stalled"
	// Gone means that the manager is not in this cluster.
	Gone Standing = "gone"
	// Dropped means that the manager is Ready and no longer lists the object.
	Dropped Standing = "dropped"
	// Passive means that the object tells the manager to leave it alone.
	Passive Standing = "passive"
	// Copied means that the marks came from somewhere else.
	Copied Standing = "copied"
)

// Counts reports whether a claim of this standing makes an owner or a rival.
func (s Standing) Counts() bool { return s == Active || s == Unverified || s == Stalled }

// Verifiable reports whether the claim's owner is one of Flux's managers, which can be looked up.
func (c Claim) Verifiable() bool {
	kind, found := flux.FindManagerKind(c.Owner.Kind)
	// An Application often lives in another cluster, so a missing one proves nothing.
	isOfThatGroup := c.APIVersion == "" || c.Group() == kind.Group
	return found && kind.Kind != flux.Application && isOfThatGroup
}

// Is reports whether a manager is the one that the claim names.
func (c Claim) Is(m *flux.Manager) bool {
	if c.UID != "" {
		return c.UID == m.UID
	}
	// Other projects have kinds of the same names.
	isOfItsGroup := c.APIVersion == "" || c.Group() == m.ID.Group
	return c.Owner.Names(m.Ref()) && isOfItsGroup && !m.Remote
}

// Standing weighs a claim on an object against its manager, which is nil if it
// was not found. searched says whether it could have been.
func (c Claim) Standing(id objmeta.ID, m *flux.Manager, searched bool) Standing {
	isListed := m != nil && m.Inventory.Lists(id)
	switch {
	case c.IsCopied && !isListed:
		return Copied
	case c.OptedOut:
		return Passive
	case m == nil && searched:
		return Gone
	case m == nil:
		return Unverified
	case m.Dropped(id) && !madeByController(id, c):
		return Dropped
	}
	return Active
}

// madeByController reports whether a manager owns an object without listing it.
func madeByController(id objmeta.ID, c Claim) bool {
	isItsChart := c.Owner.Kind == flux.HelmRelease && id.Kind == "HelmChart"
	return isItsChart || slices.Contains(c.Marks, "ownerReference")
}

// Ownership sums up who manages an object.
type Ownership string

// The verdicts.
const (
	Owned     Ownership = "owned"
	Unowned   Ownership = "unowned"
	Shared    Ownership = "shared"
	Orphaned  Ownership = "orphaned"
	Contested Ownership = "contested"
)

// Claimant is one manager's stake in an object.
type Claimant struct {
	Claim
	Standing Standing `json:"standing"`
	// Listed is true when the manager's inventory has the object.
	Listed bool `json:"listed"`
	// Manager is nil when it was not found.
	Manager *flux.Manager `json:"-"`
}

// Assessment is the answer to "who manages this?".
type Assessment struct {
	Ownership Ownership  `json:"verdict"`
	Claimants []Claimant `json:"claimants"`
}

// Directory is what is known of a cluster's managers.
type Directory interface {
	// Find returns a claim's manager. searched is false when a missing
	// manager may only be out of sight.
	Find(Claim) (m *flux.Manager, searched bool)
	// Listing returns the managers whose inventories have an object.
	Listing(objmeta.ID) []*flux.Manager
	// Stalled returns the managers that were refused an object.
	Stalled(objmeta.ID) []*flux.Manager
}

// Assess weighs an object's marks against what the managers say.
func (ts Tools) Assess(obj objmeta.Object, dir Directory) Assessment {
	v := newView(obj)
	claimants := []Claimant{}
	for _, claim := range ts.Claims(obj) {
		m, searched := dir.Find(claim)
		if m != nil && m.ID.Kind == claim.Owner.Kind {
			claim.Owner = m.Ref()
		}
		claimants = append(claimants, Claimant{claim, claim.Standing(v.id, m, searched), m != nil && m.Inventory.Lists(v.id), m})
	}
	index := func(m *flux.Manager) int {
		return slices.IndexFunc(claimants, func(c Claimant) bool { return c.Manager == m })
	}
	for _, m := range dir.Listing(v.id) {
		if index(m) < 0 {
			claimant := Claimant{Claim{Owner: m.Ref()}, Active, true, m}
			if m.ID.Kind == flux.Kustomization && optedOutOfKustomization(v) {
				claimant.Standing = Passive
			}
			claimants = append(claimants, claimant)
		}
	}
	for _, m := range dir.Stalled(v.id) {
		if i := index(m); i >= 0 {
			claimants[i].Standing = Stalled
		} else {
			claimants = append(claimants, Claimant{Claim{Owner: m.Ref()}, Stalled, false, m})
		}
	}
	return Assessment{Ownership: OwnershipOf(obj, claimants), Claimants: claimants}
}

// OwnershipOf sums up the claimants of an object.
func OwnershipOf(obj objmeta.Object, claimants []Claimant) Ownership {
	var counting int
	var abandoned bool
	for _, claimant := range claimants {
		if claimant.Standing.Counts() {
			counting++
		}
		abandoned = abandoned || claimant.Standing == Gone || claimant.Standing == Dropped
	}
	switch {
	case IsShared(obj) && counting > 0:
		return Shared
	case counting > 1:
		return Contested
	case counting == 1:
		return Owned
	case abandoned:
		return Orphaned
	}
	return Unowned
}

// IsShared reports whether several managers may write an object.
func IsShared(obj metav1.Object) bool {
	return strings.EqualFold(obj.GetLabels()[v1alpha1.SharedLabel], "true")
}
