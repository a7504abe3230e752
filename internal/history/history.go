// Package history says which facts a write brings about, and stores and reads them as HistoryEntries.
package history

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// EndingSoon is how long before a lock's expiry that is announced.
const EndingSoon = 15 * time.Minute

// IsNewsFor is how long an expiry is told. What Git declares stays after it, and its fact must not come back once the entry is pruned.
const IsNewsFor = 24 * time.Hour

// Fact is an event that is about to be recorded, with what its notifications need.
type Fact struct {
	v1alpha1.Fact
	// Name is the same whichever replica comes upon the fact, and however often.
	Name string
	// UID and APIVersion are the object's.
	UID        types.UID
	APIVersion string
	// Owner is the object's manager, if it has one of Flux's.
	Owner objmeta.Ref
	// EventReason, if set, replaces the one that follows from the action.
	EventReason string
}

// newFact returns a fact about an object. occurrence tells it apart from other facts with the same object and action.
func newFact(action v1alpha1.Action, obj objmeta.Object, occurrence string, tools owners.Tools) Fact {
	sum := sha256.Sum256(fmt.Append(nil, obj.GetUID(), "/", action, "/", occurrence))
	return Fact{
		Fact: v1alpha1.Fact{Time: metav1.NowMicro(), Action: action, Object: v1alpha1.FactObject(objmeta.IDOf(obj))},
		Name: fmt.Sprintf("%s-%x", action, sum[:10]), UID: obj.GetUID(), APIVersion: obj.GetObjectKind().GroupVersionKind().GroupVersion().String(),
		Owner: fluxClaimOn(obj, tools).Owner,
	}
}

// fluxClaimOn is zero for an object that none of Flux's managers has.
func fluxClaimOn(obj objmeta.Object, tools owners.Tools) owners.Claim {
	for _, claim := range tools.Claims(obj) {
		if claim.Verifiable() && !claim.IsCopied && claim.Owner.Kind != flux.Application {
			return claim
		}
	}
	return owners.Claim{}
}

// OfClock returns what the passing of time has brought about for an object's lock. It is false if that is nothing.
func OfClock(obj objmeta.Object, tools owners.Tools, now time.Time) (Fact, bool) {
	lock := guard.ReadLock(obj, tools)
	if lock == nil || lock.Expires.IsZero() || now.Sub(lock.Expires) > IsNewsFor {
		return Fact{}, false
	}
	isShort := lock.Expires.Sub(lock.At) <= EndingSoon+time.Minute
	fact := newFact(v1alpha1.Expired, obj, stamp(lock.Expires), tools)
	switch {
	case !lock.Active(now):
		fact.Time, fact.Detail = metav1.NewMicroTime(lock.Expires), "the lock"+by(lock)
	case !isShort && lock.Expires.Sub(now) <= EndingSoon:
		fact = newFact(v1alpha1.Ending, obj, stamp(lock.Expires), tools)
		fact.Detail = "the lock" + by(lock) + " ends at " + stamp(lock.Expires)
	default:
		return Fact{}, false
	}
	fact.Reason = lock.Reason
	return fact, true
}

// OfExpiredBan takes a PoisonImage whose expiry has passed.
func OfExpiredBan(entry *v1alpha1.PoisonImage, tools owners.Tools) Fact {
	fact := newFact(v1alpha1.Expired, entry, stamp(entry.Spec.Expires.Time), tools)
	fact.Time, fact.Detail, fact.Reason = metav1.NewMicroTime(entry.Spec.Expires.Time), "the ban on "+entry.Spec.Image, entry.Spec.Reason
	fact.EventReason = "BanExpired"
	return fact
}

func stamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }

func by(lock *guard.Lock) string {
	if author := cmp.Or(lock.By, lock.DeclaredBy.String()); author != "" {
		return " by " + author
	}
	return ""
}

// ObjectOf returns the object that a fact is about.
func ObjectOf(fact v1alpha1.Fact) objmeta.ID { return objmeta.ID(fact.Object) }

// Author returns the manager with its revision, or else the user. It is empty where only time has passed.
func Author(fact v1alpha1.Fact) string {
	if fact.Unverified {
		fact.Unverified = false
		return cmp.Or(Author(fact), "someone") + " (unverified)"
	}
	if fact.Manager != "" && fact.Revision != "" {
		return fact.Manager + " at " + fact.Revision
	}
	return cmp.Or(fact.Manager, fact.User)
}

// Sentence tells a fact on one line.
func Sentence(fact v1alpha1.Fact) string {
	sentence := fmt.Sprintf("%s %s %s", Author(fact), fact.Action, ObjectOf(fact))
	switch fact.Action {
	case v1alpha1.Expired:
		sentence = fmt.Sprintf("%s: %s has expired", ObjectOf(fact), fact.Detail)
	case v1alpha1.Ending, v1alpha1.Waiting, v1alpha1.Started, v1alpha1.Ended:
		sentence = fmt.Sprintf("%s: %s", ObjectOf(fact), fact.Detail)
	case v1alpha1.Configured:
		sentence = fmt.Sprintf("%s configured fluxguard: %s", cmp.Or(Author(fact), "Someone"), fact.Detail)
	case v1alpha1.LeftBehind:
		sentence = fmt.Sprintf("%s dropped %s, and fluxguard has kept its data. %s", Author(fact), ObjectOf(fact), fact.Detail)
	case v1alpha1.TransferUndone:
		sentence = fmt.Sprintf("%s undid the transfer of %s %s", Author(fact), ObjectOf(fact), fact.Detail)
	default:
		if fact.Detail != "" {
			sentence += ": " + fact.Detail
		}
	}
	if fact.Reason != "" {
		sentence += " (" + strconv.Quote(fact.Reason) + ")"
	}
	return text.Line(sentence)
}
