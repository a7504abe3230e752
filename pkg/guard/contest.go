package guard

import (
	"slices"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Contest is one manager's refused claim on another's object.
type Contest struct {
	Object, Owner, Claimant objmeta.Ref
	// OwnerDropped is true once the owner has tried to prune the object.
	OwnerDropped bool
}

// Record returns the contest as it is stored on its object.
func (c Contest) Record() v1alpha1.Contest {
	return v1alpha1.Contest{Claimant: c.Claimant.String(), Owner: c.Owner.String(), OwnerDropped: c.OwnerDropped}
}

// RecordedContest returns the contest that is stored on an object.
func RecordedContest(obj objmeta.Object) (Contest, bool) {
	record, found := v1alpha1.ContestOf(obj)
	if !found {
		return Contest{}, false
	}
	claimant, err := objmeta.ParseRef(record.Claimant)
	owner, _ := objmeta.ParseRef(record.Owner)
	return Contest{Object: objmeta.IDOf(obj).Ref(), Owner: owner, Claimant: claimant, OwnerDropped: record.OwnerDropped}, err == nil
}

// openContests returns the contests whose claimants are still waiting. One over
// a Helm release is left out: its claimant takes nothing object by object.
func (g *Guard) openContests(req *review, managers []*flux.Manager) []Contest {
	recorded := g.Cluster.Contests()
	if contest, found := RecordedContest(req.Old); found {
		recorded = append(recorded, contest)
	}
	var open []Contest
	for _, m := range managers {
		if m.Deleting || m.Ready {
			continue
		}
		open = append(open, ContestsOf(m)...)
		for _, contest := range recorded {
			if contest.Claimant == m.Ref() {
				open = append(open, contest)
			}
		}
	}
	return slices.DeleteFunc(open, func(c Contest) bool { return c.Object.Kind == flux.Helm })
}
