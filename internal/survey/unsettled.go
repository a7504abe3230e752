package survey

import (
	"slices"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// noteUnsettled records a gap for an object that would be an orphan if its managers were Ready.
// A manager that is reconciling or has failed may yet list the object, so neither answer is known.
func (s *Survey) noteUnsettled(id objmeta.ID, claimants []owners.Claimant) {
	isUnsettled := func(c owners.Claimant) bool {
		if c.Standing != owners.Active || c.Manager == nil || c.Manager.Ready {
			return false
		}
		settled := *c.Manager
		settled.HasPruned = true
		return c.Claim.Standing(id, &settled, true) == owners.Dropped
	}
	if slices.ContainsFunc(claimants, func(c owners.Claimant) bool { return c.Standing.Counts() && !isUnsettled(c) }) {
		return
	}
	for _, c := range claimants {
		if isUnsettled(c) {
			s.gap("could not tell whether %s has dropped the objects that it marks and does not list, because it is not Ready. Run this again once it is", c.Owner)
		}
	}
}
