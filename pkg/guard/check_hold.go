package guard

import (
	"context"
	"reflect"
	"slices"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// checkHold refuses a write that would undo a hold whose cause stops changes, as a lock or a freeze does (Held):
//   - resuming a paused object;
//   - removing the hold's record, or the label that makes a Kustomization skip the object;
//   - deleting a paused manager, because Flux would orphan its objects;
//   - suspending a manager that only the hold has paused, because the end of the hold would resume it. See [IsPersonsSuspend].
func (*Guard) checkHold(_ context.Context, req *review) (Verdict, error) {
	if req.isCreate() || req.FieldManager == v1alpha1.FieldManager {
		return Verdict{}, nil
	}
	// An unreadable record has no causes, so anyone can repair it.
	holds, _ := flux.HoldsOf(req.Old)
	causes := slices.DeleteFunc(flux.CausesOf(holds.Skip, holds.Pause), func(r flux.HoldCause) bool { return !r.StopsChanges() })
	if len(causes) == 0 {
		return Verdict{}, nil
	}
	if isLostSuspend(req.Request, holds) {
		return refuseSuspend(req.ID, causes), nil
	}
	change := undoesHold(req, holds)
	switch {
	case change == "":
		return Verdict{}, nil
	case holds.Resume != nil:
		return deny(CodeHeld, "%s stays paused until its parent has applied it, so you cannot %s yet. To resume it now: kubectl fluxguard unlock %s --now",
			req.ID, change, causes[0].Object.Target()), nil
	}
	if i := slices.IndexFunc(causes, func(r flux.HoldCause) bool { return r.Kind == flux.ForFreeze }); i >= 0 {
		return deny(CodeHeld, "%s is held for %s, so you cannot %s. To see when that ends: kubectl fluxguard freeze check -n %s. "+
			"For an exception: kubectl fluxguard exempt --help", req.ID, causes[i], change, causes[i].Object.Name), nil
	}
	if causes[0].Kind != flux.ForLock {
		return deny(CodeHeld, "%s is held for %s, so you cannot %s. To see it: kubectl fluxguard status -A", req.ID, causes[0], change), nil
	}
	return deny(CodeHeld, "%s is held for the lock on %s, so you cannot %s%s. To lift the lock: kubectl fluxguard unlock %s",
		req.ID, objectsOf(causes), change, rolloutUndoHint(req), causes[0].Object.Target()), nil
}

// SuspendingFieldManagers returns those under which people suspend a manager. Flux's CLI and most dashboards name none.
func SuspendingFieldManagers() []string { return []string{"", "flux", "kubectl-patch"} }

// IsPersonsSuspend reports whether a write is a suspend that the hold's record should keep, after which the write passes.
// A service account is left with the denial, since a controller may send the same empty patch and mean nothing by it.
func IsPersonsSuspend(req *Request) bool {
	if !req.isUpdate() || req.User.isServiceAccount() {
		return false
	}
	holds, _ := flux.HoldsOf(req.Old) // An unreadable record pauses nothing.
	return isLostSuspend(req, holds)
}

// isLostSuspend reports whether a write is a suspend that would not outlast the hold. On an object that is
// suspended already, `flux suspend` sends an empty patch, which is all that there is to go by.
func isLostSuspend(req *Request, hold flux.HoldRecord) bool {
	if !req.isUpdate() || hold.Pause == nil || !kinds.Of(req.ID.GroupKind()).Pause.Suspend || !slices.Contains(SuspendingFieldManagers(), req.FieldManager) {
		return false
	}
	staysSuspended := hold.Pause.Was != nil && *hold.Pause.Was == "true"
	return !staysSuspended && flux.IsPaused(req.Old) && reflect.DeepEqual(req.Old.Object, req.New.Object)
}

func refuseSuspend(id objmeta.ID, causes []flux.HoldCause) Verdict {
	if slices.Contains(causes, flux.HoldCause{Kind: flux.ForLock, Object: id}) {
		return deny(CodeHeld, "%s is paused for its own lock, and would resume when that lock ends, so you cannot suspend it now. "+
			"It stays paused for as long as it is locked. To see the lock: kubectl fluxguard locks -n %s", id, id.Namespace)
	}
	return deny(CodeHeld, "%s is paused for %s, and would resume when that ends, so you cannot suspend it now. "+
		"To keep it paused after that: kubectl fluxguard lock %s", id, causes[0], id.Target())
}

// undoesHold says how a write undoes a hold, such as "resume it". It is empty if the write does not.
func undoesHold(req *review, hold flux.HoldRecord) string {
	if req.isDelete() {
		if hold.Pause != nil {
			return "delete it"
		}
		return ""
	}
	// Once the locks are gone, a parent that declares suspend: false may resume it.
	// So may a pinned parent, or it could never apply the revision of its pin.
	mustStayPaused := hold.Resume == nil && slices.ContainsFunc(flux.CausesOf(hold.Pause), func(cause flux.HoldCause) bool { return cause.Kind != flux.ForPin })
	resumes := flux.IsPaused(req.Old) && !flux.IsPaused(req.New)
	if mustStayPaused && resumes {
		return "resume it"
	}
	differs := func(path ...string) bool { return stringAt(req.Old, path...) != stringAt(req.New, path...) }
	changesRecord := differs("metadata", "labels", v1alpha1.HeldLabel) || differs("metadata", "annotations", v1alpha1.HeldForAnnotation)
	changesSkip := hold.Skip != nil && differs("metadata", "labels", flux.SkipKey)
	if changesRecord || changesSkip {
		return "remove the hold"
	}
	return ""
}
