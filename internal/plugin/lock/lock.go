// Package lock takes, extends and lists locks, and says what each one does to Flux.
package lock

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/plugin/pin"
	"github.com/fluxguard/fluxguard/internal/plugin/poison"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// IdleTimeout is how long an owner may take, by default, to finish what it is applying.
const IdleTimeout = 5 * time.Minute

// Options describe a lock.
type Options struct {
	// Lock has the user's settings. Its object, author and time are filled in.
	Lock guard.Lock
	// Force replaces another user's lock, and rolls back to a revision whose Pods could not start or that lacks a volume claim.
	Force bool
	// Timeout is how long to wait for an owner that is applying. Zero does not wait.
	Timeout time.Duration
	// HasTimeout is false if Timeout is only the default. The rollback of a release then waits for as long as an upgrade may take.
	HasTimeout bool
	// RollBackTo, if set, is the revision to return to. Zero is the last good one.
	RollBackTo *int64
	// RollsBackImages takes only the images from that revision.
	RollsBackImages bool

	// Revision is the user's text for RollBackTo, by which a Kustomization goes. Pin keeps a Kustomization at its present revision.
	Revision string
	Pin      bool
	// HasExpiry is false if Lock.Expires is only the default.
	HasExpiry bool
	// Confirm gets the preview of a pin before anything is locked. An error leaves the Kustomization as it is.
	Confirm func(*pin.Preview) error
	// edit, if set, goes into the write that locks.
	edit kube.Edit
}

// Locker takes locks in the user's name.
type Locker struct {
	*verb.Cluster
	holds  *hold.Reconciler
	author string
	// probing guards enforced. It is held during a probe, so that one target asks where many would ask the same.
	probing sync.Mutex
	// enforced has the namespaces in which the webhook was seen to enforce locks.
	enforced map[string]bool
	canaries parallel.Memo[string, []*unstructured.Unstructured]
	bans     parallel.Memo[string, poison.Bans]
	// awaited has the owners that the user was told to wait for.
	awaited sync.Map
}

// NewLocker asks the cluster who the user is.
func NewLocker(ctx context.Context, c *verb.Cluster) (*Locker, error) {
	author, err := c.User(ctx)
	return &Locker{Cluster: c, holds: c.Holds("holding"), author: author, enforced: map[string]bool{}}, err
}

// Lock locks an object, or replaces its lock.
func (l *Locker) Lock(ctx context.Context, obj *unstructured.Unstructured, options Options) (*verb.Result, error) {
	if options.Pin || options.RollBackTo != nil && !options.RollsBackImages && obj.GetKind() == flux.Kustomization {
		return l.lockPinned(ctx, obj, options)
	}
	id := objmeta.IDOf(obj)
	request := &hold.LockOptions{
		Rollback: options.edit, Lock: options.Lock, Force: options.Force, Wait: options.Timeout,
		Waiting: func(owner objmeta.Ref) {
			if _, isTold := l.awaited.LoadOrStore(owner, true); !isTold {
				l.Notify("waiting for %s to finish what it is applying", owner)
			}
		},
	}
	lock := &request.Lock
	lock.Object, lock.By, lock.At = id, l.author, time.Now()
	replaced := guard.ReadLock(obj, l.Tools)
	if replaced.Active(lock.At) {
		lock.Reason, lock.Rollback, lock.RollbackRevision = cmp.Or(lock.Reason, replaced.Reason), cmp.Or(lock.Rollback, replaced.Rollback), replaced.RollbackRevision
		lock.Pin, lock.PinnedFrom = cmp.Or(lock.Pin, replaced.Pin), slices.Concat(replaced.PinnedFrom, lock.PinnedFrom)
	} else {
		replaced = nil
	}
	if lock.Pin != "" {
		if err := checkPinSettings(options); err != nil {
			return nil, err
		}
		lock.Expires = time.Time{}
	}

	isEnforced := parallel.Start(func() (bool, error) { return l.isEnforced(ctx, obj) })
	planning := l.holds.LookAhead(ctx, obj)
	back, err := l.planRollback(ctx, obj, request, options)
	if err != nil {
		return nil, err
	}
	if err := l.checkExpiry(ctx, lock); err != nil {
		return nil, err
	}
	hasImages := id.IsNamespace() || len(guard.Images(obj)) > 0
	if lock.Scope == guard.ScopeImages && !hasImages {
		return nil, errors.New("it has no images for --images-only to protect")
	}
	plan, err := l.holds.PlanLock(planning, obj, lock)
	if err != nil {
		return nil, err
	}
	lookAround := l.lookAround(ctx, obj, lock, plan)
	enforced, err := isEnforced()
	if err != nil {
		return nil, err
	}
	if obj.GetDeletionTimestamp() != nil || !enforced && l.IsBeingDeleted(ctx, obj) {
		return nil, errors.New("it or its Namespace is being deleted, which no lock can stop")
	}

	var locked *unstructured.Unstructured
	if l.Writes() {
		locked, err = l.holds.Lock(ctx, obj, request, plan)
	} else {
		locked, err = l.Write(ctx, obj, l.holds.Edit(request))
	}
	if locked == nil {
		return nil, err
	}

	action := "locked"
	if back != nil {
		action = back.action()
	}
	result := &verb.Result{Object: locked, Action: action + describeSettings(lock)}
	explainReplacement(result, replaced, lock)
	e := explainer{Result: result, config: l.Config, object: obj, lock: lock, plan: plan, isEnforced: enforced, around: lookAround()}
	e.explainHolds()
	e.explainGaps()
	if !enforced {
		result.Warnf("no webhook enforces the lock on %s: fluxguard is not installed, only warns, or exempts the namespace. To find out: kubectl fluxguard check", id)
	}
	if back != nil {
		err = errors.Join(err, back.run(ctx, result))
	}
	return result, err
}

// isEnforced asks the webhook, once for each namespace. A client dry-run takes it to be there.
func (l *Locker) isEnforced(ctx context.Context, obj *unstructured.Unstructured) (bool, error) {
	l.probing.Lock()
	defer l.probing.Unlock()
	namespace := objmeta.IDOf(obj).Home()
	if l.enforced[namespace] || l.DryRun == verb.DryRunClient {
		return true, nil
	}
	enforced, err := l.Client.Enforces(ctx, obj, v1alpha1.LockedLabel)
	l.enforced[namespace] = enforced
	return enforced, err
}

// Extend moves the expiry of a lock later, and changes nothing else.
func (l *Locker) Extend(ctx context.Context, obj *unstructured.Unstructured, by time.Duration, force bool) (*verb.Result, error) {
	extended, err := l.Write(ctx, obj, func(obj *unstructured.Unstructured) error {
		if err := l.holds.ExtendEdit(by, l.author, force)(obj); err != nil {
			return err
		}
		return l.checkExpiry(ctx, guard.ReadLock(obj, l.Tools))
	})
	if err != nil {
		return nil, err
	}
	return &verb.Result{Object: extended, Action: "locked until " + guard.ReadLock(extended, l.Tools).Expires.UTC().Format(time.RFC3339)}, nil
}

// TakeOver makes a lock the user's, and changes nothing else.
func (l *Locker) TakeOver(ctx context.Context, obj *unstructured.Unstructured) (*verb.Result, error) {
	var before *guard.Lock
	taken, err := l.Write(ctx, obj, func(obj *unstructured.Unstructured) error {
		before = guard.ReadLock(obj, l.Tools)
		return l.holds.TakeOverEdit(l.author)(obj)
	})
	if err != nil {
		return nil, err
	}
	if before.By == l.author {
		return &verb.Result{Object: taken, Action: "is already " + before.String()}, nil
	}
	result := &verb.Result{Object: taken, Action: "taken over, and " + guard.ReadLock(taken, l.Tools).String()}
	result.Detailf("it was %s", before)
	if len(before.Allow) > 0 {
		result.Detailf("it still allows %s", strings.Join(before.Allow, ", "))
	}
	return result, nil
}

func describeSettings(lock *guard.Lock) string {
	var settings string
	if lock.Scope == guard.ScopeImages {
		settings += " (images only)"
	}
	if !lock.Expires.IsZero() {
		settings += " until " + lock.Expires.UTC().Format(time.RFC3339)
	}
	return settings
}

// explainReplacement says what the old lock was, and warns of each of its settings that is lost. old may be nil.
func explainReplacement(result *verb.Result, old, replacement *guard.Lock) {
	if old == nil {
		return
	}
	var allowed string
	if len(old.Allow) > 0 {
		allowed = ", and allowed " + strings.Join(old.Allow, ", ")
	}
	result.Detailf("it was %s%s", old, allowed)
	for _, setting := range droppedSettings(old, replacement) {
		result.Warnf("the new lock on %s drops %s. To move only the expiry, use --extend", replacement.Object, setting)
	}
}

// droppedSettings names each setting of a lock that replacing it with another would lose.
func droppedSettings(old, replacement *guard.Lock) []string {
	var dropped []string
	if old.Scope == guard.ScopeImages && replacement.Scope != guard.ScopeImages {
		dropped = append(dropped, "--images-only")
	}
	if lost := slices.DeleteFunc(slices.Clone(old.Allow), func(name string) bool { return slices.Contains(replacement.Allow, name) }); len(lost) > 0 {
		dropped = append(dropped, "--allow "+strings.Join(lost, ","))
	}
	if !old.Expires.IsZero() && replacement.Expires.IsZero() {
		dropped = append(dropped, "--until "+old.Expires.UTC().Format(time.RFC3339))
	}
	if old.Expires.IsZero() && !replacement.Expires.IsZero() {
		dropped = append(dropped, "--for forever")
	}
	if old.NoHold && !replacement.NoHold {
		dropped = append(dropped, "--no-hold")
	}
	return dropped
}
