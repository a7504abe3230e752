package guard

import (
	"context"
	"fmt"
	"slices"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// checkProtectData refuses a manager's deletion of data (StoresData), unless someone has opted that data out: see unprotected.go.
// Where it can, it has the manager leave the data behind, so that the manager's next attempt passes.
//
// The deletion of a manager is admitted here. That manager takes its opt-out along.
func (g *Guard) checkProtectData(ctx context.Context, req *review) (Verdict, error) {
	// checkProtect refuses the deletion of a protected object, whoever sends it.
	if !g.ProtectData || !req.isDelete() || IsProtected(req.Old) {
		return Verdict{}, nil
	}
	verdict, err := g.refuseIfData(ctx, req)
	if err != nil || verdict.Denied() || !req.kind.Manager {
		return verdict, err
	}
	return g.noteOptOutAbove(ctx, req)
}

// VolumeClaim is a claim that would be deleted with another object.
type VolumeClaim struct {
	ID          objmeta.ID
	IsProtected bool
}

// CountsAsData reports whether a volume claim makes data of its Namespace and its owners.
func CountsAsData(claim objmeta.Object) bool {
	return !flux.IsScratch(claim) && !IsUnprotected(claim) && claim.GetDeletionTimestamp() == nil
}

// dataLoss is a delete of data.
type dataLoss struct {
	*review
	data   flux.Data
	claims []VolumeClaim
	sender *activeClaim
}

func (g *Guard) refuseIfData(ctx context.Context, req *review) (Verdict, error) {
	if IsUnprotected(req.Old) {
		return Verdict{}, nil
	}
	var err error
	loss := dataLoss{review: req}
	if !flux.IsDataItself(req.ID) {
		if loss.claims, err = g.ClaimsLostWith(ctx, req.ID); err != nil {
			return Verdict{}, fmt.Errorf("looking for volume claims: %w", err)
		}
	}
	if loss.data = flux.DataIn(req.Old, loss.claimIDs()); loss.data == flux.NoData {
		return Verdict{}, nil
	}
	deleter, err := g.whoDeletes(ctx, req, Live)
	if err != nil {
		return Verdict{}, err
	}
	if verdict, err := g.refuseIfSenderIsGone(ctx, req, deleter, loss.data); err != nil || verdict.Denied() {
		return verdict, err
	}
	if loss.sender, err = g.managerBehind(ctx, req); err != nil || loss.sender == nil || loss.sender.deletesAsHook(req) || loss.isOfFailedInstall() {
		return Verdict{}, err
	}
	if !slices.ContainsFunc(loss.claims, func(claim VolumeClaim) bool { return claim.IsProtected }) {
		if optedOut, err := g.inheritsOptOut(ctx, req, loss.sender.manager); optedOut || err != nil {
			return Verdict{}, err
		}
	}
	return g.keepData(loss), nil
}

func (l dataLoss) claimIDs() []objmeta.ID {
	ids := make([]objmeta.ID, len(l.claims))
	for i, claim := range l.claims {
		ids[i] = claim.ID
	}
	return ids
}

// isOfFailedInstall reports whether a failed first install deletes a claim of its own that never got a volume.
// Such a claim has no data, and is often why the install failed. Kept, it would fail the retry too, since its spec cannot change.
func (l dataLoss) isOfFailedInstall() bool {
	m := l.sender.manager
	if m == nil || !m.FirstInstallFailed || !l.ID.IsVolumeClaim() {
		return false
	}
	wasAdopted := flux.DropOf(l.Old) != nil || l.Old.GetCreationTimestamp().Time.Before(m.Created)
	return !wasAdopted && stringAt(l.Old, "status", "phase") == "Pending"
}

// isByForce reports whether a manager deletes the object to create it anew. A delete does not say why it was sent,
// but a prune would have passed over an object with an opt-out.
func (l dataLoss) isByForce() bool {
	m, obj := l.sender.manager, flux.Applied{Live: l.Old}
	if m == nil || !flux.Forces(m, obj) || !flux.Spares(m.ID.Kind, flux.Prune, obj) {
		return false
	}
	// The API server asks again about a refused delete if the object has changed meanwhile, as it has by the record of that refusal.
	drop := flux.DropOf(l.Old)
	return drop == nil || drop.IsForced || drop.ByVersion != m.ResourceVersion
}

// describe returns, for example, "Namespace/shop holds data (PersistentVolumeClaim/shop/orders)".
func (l dataLoss) describe() string {
	switch l.data {
	case flux.CustomResources:
		return l.ID.String() + " takes all objects of its kind along"
	case flux.OwnData:
		return l.ID.String() + " holds data"
	}
	names := make([]string, len(l.claims))
	for i, claim := range l.claims {
		names[i] = claim.ID.String()
	}
	return l.ID.String() + " holds data (" + firstFew(names, ", ") + ")"
}

// keepData refuses a delete of data, and says what is to be recorded.
func (g *Guard) keepData(l dataLoss) Verdict {
	by, drop := l.sender.Owner, g.dropBy(l.review, l.sender)
	refuse := func(rest string, drops ...flux.Drop) Verdict {
		verdict := deny(CodeStoresData, "%s, so %s may not delete it. %s", l.describe(), by, rest)
		verdict.Drops = drops
		return verdict
	}
	ifMeant := "If the data is to go: " + flux.UnprotectCommand(l.ID)
	if flux.IsDataItself(l.ID) { // This also wakes the manager.
		ifMeant = fmt.Sprintf("If the data is to go: kubectl fluxguard protect %s --undo", l.ID.Target())
	}
	leftBehind := "fluxguard has it left behind, and the manager goes on by itself. To see it: kubectl fluxguard status -A"

	switch {
	case !l.sender.Verifiable() && !l.sender.drivesHelm():
		return refuse(fmt.Sprintf("Put it back, or tell %s not to prune it. %s", by, ifMeant))
	case !g.tracks(l.ID.GroupKind()) && l.sender.triesAgain():
		return refuse(fmt.Sprintf("To have it left behind: kubectl fluxguard protect %s. %s", l.ID.Target(), ifMeant))
	case !g.tracks(l.ID.GroupKind()):
		// The manager does not try again, so the object stays. Only its claims can be labelled to show that.
		var drops []flux.Drop
		for _, claim := range l.claims {
			drop.Object, drop.With = claim.ID, l.ID
			drops = append(drops, drop)
		}
		return refuse(leftBehind, drops...)
	case l.sender.manager == nil && l.sender.Verifiable():
		return refuse(fmt.Sprintf("That manager is not in this cluster, so this delete may come from a hub, and fluxguard has the object left behind. "+
			"If you have sent the delete yourself, and mean it: %s && kubectl delete %s", flux.UnprotectCommand(l.ID), l.ID.Target()), drop)
	case l.isByForce():
		drop.IsForced = true
		return refuse("force would create it anew, and empty. Take back the change to it in Git. "+ifMeant, drop)
	}
	return refuse(leftBehind, drop)
}

// dropBy returns the record of a manager's refused delete.
func (g *Guard) dropBy(req *review, sender *activeClaim) flux.Drop {
	drop := flux.Drop{Object: req.ID, By: sender.Owner, At: req.now()}
	if sender.manager != nil {
		drop.ByVersion = sender.manager.ResourceVersion
	} else {
		drop.Sender = req.User.Username
	}
	return drop
}

// AdoptedBy returns the left-behind data that a release declares, of a manager that is not in this cluster.
// No inventory here shows that adoption, and Helm erases no keys of ours.
func (g *Guard) AdoptedBy(release *Release) []flux.Drop {
	return slices.DeleteFunc(g.dropsOfOtherClusters(), func(drop flux.Drop) bool {
		return !release.declares(drop.Dropped())
	})
}

func (g *Guard) dropsOfOtherClusters() []flux.Drop {
	if g.Drops == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(g.Drops()), func(drop flux.Drop) bool { return drop.ByVersion != "" })
}
