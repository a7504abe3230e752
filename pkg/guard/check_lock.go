package guard

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// checkLock judges a write to an object that is locked before it, after it, or both. It refuses:
//   - a change that the lock's scope covers, and deletion (Locked);
//   - a write that would drop the lock by accident (LockWouldBeLost);
//   - setting, changing or lifting a lock in another user's name, without the right to override (LockOfAnotherUser);
//   - a new lock with an unknown scope, or an annotation that is too long (LockInvalid).
func (g *Guard) checkLock(ctx context.Context, req *review) (Verdict, error) {
	before, after := req.before.lock(), req.after.lock()
	changesLock := !req.isDelete() && !before.equal(after)
	if changesLock && after != nil {
		if err := validateLockKeys(req.New); err != nil {
			return deny(CodeLockInvalid, "%s cannot be locked: %v", req.ID, err), nil
		}
	}
	if !before.Active(req.now()) {
		before = nil // an expired lock is no lock
	}
	if before != nil {
		if verdict := g.refuseLockedChange(req, changesLock); verdict.Denied() {
			return verdict, nil
		}
		if verdict := g.refuseLostLock(req); verdict.Denied() {
			return verdict, nil
		}
	}
	if !changesLock {
		return Verdict{}, nil
	}
	return g.judgeLockChange(ctx, req, before, after)
}

// refuseLockedChange judges the write by the lock that is in force. Whoever set the lock may change it
// and the object in one write: that is how a rollback works, and a commit that lifts a lock declared in Git.
func (g *Guard) refuseLockedChange(req *review, changesLock bool) Verdict {
	lock := req.before.lock()
	change := g.forbiddenChange(req, lock.Scope)
	switch {
	case change == "":
	case changesLock && !isFromLockSetter(req):
		return deny(CodeLocked, "%s is %s, and one write may not both change the lock and %s%s. %s",
			req.ID, lock, change, rolloutUndoHint(req), lock.howToLift())
	case !changesLock && !lock.allows(req.User):
		return deny(CodeLocked, "%s is %s, so you cannot %s. %s", req.ID, lock, change, lock.remedy())
	}
	return Verdict{}
}

// refuseLostLock stops a tool that knows nothing of the lock from removing it, now or at its next apply.
func (g *Guard) refuseLostLock(req *review) Verdict {
	if req.isDelete() || isFromLockSetter(req) {
		return Verdict{}
	}
	before, after := req.before.lock(), req.after.lock()
	if after == nil {
		if !g.writesWholeObjects(req.writer()) {
			return Verdict{}
		}
		return deny(CodeLockWouldBeLost, "%s is %s, and %s would shed the lock by leaving it out. %s",
			req.ID, before, quoteIfNeeded(req.writer()), before.howToLift())
	}
	becomesDeclared := after.Declared() && !before.Declared()
	keepsASetter := slices.ContainsFunc(before.setters, after.setBy)
	if becomesDeclared && !keepsASetter {
		return deny(CodeLockWouldBeLost, "%s is %s, and %s would take the lock over and then erase it. %s",
			req.ID, before, after.DeclaredBy, before.howToLift())
	}
	return Verdict{}
}

// isFromLockSetter reports whether the write is the plugin's, or comes from the field manager that set the lock.
func isFromLockSetter(req *review) bool {
	return req.writer() == v1alpha1.FieldManager || req.before.lock().setBy(req.writer())
}

// writesWholeObjects reports whether a field manager drops the labels that its manifest lacks.
func (g *Guard) writesWholeObjects(fieldManager string) bool {
	isTool := slices.ContainsFunc(g.Tools, func(tool owners.Tool) bool { return tool.WritesAs(fieldManager) })
	return isTool || fieldManager == "kubectl-replace"
}

// judgeLockChange judges setting, changing or lifting a lock. before is nil unless it is in force.
func (g *Guard) judgeLockChange(ctx context.Context, req *review, before, after *Lock) (Verdict, error) {
	user := quoteIfNeeded(req.User.Username)
	isAnothers := func(lock *Lock) bool { return lock != nil && lock.By != "" && lock.By != req.User.Username }
	if isAnothers(before) || isAnothers(after) {
		mayOverride, err := g.Cluster.MayOverride(ctx, req.User, req.ID.Home())
		switch {
		case err != nil:
			return Verdict{}, fmt.Errorf("checking whether %s may override locks: %w", user, err)
		case !mayOverride && isAnothers(before):
			return deny(CodeLockOfAnotherUser, "%s is %s, and %s may not change another user's lock. Ask its author. "+
				"Someone with the ClusterRole fluxguard-oncall or fluxguard-overrider can take the lock over: kubectl fluxguard lock %s --take-over",
				req.ID, before, user, req.ID.Target()), nil
		case !mayOverride:
			return deny(CodeLockOfAnotherUser, "%s would be %s, and %s may not lock in another user's name without the ClusterRole "+
				"fluxguard-overrider. To lock in your own: kubectl fluxguard lock %s", req.ID, after, user, req.ID.Target()), nil
		}
	}

	switch {
	case after == nil:
	case !after.Active(req.now()):
		expiry := after.Expires.UTC().Format(time.RFC3339)
		return Verdict{Code: CodeLockExpired, Warnings: []string{fmt.Sprintf("the lock on %s expired at %s and protects nothing", req.ID, expiry)}}, nil
	case after.Problem != "":
		return Verdict{Code: CodeLockInvalid, Warnings: []string{fmt.Sprintf("%s is %s", req.ID, after)}}, nil
	}
	return Verdict{}, nil
}
