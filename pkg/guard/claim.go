package guard

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// activeClaim is a claim that makes its manager an owner.
type activeClaim struct {
	owners.Claim
	// manager is nil for an owner that cannot be looked up, such as the Helm CLI.
	manager *flux.Manager
}

// activeClaim looks up a claim's manager. It returns nil if the claim does not count: the manager is gone,
// has dropped the object, or the marks were copied. The cache is trusted only if it confirms the claim.
func (g *Guard) activeClaim(ctx context.Context, id objmeta.ID, claim owners.Claim) (*activeClaim, error) {
	m, err := g.Cluster.Manager(ctx, claim, Cached)
	isSettled := m != nil && m.Ready && !m.PausedByPerson && !m.Deleting
	isConfirmed := isSettled && m.Inventory.Lists(id)
	if err == nil && !isConfirmed {
		m, err = g.Cluster.Manager(ctx, claim, Live)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", claim.Owner, err)
	}
	if !counts(id, claim, m) {
		return nil, nil
	}
	return withManager(claim, m), nil
}

func counts(id objmeta.ID, claim owners.Claim, m *flux.Manager) bool {
	return claim.Standing(id, m, claim.Verifiable()).Counts()
}

func withManager(claim owners.Claim, m *flux.Manager) *activeClaim {
	if m != nil {
		claim.Owner = m.Ref() // the marks may have only part of the name
	}
	return &activeClaim{claim, m}
}

func (c *activeClaim) isSuspended() bool { return c.manager != nil && c.manager.PausedByPerson }

// hasDropped reports whether the owner no longer wants the object. For a kind on which
// no contest can be recorded, only the owner's condition shows that it has tried to prune it.
func (c *activeClaim) hasDropped(obj *unstructured.Unstructured) bool {
	return c.manager != nil && (flux.HasDropped(c.manager, obj) || triedToPrune(c.manager, objmeta.IDOf(obj)))
}

// leavesReleaseTo reports whether the owner is a HelmRelease that leaves its release,
// and so its objects, to another HelmRelease that claims them through that release.
func (c *activeClaim) leavesReleaseTo(claimant, release objmeta.Ref) bool {
	if c.manager == nil || claimant.Kind != flux.HelmRelease {
		return false
	}
	return c.manager.Target.Ref() == release && c.manager.GivesUpRelease()
}
