package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Topic is one of the things that have a history.
type Topic struct {
	// State is equal for two versions of an object unless something has happened between them. It is empty for nil.
	State func(*unstructured.Unstructured) string
	// describe fills in what has happened. The action stays empty if that is not worth a record.
	describe func(*guard.Request, owners.Tools) v1alpha1.Fact
}

// Locks is the topic of locks.
func Locks() Topic {
	return Topic{keysWith(v1alpha1.LockedLabel, append(v1alpha1.LockAnnotations(), v1alpha1.LockRollbackAnnotation, v1alpha1.LockPinAnnotation)...), describeLock}
}

// Protections is the topic of protections.
func Protections() Topic { return Topic{keysWith(v1alpha1.ProtectedLabel), describeProtection} }

// Transfers is the topic of transfers.
func Transfers() Topic {
	return Topic{keysWith(v1alpha1.TransferredLabel, v1alpha1.OwnerAnnotation), describeTransfer}
}

// Bans is the topic of PoisonImages.
func Bans() Topic { return Topic{banState, describeBan} }

// Freezes is the topic of Freezes.
func Freezes() Topic { return Topic{freezeState, describeFreeze} }

// Exemptions is the topic of exemptions.
func Exemptions() Topic {
	return Topic{keysWith(v1alpha1.ExemptLabel, v1alpha1.ExemptionAnnotations()...), describeExemption}
}

// keysWith returns a State that has a label and, while that is there, some annotations.
func keysWith(label string, annotations ...string) func(*unstructured.Unstructured) string {
	return func(obj *unstructured.Unstructured) string {
		state := field(obj, "metadata", "labels", label)
		if state == "" {
			return ""
		}
		for _, key := range annotations {
			state += "\x00" + field(obj, "metadata", "annotations", key)
		}
		return state
	}
}

// field is empty for an object that is nil.
func field(obj *unstructured.Unstructured, path ...string) string {
	if obj == nil {
		return ""
	}
	if value, found, _ := unstructured.NestedFieldNoCopy(obj.Object, path...); found {
		return fmt.Sprint(value)
	}
	return ""
}

// banState leaves out the digests, which `poison add` fills in with a second write.
func banState(obj *unstructured.Unstructured) (state string) {
	if obj == nil || obj.GetDeletionTimestamp() != nil {
		return ""
	}
	for _, name := range []string{"image", "anyRegistry", "semver", "reason", "expires", "namespaceSelector", "strict", "excludeFromAutomation"} {
		state += field(obj, "spec", name) + "\x00"
	}
	return state
}

// Of returns the fact that a write brings about, if it is committed. It is false if there is none.
func (t Topic) Of(req *guard.Request, tools owners.Tools) (Fact, bool) {
	if t.State(req.Old) == t.State(req.New) {
		return Fact{}, false
	}
	told := t.describe(req, tools)
	if told.Action == "" {
		return Fact{}, false
	}
	obj := cmp.Or(req.New, req.Old)
	fact := newFact(told.Action, obj, field(req.Old, "metadata", "resourceVersion"), tools)
	fact.User, fact.Reason, fact.Detail = req.User.Username, shorten(told.Reason), shorten(told.Detail)
	if fact.Action == v1alpha1.TookOver {
		fact.EventReason = "LockTakenOver"
	}
	if isFromManager(req, fluxClaimOn(obj, tools)) {
		fact.Manager = fact.Owner.String()
	}
	return fact, true
}

// shorten bounds an entry: a rule that only warns lets an annotation of any length through.
func shorten(value string) string {
	runes := []rune(value)
	return string(runes[:min(len(runes), 2*guard.MaxReasonLength)])
}

// isFromManager goes by the field manager. A delete has none, so there the account must be named like the tool's.
func isFromManager(req *guard.Request, claim owners.Claim) bool {
	isAccount := strings.HasPrefix(req.User.Username, "system:serviceaccount:")
	return isAccount && slices.ContainsFunc(claim.FieldManagers, func(name string) bool {
		return name == req.FieldManager || req.New == nil && strings.HasSuffix(req.User.Username, ":"+name)
	})
}

func activeLock(obj *unstructured.Unstructured, tools owners.Tools) *guard.Lock {
	if obj == nil {
		return nil
	}
	if lock := guard.ReadLock(obj, tools); lock.Active(time.Now()) {
		return lock
	}
	return nil
}

func describeLock(req *guard.Request, tools owners.Tools) v1alpha1.Fact {
	before, after := activeLock(req.Old, tools), activeLock(req.New, tools)
	var fact v1alpha1.Fact
	switch {
	case before == nil && after == nil:
		return fact
	case after == nil && req.New == nil:
		fact = v1alpha1.Fact{Action: v1alpha1.Unlocked, Reason: before.Reason, Detail: "it is deleted"}
	case after == nil:
		fact = v1alpha1.Fact{Action: v1alpha1.Unlocked, Reason: before.Reason}
		if revision := unlockRevision(req); revision != "" {
			fact.Detail = "at revision " + revision
		}
	case before != nil && before.At.Equal(after.At) && before.Pin != after.Pin && req.New.GetAnnotations()[v1alpha1.ApprovedAtAnnotation] != "":
		return v1alpha1.Fact{Action: v1alpha1.Approved, Reason: req.New.GetAnnotations()[v1alpha1.ApprovalReasonAnnotation], Detail: "revision " + after.Pin}
	case isTakeOver(before, after, req.User):
		return v1alpha1.Fact{Action: v1alpha1.TookOver, Reason: after.Reason, Detail: "the lock" + by(before)}
	case before != nil && before.At.Equal(after.At) && !before.Expires.IsZero() && after.Expires.After(before.Expires):
		fact = v1alpha1.Fact{Action: v1alpha1.Extended, Reason: after.Reason, Detail: "until " + stamp(after.Expires)}
	default:
		fact = v1alpha1.Fact{Action: v1alpha1.Locked, Reason: after.Reason, Detail: settingsOf(after)}
	}
	isAnothers := before != nil && before.By != "" && before.By != req.User.Username
	if isAnothers && !before.Declared() {
		fact.Action, fact.Detail = v1alpha1.Overrode, strings.TrimSpace(fmt.Sprintf("it was locked%s, and is %s %s", by(before), fact.Action, fact.Detail))
	}
	return fact
}

// isTakeOver reports whether a user has become the author of a lock that is otherwise as it was.
func isTakeOver(before, after *guard.Lock, user guard.User) bool {
	if before == nil || before.By == after.By || after.By != user.Username {
		return false
	}
	return before.At.Equal(after.At) && before.Reason == after.Reason && before.Rollback == after.Rollback &&
		before.NoHold == after.NoHold && settingsOf(before) == settingsOf(after)
}

// unlockRevision returns the revision that an unlock has shown. What an earlier unlock has left behind does not count.
func unlockRevision(req *guard.Request) string {
	path := []string{"metadata", "annotations", v1alpha1.UnlockRevisionAnnotation}
	if revision := field(req.New, path...); revision != field(req.Old, path...) {
		return revision
	}
	return ""
}

func settingsOf(lock *guard.Lock) string {
	var settings []string
	switch {
	case len(lock.PinnedFrom) > 0:
		settings = append(settings, "pinned at "+lock.Pin+rolledBackFrom+lock.PinnedFrom[len(lock.PinnedFrom)-1])
	case lock.Pin != "":
		settings = append(settings, "pinned at "+lock.Pin)
	case lock.RollbackRevision != 0: // Helm runs only after this write, and may fail.
		settings = append(settings, fmt.Sprint("to roll back to revision ", lock.RollbackRevision))
	case lock.Rollback != "":
		settings = append(settings, "with a rollback")
	}
	if lock.Scope == guard.ScopeImages {
		settings = append(settings, "images only")
	}
	if !lock.Expires.IsZero() {
		settings = append(settings, "until "+stamp(lock.Expires))
	}
	if len(lock.Allow) > 0 {
		settings = append(settings, "but for "+strings.Join(lock.Allow, " and "))
	}
	return strings.Join(settings, ", ")
}

func describeProtection(req *guard.Request, _ owners.Tools) v1alpha1.Fact {
	was, is := req.Old != nil && guard.IsProtected(req.Old), req.New != nil && guard.IsProtected(req.New)
	switch {
	case is && !was:
		return v1alpha1.Fact{Action: v1alpha1.Protected, Reason: req.New.GetAnnotations()[v1alpha1.ProtectReasonAnnotation]}
	case was && !is:
		return v1alpha1.Fact{Action: v1alpha1.Unprotected, Reason: req.Old.GetAnnotations()[v1alpha1.ProtectReasonAnnotation]}
	}
	return v1alpha1.Fact{}
}

func describeTransfer(req *guard.Request, _ owners.Tools) v1alpha1.Fact {
	was, is := field(req.Old, "metadata", "annotations", v1alpha1.OwnerAnnotation), field(req.New, "metadata", "annotations", v1alpha1.OwnerAnnotation)
	switch is {
	case was:
		return v1alpha1.Fact{}
	case "":
		return v1alpha1.Fact{Action: v1alpha1.TransferUndone, Detail: "to " + was}
	}
	return v1alpha1.Fact{Action: v1alpha1.Transferred, Detail: "to " + is}
}

func describeBan(req *guard.Request, _ owners.Tools) v1alpha1.Fact {
	entry := cmp.Or(req.New, req.Old)
	fact := v1alpha1.Fact{Action: v1alpha1.Banned, Reason: field(entry, "spec", "reason")}
	fact.Detail = strings.TrimSpace(field(entry, "spec", "image") + " " + field(entry, "spec", "semver"))
	if field(entry, "spec", "anyRegistry") == "true" {
		fact.Detail += " in any registry"
	}
	if field(entry, "spec", "excludeFromAutomation") == "true" {
		fact.Detail += ", also for image automation"
	}
	if expires := field(entry, "spec", "expires"); req.New == nil {
		fact.Action = v1alpha1.Unbanned
	} else if expires != "" {
		fact.Detail += " until " + expires
	}
	return fact
}
