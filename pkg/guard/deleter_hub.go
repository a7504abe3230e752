package guard

import (
	"context"
	"slices"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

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
	hasOwnerHere := slices.ContainsFunc(deleter.otherOwners, func(other *activeClaim) bool { return other.manager != nil })
	if hasOwnerHere || len(missing) == 0 {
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

// mayComeFromHub is for the delete of an object whose manager is not in this cluster. That manager is either gone, or
// deploys from a hub under whatever user its kubeconfig has. The request does not tell that user from a person.
func (g *Guard) mayComeFromHub(req *review, claim owners.Claim) bool {
	if g.isFluxController(req.User) {
		return true
	}
	if req.Old.GetLabels()["app.kubernetes.io/part-of"] == "flux" {
		return false // `flux uninstall` deletes the managers before it deletes Flux's CRDs and Namespace.
	}
	switch drop := flux.DropOf(req.Old); {
	case drop == nil || !drop.IsOfData():
		return true
	case drop.ByVersion != "":
		// The manager was here, and is gone. No hub is involved, unless one has applied the object since.
		return claim.LastWrite(req.Old).After(drop.At)
	case claim.Owner.Kind == flux.HelmRelease:
		return true // An uninstall reads no opt-out, and the first delete may have been a person's.
	default:
		// The hub passes over the object from now on, except where force makes it send the same delete again.
		return req.User.Username == drop.Sender || !flux.Spares(claim.Owner.Kind, flux.Prune, flux.Applied{Live: req.Old})
	}
}

// triesAgain reports whether a manager repeats a delete that was refused. Helm is told that the object is gone,
// and Flux Operator makes one attempt when a ResourceSet is deleted.
func (c *activeClaim) triesAgain() bool {
	isLastAttempt := c.manager != nil && c.manager.Deleting && c.Owner.Kind != flux.Kustomization
	return !isLastAttempt && !c.drivesHelm()
}

func (c *activeClaim) drivesHelm() bool { return owners.BuiltinTools().DrivesHelm(c.Owner.Kind) }
