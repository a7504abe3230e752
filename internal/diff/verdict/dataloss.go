package verdict

import (
	"fmt"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// MayHoldData reports whether the deletion of an object of some kind can be a finding, or lead to one.
func MayHoldData(id objmeta.ID) bool {
	return flux.MayBeData(id) || flux.IsManager(id)
}

// findDataLoss also finds the orphans, and the deletions that could not be looked into.
func (j *judge) findDataLoss() {
	for _, was := range j.Before.Objects {
		d := j.deletionOf(was)
		if d.isHeldBack {
			j.note(was.Key, "it is left in the cluster, since %s is protected", j.protected[was.Key])
		}
		if !j.after.has(was.Key) && j.deletionOfKey(was.Key).certainty == stays {
			j.Orphans.Insert(was.Path)
		}
		if d.certainty == stays {
			continue
		}
		if manager := j.before.managers[was.Key]; j.Unseen.Has(was.Key) && manager != nil && manager.Cascades {
			j.note(was.Key, "what it manages %s be deleted with it, and could not be looked into", d.verb())
			j.IsPartial = true
		}
		_, isProtected := j.protected[was.Key]
		if lost := flux.LikelyDataIn(was.ID, was.Content); lost != flux.NoData && !isProtected {
			j.report(changeset.DataLoss, was.Path, "%s %s be deleted, with %s: %s. %s", was.Key, d.verb(), lost, d.cause, j.remedy(was, d))
		} else if d.isRecreated {
			j.note(was.Key, "it will be deleted: %s", d.cause)
		}
	}
}

func (c certainty) verb() string {
	if c == goes {
		return "will"
	}
	return "may"
}

func (j *judge) remedy(was *Object, d deletion) string {
	switch {
	case d.isRecreated:
		return "Take the change back, or have the deletion refused: kubectl fluxguard protect " + was.Target()
	case d.moved == nil || d.moved.Manager == Key{}:
		return "To keep it, before the merge: kubectl fluxguard protect " + was.Target()
	}
	oldOwner, newOwner := j.before.managers[was.Manager], j.after.managers[d.moved.Manager]
	if oldOwner != nil && newOwner != nil && oldOwner.SharesRelease(newOwner) {
		return fmt.Sprintf("To hand the release over, before the merge: flux suspend helmrelease %s -n %s", was.Manager.Name, was.Manager.Namespace)
	}
	command := fmt.Sprintf("kubectl fluxguard transfer %s --to %s", d.moved.Target(), d.moved.Manager)
	if j.before.managers[d.moved.Manager] == nil {
		command += " --force" // The new owner does not exist yet.
	}
	return "Before the merge: " + command
}
