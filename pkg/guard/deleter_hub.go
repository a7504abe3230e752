package guard

import (
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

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
