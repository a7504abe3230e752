package guard

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// frozenBy is one thing that freezes a Namespace: a person's lock on it, or a window of a Freeze.
type frozenBy struct {
	*Lock
	// freeze is nil for a person's lock.
	freeze *Freeze
	opens  func() time.Time
}

func (g *Guard) freezes() Freezes {
	if g.Freezes == nil {
		return nil
	}
	return g.Freezes()
}

// anyFreezeHoldsFlux is a quick test that spares looking at Namespaces.
func (g *Guard) anyFreezeHoldsFlux(now time.Time) bool {
	return slices.ContainsFunc(g.freezes(), func(f *Freeze) bool { return f.HoldsFlux(now) })
}

// whatFreezes returns what freezes a Namespace for a user. Freezes come first, since an unlock would not end those.
// isInForce is [Freeze.Contains] or [Freeze.HoldsFlux].
func (g *Guard) whatFreezes(ctx context.Context, name string, user User, from Freshness, isInForce func(*Freeze, time.Time) bool) ([]frozenBy, error) {
	namespace, err := g.Cluster.Object(ctx, objmeta.NamespaceID(name), from)
	if namespace == nil {
		return nil, err
	}
	now := g.Now()
	found := g.windowsOn(namespace, now, isInForce)
	if lock := g.lockOn(namespace); lock != nil {
		found = append(found, frozenBy{Lock: lock})
	}
	return slices.DeleteFunc(found, func(by frozenBy) bool { return !by.appliesTo(user, now) }), nil
}

func (g *Guard) windowsOn(namespace objmeta.Object, now time.Time, isInForce func(*Freeze, time.Time) bool) (found []frozenBy) {
	all := g.freezes()
	for _, f := range all {
		if isInForce(f, now) && f.Covers(namespace, now) {
			lock := &Lock{Object: objmeta.IDOf(namespace), Scope: f.Scope, Allow: f.Allow}
			found = append(found, frozenBy{lock, f, func() time.Time { return all.Opens(namespace, f.NextInWindow(now)) }})
		}
	}
	return found
}

// explain gives the cause and the remedy of a denial. exemptable is what an exemption would have to name, or zero if none would help.
func (by frozenBy) explain(exemptable objmeta.ID) string {
	if by.freeze == nil {
		return fmt.Sprintf("%s is %s. %s", by.Object, by.Lock, by.remedy())
	}
	cause := fmt.Sprintf("%s is under %s. %s", by.Object, by.freeze, by.freeze.DescribeOpening(by.opens()))
	if exemptable == (objmeta.ID{}) {
		return fmt.Sprintf("%s. For an exception, ask to be added to spec.allow of Freeze/%s", cause, by.freeze.Name)
	}
	return fmt.Sprintf("%s. For an exception, ask someone who may override locks to run: kubectl fluxguard exempt %s --for 30m -m REASON", cause, exemptable.Target())
}
