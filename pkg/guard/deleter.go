package guard

import (
	"context"
	"slices"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// deleter says who is behind a delete. A DELETE carries no field manager, so only
// its user can be checked, and several managers may act as one user.
type deleter struct {
	// pruner is the manager that sent the delete. It is nil if no manager of the object did.
	pruner *activeClaim
	// otherOwners are the other managers that own the object, and have not dropped it.
	otherOwners []*activeClaim
}

// ownerHere returns one of the other owners whose manager is in this cluster, or nil if there is none.
func (d deleter) ownerHere() *activeClaim {
	for _, other := range d.otherOwners {
		if other.manager != nil {
			return other
		}
	}
	return nil
}

// whoDeletes works out the deleter once for a request, however many checks ask.
func (g *Guard) whoDeletes(ctx context.Context, req *review, from Freshness) (deleter, error) {
	if known, found := req.deleters[from]; found {
		return known, nil
	}
	found, err := g.findDeleter(ctx, req, from)
	if err == nil {
		req.deleters[from] = found
	}
	return found, err
}

func (g *Guard) findDeleter(ctx context.Context, req *review, from Freshness) (deleter, error) {
	newOwner, transferred, err := g.newOwnerOf(ctx, req)
	if err != nil {
		return deleter{}, err
	}
	unmarked, err := g.unmarkedSenders(ctx, req, transferred)
	if err != nil {
		return deleter{}, err
	}

	var active, senders, newcomers []*activeClaim
	for _, claim := range slices.Concat(req.before.claims(), unmarked) {
		m, err := g.managerFor(ctx, req.User, claim, from)
		if err != nil {
			return deleter{}, err
		}
		candidate, isActive := withManager(claim, m), counts(req.ID, claim, m)
		if isActive {
			active = append(active, candidate)
		} else if claim.Standing(req.ID, m, true) == owners.Dropped && m.MayNotListYet(claim.LastWrite(req.Old)) {
			newcomers = append(newcomers, candidate)
		}
		// A manager that has dropped the object no longer owns it, and may well be the one that prunes it.
		isFormerOwner := m != nil && !claim.IsCopied
		// source-watcher deletes what a generator once made without a look at the marks, which may be its heir's by then.
		stillWantsIt := m != nil && m.Generates(req.ID)
		mayPrune := (isActive || isFormerOwner) && !stillWantsIt
		if mayPrune && g.maySendNow(req.User, claim, m) {
			senders = append(senders, candidate)
		}
	}

	pruner := likeliestSender(req, senders, active, newOwner)
	if named, found := owners.TransferOf(req.Old); found && pruner != nil && pruner.Owner.Names(named) {
		return deleter{pruner: pruner}, nil // after a transfer there is no other owner
	}
	others := slices.DeleteFunc(active, func(c *activeClaim) bool { return c == pruner || c.hasDropped(req.Old) })
	newcomers = slices.DeleteFunc(newcomers, func(c *activeClaim) bool { return c == pruner })
	return deleter{pruner, append(others, newcomers...)}, nil
}

// likeliestSender chooses among managers that delete under one user, or returns nil if there are none.
// Where that is a guess, it takes an old owner before the new one, whose delete would be admitted.
func likeliestSender(req *review, senders, active []*activeClaim, newOwner objmeta.Ref) *activeClaim {
	if len(senders) == 0 {
		return nil
	}
	preferences := []func(*activeClaim) bool{
		func(c *activeClaim) bool { return slices.Contains(active, c) },
		func(c *activeClaim) bool { return c.manager != nil && mayBeWriting(c.manager) },
		func(c *activeClaim) bool { return c.manager != nil && c.manager.Inventory.Lists(req.ID) },
		func(c *activeClaim) bool { return !c.Owner.Names(newOwner) },
		func(c *activeClaim) bool { return len(c.Marks) == 0 },
	}
	for _, prefers := range preferences {
		if slices.ContainsFunc(senders, prefers) {
			senders = slices.DeleteFunc(senders, func(c *activeClaim) bool { return !prefers(c) })
		}
	}
	return slices.MinFunc(senders, func(a, b *activeClaim) int { return a.LastWrite(req.Old).Compare(b.LastWrite(req.Old)) })
}

// unmarkedSenders returns a claim for each manager that may be deleting an object whose marks a new owner has replaced.
//
// Helm deletes without looking at marks. Other managers look first, but their delete can
// wait in the webhook while a peer takes the object, and the API server then asks again.
func (g *Guard) unmarkedSenders(ctx context.Context, req *review, transferred bool) ([]owners.Claim, error) {
	marked := req.before.claims()
	if !slices.ContainsFunc(marked, owners.Claim.Verifiable) {
		return nil, nil
	}
	managers, err := g.Cluster.Managers(ctx, Cached)
	var claims []owners.Claim
	for _, m := range managers {
		var mayDelete bool
		switch isFinalizing, isPruning := m.Deleting && m.Cascades, m.Applying && m.Prunes; {
		case m.ID.Kind == flux.HelmRelease:
			mayDelete = transferred || req.kind.StoresData || mayBeWriting(m)
		case isFinalizing || isPruning:
			mayDelete = g.Tools.ChecksMarks(m.ID.Kind)
		}
		if !mayDelete || m.Remote || !m.Inventory.Lists(req.ID) {
			continue
		}
		claim := owners.Claim{Owner: m.Ref()}
		mayBeUser := g.actsFor(req.User, claim, m) || g.mayBeDefaultAccount(req.User, m)
		if mayBeUser && !slices.ContainsFunc(marked, claim.SameOwner) {
			claims = append(claims, claim)
		}
	}
	return claims, err
}

// managerBehind returns the manager that may have sent a delete, or nil if a person or an operator has.
// It errs towards a manager where [Guard.whoDeletes] cannot tell, since it serves deletes that cannot be undone.
// The result has no manager object if that is in another cluster.
func (g *Guard) managerBehind(ctx context.Context, req *review) (*activeClaim, error) {
	deleter, err := g.whoDeletes(ctx, req, Live)
	if err != nil {
		return nil, err
	}
	if pruner := deleter.pruner; pruner != nil && pruner.APIVersion == "" && runsUnattended(pruner.Owner.Kind) {
		return pruner, nil
	}
	var missing []owners.Claim
	for _, claim := range req.before.claims() {
		if claim.IsCopied || claim.APIVersion != "" || !claim.Verifiable() {
			continue
		}
		m, err := g.Cluster.Manager(ctx, claim, Live)
		switch {
		case err != nil:
			return nil, err
		case m == nil:
			missing = append(missing, claim)
		case !m.Ready && m.Inventory.Lists(req.ID) && g.mayBeDefaultAccount(req.User, m):
			return withManager(claim, m), nil // helm-controller does not always say that it is at work before it uninstalls.
		}
	}
	if deleter.ownerHere() != nil || len(missing) == 0 {
		return nil, nil
	}
	// The answer that Helm needs is an error like any other to the rest of Flux.
	claim := missing[max(0, slices.IndexFunc(missing, func(c owners.Claim) bool { return c.Owner.Kind == flux.HelmRelease }))]
	if !g.mayComeFromHub(req, claim) {
		return nil, nil
	}
	return &activeClaim{Claim: claim}, nil
}

// runsUnattended reports whether a tool is a controller that fluxguard knows by itself. The Helm CLI and its like delete because a person
// has told them to. The match conditions do not know the marks of a tool from the configuration file.
func runsUnattended(kind string) bool {
	tool, isBuiltIn := owners.BuiltinTools().Find(kind)
	return isBuiltIn && len(tool.Users) > 0
}

// triesAgain reports whether a manager repeats a delete that was refused. Helm is told that the object is gone,
// and Flux Operator makes one attempt when a ResourceSet is deleted.
func (c *activeClaim) triesAgain() bool {
	isLastAttempt := c.manager != nil && c.manager.Deleting && c.Owner.Kind != flux.Kustomization
	return !isLastAttempt && !c.drivesHelm()
}

func (c *activeClaim) drivesHelm() bool { return owners.BuiltinTools().DrivesHelm(c.Owner.Kind) }

// deletesAsHook reports whether Helm deletes one of its hooks. To any other tool, the annotation of a hook means nothing.
func (c *activeClaim) deletesAsHook(req *review) bool { return flux.IsHook(req.Old) && c.drivesHelm() }
