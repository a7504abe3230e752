package install

import (
	"context"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// The minor versions of Flux 2.
const (
	oldestFlux = 7
	wholeFlux  = 9
)

// CheckFlux says what does not work with the cluster's Flux. It is never a failure: the rules hold whatever applies.
func (c *Cluster) CheckFlux(ctx context.Context) Result {
	minor, isKnown := c.fluxMinor(ctx)
	if !isKnown {
		return Result{
			Status: Warning, Detail: "the version of Flux cannot be seen",
			Remedy: fmt.Sprintf("make sure that Flux is 2.%d or later; fluxguard does all it can from 2.%d", oldestFlux, wholeFlux),
		}
	}
	return judgeFlux(minor)
}

// fluxMinor goes by kustomize-controller, whose 1.N belongs to Flux 2.N, and failing that by the label that `flux install` puts on CRDs.
func (c *Cluster) fluxMinor(ctx context.Context) (minor uint, isKnown bool) {
	var versions []string
	var deployments appsv1.DeploymentList
	_ = c.client.List(ctx, &deployments, client.MatchingFields{"metadata.name": "kustomize-controller"}) // The CRD may still tell.
	for _, deployment := range deployments.Items {
		image, _, _ := strings.Cut(deployment.Spec.Template.Spec.Containers[0].Image, "@")
		versions = append(versions, image[strings.LastIndex(image, ":")+1:])
	}
	kind := objmeta.CRDKind()
	if crd, _ := c.Client.Get(ctx, objmeta.ID{Group: kind.Group, Kind: kind.Kind, Name: "kustomizations.kustomize.toolkit.fluxcd.io"}); crd != nil {
		versions = append(versions, crd.GetLabels()["app.kubernetes.io/version"])
	}
	for _, text := range versions {
		if parsed, err := version.ParseGeneric(text); err == nil {
			return parsed.Minor() * min(1, parsed.Major()), true
		}
	}
	return 0, false
}

func judgeFlux(minor uint) Result {
	if minor >= wholeFlux {
		return ok("Flux is 2.%d", minor)
	}
	lacks := []string{"a refused prune is never tried again, so the object stays", "an object that a lock holds may look orphaned"}
	if minor <= 7 {
		lacks = append(lacks, "a HelmRelease has no inventory, so its Namespace has no owner")
	}
	if minor < oldestFlux {
		lacks = append(lacks, fmt.Sprintf("it is older than 2.%d, the oldest that is supported", oldestFlux))
	}
	return Result{Status: Warning, Detail: fmt.Sprintf("Flux is 2.%d: %s", minor, strings.Join(lacks, "; ")), Remedy: fmt.Sprintf("upgrade Flux to 2.%d", wholeFlux)}
}
