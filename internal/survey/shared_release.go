package survey

import (
	"fmt"
	"maps"
	"slices"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// sharedReleases finds the Helm releases that several HelmReleases ask for.
func (s *Survey) sharedReleases(namespace string) []Finding {
	byName := map[string][]*flux.Manager{}
	for _, m := range slices.SortedFunc(maps.Values(s.managers), flux.ByRightToRelease) {
		if m.Target.Name != "" && !m.GivesUpRelease() && !m.Deleting {
			byName[m.Target.Name] = append(byName[m.Target.Name], m)
		}
	}
	var findings []Finding
	for _, namesakes := range byName {
		for len(namesakes) > 1 {
			owner := namesakes[0]
			rivals := slices.DeleteFunc(slices.Clone(namesakes), func(m *flux.Manager) bool { return !owner.SharesRelease(m) })
			namesakes = slices.DeleteFunc(namesakes[1:], owner.SharesRelease)
			sharers := append([]*flux.Manager{owner}, rivals...)
			inScope := func(m *flux.Manager) bool {
				return namespace == "" || m.ID.Namespace == namespace || m.Target.Namespace == namespace
			}
			if len(rivals) > 0 && slices.ContainsFunc(sharers, inScope) {
				findings = append(findings, releaseFinding(sharers))
			}
		}
	}
	return findings
}

func releaseFinding(sharers []*flux.Manager) Finding {
	target := sharers[0].Target
	finding := Finding{
		Object: objmeta.ID{Kind: flux.Helm, Namespace: target.Namespace, Name: target.Name},
		Harm:   Overwrite,
		Remedy: guard.ReleaseRemedy(sharers[0], sharers[1]),
	}
	var storesData bool
	for _, m := range sharers {
		claimant := owners.Claimant{Claim: owners.Claim{Owner: m.Ref()}, Standing: owners.Active, Manager: m}
		if guard.IsStalled(m) {
			claimant.Standing, finding.Harm = owners.Stalled, Stall
		}
		finding.Claimants = append(finding.Claimants, claimant)
		storesData = storesData || slices.ContainsFunc(slices.Collect(m.Inventory.All()), isLikelyData)
	}
	if storesData { // each upgrade, and either uninstall, deletes what the other has applied
		finding.Harm = DataLoss
	}
	return finding
}

// sharedReleaseRemedy is for an object that two HelmReleases claim through one
// release. A transfer of the object would not settle that.
func sharedReleaseRemedy(claimants []owners.Claimant) (remedy string, found bool) {
	var managers []*flux.Manager
	for _, claimant := range claimants {
		if claimant.Manager != nil {
			managers = append(managers, claimant.Manager)
		}
	}
	slices.SortFunc(managers, flux.ByRightToRelease)
	for _, owner := range managers {
		i := slices.IndexFunc(managers, owner.SharesRelease)
		if i < 0 {
			continue
		}
		for _, m := range []*flux.Manager{owner, managers[i]} {
			if m.GivesUpRelease() {
				return fmt.Sprintf("remove %s while it is suspended, so that it uninstalls nothing", m.Ref()), true
			}
		}
		return guard.ReleaseRemedy(owner, managers[i]), true
	}
	return "", false
}
