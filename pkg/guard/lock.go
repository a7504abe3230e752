package guard

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// MaxReasonLength is the most characters that a reason, or any other
// annotation of a lock, may have.
const MaxReasonLength = 512

// Scope is how much a lock protects.
type Scope string

// The scopes. Both also refuse deletion.
const (
	// ScopeAll refuses any change outside metadata and status.
	ScopeAll Scope = "all"
	// ScopeImages refuses changes of images.
	ScopeImages Scope = "images"
)

// Lock is what an object's lock keys say.
type Lock struct {
	Object  objmeta.ID `json:"object"`
	Scope   Scope      `json:"scope"`
	By      string     `json:"by,omitempty"`
	Reason  string     `json:"reason,omitempty"`
	At      time.Time  `json:"at,omitzero"`
	Expires time.Time  `json:"expires,omitzero"`
	Allow   []string   `json:"allow,omitempty"`
	// NoHold is true when the lock asks not to pause Flux.
	NoHold bool `json:"noHold,omitempty"`
	// Rollback is the value of v1alpha1.LockRollbackAnnotation.
	Rollback string `json:"rollback,omitempty"`
	// RollbackRevision is the value of v1alpha1.LockRollbackRevisionAnnotation, or 0.
	RollbackRevision int `json:"rollbackRevision,omitempty"`
	// Pin is the revision at which a Kustomization is pinned, and PinnedFrom the revisions that it was rolled back from, the last one last.
	Pin        string   `json:"pin,omitempty"`
	PinnedFrom []string `json:"pinnedFrom,omitempty"`
	// DeclaredBy is the manager whose manifests declare the lock, if any.
	DeclaredBy objmeta.Ref `json:"declaredBy,omitzero"`
	// Problem says which key is unreadable. The object then counts as locked.
	Problem string `json:"problem,omitempty"`

	// release is the Helm release that the object belongs to.
	release objmeta.Ref
	// setters are the field managers of the label.
	setters []string
}

// ReadLock returns an object's lock, expired or not, or nil if it has none.
func ReadLock(obj objmeta.Object, tools owners.Tools) *Lock {
	value, labelled := obj.GetLabels()[v1alpha1.LockedLabel]
	if !labelled {
		return nil
	}
	scope, err := parseScope(value)
	label := objmeta.Key{Label: v1alpha1.LockedLabel}
	if scope == "" || label.Copied(obj) {
		return nil
	}
	setters := label.Setters(obj)

	annotations := obj.GetAnnotations()
	lock := &Lock{
		Object:     objmeta.IDOf(obj),
		Scope:      scope,
		By:         annotations[v1alpha1.LockedByAnnotation],
		Reason:     annotations[v1alpha1.LockReasonAnnotation],
		NoHold:     strings.EqualFold(annotations[v1alpha1.LockHoldAnnotation], "false"),
		Rollback:   annotations[v1alpha1.LockRollbackAnnotation],
		Pin:        annotations[v1alpha1.LockPinAnnotation],
		PinnedFrom: strings.FieldsFunc(annotations[v1alpha1.LockPinFromAnnotation], func(r rune) bool { return r == ',' }),
		release:    flux.ReleaseOf(obj),
		setters:    setters,
	}
	if err != nil {
		lock.Problem = err.Error()
	}
	if lock.Rollback != "" { // An earlier release leaves the revision behind when it lifts a lock.
		lock.RollbackRevision, _ = strconv.Atoi(annotations[v1alpha1.LockRollbackRevisionAnnotation])
	}
	lock.At, _ = time.Parse(time.RFC3339, strings.TrimSpace(annotations[v1alpha1.LockedAtAnnotation]))
	if expires := strings.TrimSpace(annotations[v1alpha1.LockExpiresAnnotation]); expires != "" {
		lock.Expires, err = time.Parse(time.RFC3339, expires)
		if err != nil {
			lock.Problem = strings.TrimPrefix(fmt.Sprintf("%s; its expiry %s is not an RFC 3339 time, so it does not expire", lock.Problem, quote(expires)), "; ")
		}
	}
	for _, item := range strings.FieldsFunc(annotations[v1alpha1.LockAllowAnnotation], isListSeparator) {
		if allowed := strings.TrimSpace(item); allowed != "" {
			lock.Allow = append(lock.Allow, allowed)
		}
	}
	lock.DeclaredBy = declaredBy(obj, tools, setters)
	return lock
}

// declaredBy returns the manager whose manifests declare a key. setters are the key's field managers.
func declaredBy(obj objmeta.Object, tools owners.Tools, setters []string) objmeta.Ref {
	if slices.Equal(setters, []string{v1alpha1.FieldManager}) {
		return objmeta.Ref{} // no manifest declares it, and claims are costly to read
	}
	isSetter := func(fieldManager string) bool { return slices.Contains(setters, fieldManager) }
	for _, claim := range tools.Claims(obj) {
		if !claim.IsCopied && slices.ContainsFunc(claim.FieldManagers, isSetter) {
			return claim.Owner
		}
	}
	return objmeta.Ref{}
}

func isListSeparator(r rune) bool { return r == ',' || r == '\n' }

// parseScope returns no scope for "false". With an error it returns ScopeAll, so that a typo still locks.
func parseScope(value string) (Scope, error) {
	switch strings.ToLower(value) {
	case "all", "true":
		return ScopeAll, nil
	case "images":
		return ScopeImages, nil
	case "false":
		return "", nil
	}
	return ScopeAll, fmt.Errorf("label %s is %s, and must be all (or true), images or false", v1alpha1.LockedLabel, quote(value))
}

// validateLockKeys refuses an unknown scope, and an annotation that is too long.
func validateLockKeys(obj metav1.Object) error {
	if _, err := parseScope(obj.GetLabels()[v1alpha1.LockedLabel]); err != nil {
		return err
	}
	annotations := obj.GetAnnotations()
	for _, key := range v1alpha1.LockAnnotations() {
		if n := utf8.RuneCountInString(annotations[key]); n > MaxReasonLength {
			return fmt.Errorf("annotation %s has %d characters, and the limit is %d", key, n, MaxReasonLength)
		}
	}
	return nil
}

// Active reports whether the lock counts at a time. A nil lock does not.
func (l *Lock) Active(now time.Time) bool {
	return l != nil && (l.Expires.IsZero() || now.Before(l.Expires))
}

// Declared reports whether the lock comes from its object's own manifests.
func (l *Lock) Declared() bool { return l.DeclaredBy != objmeta.Ref{} }

func (l *Lock) setBy(fieldManager string) bool { return slices.Contains(l.setters, fieldManager) }

func (l *Lock) allows(user User) bool { return user.isAmong(l.Allow) }

// appliesTo reports whether the lock is in force, and does not allow the user.
func (l *Lock) appliesTo(user User, now time.Time) bool { return l.Active(now) && !l.allows(user) }

func (l *Lock) equal(other *Lock) bool {
	if l == nil || other == nil {
		return l == other
	}
	return l.Scope == other.Scope && l.By == other.By && l.Reason == other.Reason && l.At.Equal(other.At) &&
		l.Expires.Equal(other.Expires) && slices.Equal(l.Allow, other.Allow) && l.NoHold == other.NoHold &&
		l.Rollback == other.Rollback && l.RollbackRevision == other.RollbackRevision && l.Pin == other.Pin && l.Problem == other.Problem
}

// String returns, for example, `locked by alice until 2027-01-04T09:00:00Z ("freeze")`.
func (l *Lock) String() string {
	s := "locked"
	if l.Scope == ScopeImages {
		s += " (images only)"
	}
	if l.Pin != "" {
		s += " at " + quoteIfNeeded(l.Pin)
	}
	if l.By != "" {
		s += " by " + quoteIfNeeded(l.By)
	}
	if !l.Expires.IsZero() {
		s += " until " + l.Expires.UTC().Format(time.RFC3339)
	}
	if l.Reason != "" {
		s += " (" + quote(l.Reason) + ")"
	}
	if l.Problem != "" {
		s += " (" + l.Problem + ")"
	}
	return s
}

// explain gives the cause and the remedy of a denial that is about another object than the locked one.
func (l *Lock) explain() string { return fmt.Sprintf("%s is %s. %s", l.Object, l, l.remedy()) }

// remedy says how to get a change past the lock. Lifting the lock of a rollback may redeploy an outage, so there that comes second.
func (l *Lock) remedy() string {
	if l.Rollback == "" || l.Declared() || l.By == "" || slices.Contains(l.Allow, l.By) {
		return l.howToLift()
	}
	return fmt.Sprintf("To work on it and keep the rollback, %s can run: %s. %s", quoteIfNeeded(l.By), l.commandToAllow(l.By), l.howToLift())
}

func (l *Lock) howToLift() string {
	switch {
	case l.Declared():
		return fmt.Sprintf("To lift the lock, remove the label %s from the manifests of %s", v1alpha1.LockedLabel, l.DeclaredBy)
	case l.Rollback != "":
		return fmt.Sprintf("Lifting the lock ends its rollback. To see what Flux would then deploy: kubectl fluxguard unlock %s --dry-run", l.Object.Target())
	}
	return "To lift the lock: kubectl fluxguard unlock " + l.Object.Target()
}

// commandToAllow repeats the lock's settings, since locking again replaces them.
func (l *Lock) commandToAllow(user string) string {
	command := fmt.Sprintf("kubectl fluxguard lock %s --allow %s", l.Object.Target(), shellWord(strings.Join(append(slices.Clone(l.Allow), user), ",")))
	if l.Scope == ScopeImages {
		command += " --images-only"
	}
	if !l.Expires.IsZero() {
		command += " --until " + l.Expires.UTC().Format(time.RFC3339)
	}
	if l.NoHold {
		command += " --no-hold"
	}
	return command
}

// shellWord quotes a text unless a shell would take it as it is.
func shellWord(text string) string {
	isSpecial := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("@:,./_-+=", r)
	}
	if !strings.ContainsFunc(text, isSpecial) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
