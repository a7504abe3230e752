package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// judgeReleaseOwners refuses:
//   - a HelmRelease the release of another HelmRelease (ReleaseShared);
//   - a release that claims an object which another manager owns (OwnedByAnother).
func (g *Guard) judgeReleaseOwners(ctx context.Context, release *Release) ([]Verdict, error) {
	verdict, err := g.refuseSecondHelmRelease(ctx, release)
	if err != nil {
		return nil, err
	}
	if verdict.Denied() {
		return []Verdict{verdict}, nil
	}

	var denials []Verdict
	claimant := cmp.Or(release.helmRelease(g.Tools), release.ref())
	for _, obj := range release.Objects {
		if IsUnguarded(release.idOf(obj).Home()) { // Nothing would stop that claim halfway, and fluxguard's own chart makes one.
			continue
		}
		current, err := g.objectIfGuarded(ctx, release.idOf(obj))
		if err != nil {
			return denials, err
		}
		if current == nil || flux.ReleaseOf(current) == release.ref() {
			continue
		}
		t := takeover{current: current, claims: g.Tools.Claims(current), wanted: current, claim: owners.Claim{Owner: claimant}, release: release.ref()}
		if owners.Claimed(t.claims, claimant) {
			continue
		}
		// A transfer on the live object stays, unless the chart declares one itself.
		if _, declaresTransfer := owners.TransferOf(obj); declaresTransfer {
			t.wanted = obj
		}
		verdict, err := g.judgeClaim(ctx, t)
		if err != nil {
			return denials, err
		}
		if verdict.Denied() {
			denials = append(denials, verdict)
		}
	}
	return denials, nil
}

// objectIfGuarded returns the object if the owner rule guards its kind. Under
// owner-all-kinds that takes a live read, so only what some inventory lists is read.
func (g *Guard) objectIfGuarded(ctx context.Context, id objmeta.ID) (*unstructured.Unstructured, error) {
	if kinds.Of(id.GroupKind()).OneOwner {
		return g.Cluster.Object(ctx, id, Cached)
	}
	if !g.OwnAllKinds {
		return nil, nil
	}
	managers, err := g.Cluster.Managers(ctx, Cached)
	isListed := slices.ContainsFunc(managers, func(m *flux.Manager) bool { return m.Inventory.Lists(id) })
	if err != nil || !isListed {
		return nil, err
	}
	return g.Cluster.Object(ctx, id, Live)
}

// refuseSecondHelmRelease leaves a release to one HelmRelease. Two would each
// upgrade it to their own chart, and delete what the other applied.
func (g *Guard) refuseSecondHelmRelease(ctx context.Context, release *Release) (Verdict, error) {
	writer := release.helmRelease(g.Tools)
	if writer == (objmeta.Ref{}) {
		return Verdict{}, nil
	}
	claimant, sharers, err := g.sharersOf(ctx, writer, release)
	if err != nil {
		return Verdict{}, err
	}
	for _, owner := range sharers {
		if !owner.GivesUpRelease() && flux.ByRightToRelease(owner, claimant) < 0 {
			return deny(CodeReleaseShared, "%s is owned by %s, so %s may not claim it. %s", release.ref(), owner.Ref(), writer, ReleaseRemedy(owner, claimant)), nil
		}
	}
	return Verdict{}, nil
}

// ReleaseRemedy says how to settle a release that two HelmReleases ask for.
func ReleaseRemedy(owner, claimant *flux.Manager) string {
	return fmt.Sprintf("Give %s a releaseName of its own. Or hand the release over, which deletes what the chart of %[1]s lacks: %s",
		claimant.Ref(), suspendCommand(owner))
}

func suspendCommand(m *flux.Manager) string {
	return fmt.Sprintf("flux suspend helmrelease %s -n %s", m.ID.Name, m.ID.Namespace)
}

// sharersOf returns the HelmRelease that writes a release, and the others that
// ask for that release, in the order of their right to it.
func (g *Guard) sharersOf(ctx context.Context, ref objmeta.Ref, release *Release) (self *flux.Manager, sharers []*flux.Manager, err error) {
	managers, err := g.Cluster.Managers(ctx, Cached)
	i := slices.IndexFunc(managers, func(m *flux.Manager) bool { return m.Ref() == ref })
	if i < 0 {
		return nil, nil, err
	}
	// The spec may name another release by now: an upgrade goes by the spec that it began with.
	self = new(*managers[i])
	self.Target.Name, self.Target.Namespace = release.Name, release.Namespace
	for _, m := range managers {
		if !m.SharesRelease(self) {
			continue
		}
		// Without a verdict the release would be admitted, so a failed read leaves the cache to decide.
		if live, err := g.Cluster.Manager(ctx, owners.Claim{Owner: m.Ref()}, Live); err == nil {
			m = live
		}
		if m != nil && m.SharesRelease(self) {
			sharers = append(sharers, m)
		}
	}
	slices.SortFunc(sharers, flux.ByRightToRelease)
	return self, sharers, nil
}
