package guard

import (
	"context"
	"slices"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// actsFor reports whether a user is one that a claim's owner is known to act as.
func (g *Guard) actsFor(user User, claim owners.Claim, m *flux.Manager) bool {
	tool, isKnownTool := g.Tools.Find(claim.Owner.Kind)
	isOperator := !isKnownTool || claim.APIVersion != ""
	switch {
	case claim.Verifiable():
		return g.actsForFlux(user, tool, m)
	case g.isFluxController(user):
		return false
	case isOperator:
		return user.isServiceAccount()
	}
	// A tool with no known account, such as the Helm CLI, runs as whoever calls it.
	return len(tool.Users) == 0 || user.matches(tool.Users)
}

func (g *Guard) actsForFlux(user User, tool owners.Tool, m *flux.Manager) bool {
	isController := user.matches(tool.Users)
	if m == nil {
		return isController
	}
	isAccount := func(name string) bool { return user.Username == serviceAccountPrefix+m.ID.Namespace+":"+name }
	if m.ServiceAccount == "" {
		return isController || isAccount(g.DefaultServiceAccount)
	}
	// source-watcher checks access as the named account, and may write as itself.
	writesAsItself := tool.Kind == flux.ArtifactGenerator && isController
	return isAccount(m.ServiceAccount) || writesAsItself
}

// mayBeDefaultAccount reports whether Flux could be impersonating the user for a
// manager that names no account. Only the flags of Flux's controllers say which
// account that is, but it is always one of the manager's own namespace.
func (g *Guard) mayBeDefaultAccount(user User, m *flux.Manager) bool {
	if m == nil || m.ServiceAccount != "" || m.ID.Kind == flux.Application {
		return false
	}
	return user.isServiceAccountOf(m.ID.Namespace) && !g.isFluxController(user)
}

// maySendNow reports whether a user's request may be a manager's. An account that
// only may be the default one counts only while the manager may be writing.
func (g *Guard) maySendNow(user User, claim owners.Claim, m *flux.Manager) bool {
	if g.actsFor(user, claim, m) {
		return true
	}
	return g.mayBeDefaultAccount(user, m) && mayBeWriting(m)
}

// managerFor looks up a claim's manager. If the user counts only while that manager
// is writing, and the cache shows it idle, the cache may be behind: it is read live.
func (g *Guard) managerFor(ctx context.Context, user User, claim owners.Claim, from Freshness) (*flux.Manager, error) {
	m, err := g.Cluster.Manager(ctx, claim, from)
	if from == Cached && g.mayBeDefaultAccount(user, m) && !mayBeWriting(m) {
		return g.Cluster.Manager(ctx, claim, Live)
	}
	return m, err
}

func (g *Guard) isFluxController(user User) bool {
	return slices.ContainsFunc(flux.ManagerKinds(), func(kind flux.ManagerKind) bool {
		tool, _ := g.Tools.Find(kind.Kind)
		return kind.Kind != flux.Application && user.matches(tool.Users)
	})
}

// mayBeWriting reports whether a manager may be writing now. Flux records that an
// attempt has begun before it writes anything.
func mayBeWriting(m *flux.Manager) bool {
	hasNoResultYet := !m.Ready && m.Failure == ""
	return m.Deleting || m.Applying || hasNoResultYet
}
