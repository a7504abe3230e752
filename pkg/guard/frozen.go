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
	namespace   objmeta.ID
	scope       Scope
	allow       []string
	isScheduled bool
	// explain gives the cause and the remedy of a denial. exemptable is what an exemption would have to name, or zero if none would help.
	explain func(exemptable objmeta.ID) string
}

func (by frozenBy) allows(user User) bool { return user.isAmong(by.allow) }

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
	if lock := g.lockOn(namespace); lock.Active(now) {
		found = append(found, frozenBy{namespace: lock.Object, scope: lock.Scope, allow: lock.Allow, explain: func(objmeta.ID) string { return lock.explain() }})
	}
	return slices.DeleteFunc(found, func(by frozenBy) bool { return by.allows(user) }), nil
}

func (g *Guard) windowsOn(namespace objmeta.Object, now time.Time, isInForce func(*Freeze, time.Time) bool) (found []frozenBy) {
	all := g.freezes()
	for _, f := range all {
		if isInForce(f, now) && f.Covers(namespace, now) {
			id := objmeta.IDOf(namespace)
			explain := func(exemptable objmeta.ID) string {
				return f.explain(id, all.Opens(namespace, f.NextInWindow(now)), exemptable)
			}
			found = append(found, frozenBy{namespace: id, scope: f.Scope, allow: f.Allow, isScheduled: true, explain: explain})
		}
	}
	return found
}

func (f *Freeze) explain(namespace objmeta.ID, opens time.Time, exemptable objmeta.ID) string {
	cause := fmt.Sprintf("%s is under %s. %s", namespace, f, f.DescribeOpening(opens))
	if exemptable == (objmeta.ID{}) {
		return fmt.Sprintf("%s. For an exception, ask to be added to spec.allow of Freeze/%s", cause, f.Name)
	}
	return fmt.Sprintf("%s. For an exception, ask someone who may override locks to run: kubectl fluxguard exempt %s --for 30m -m REASON", cause, exemptable.Target())
}
