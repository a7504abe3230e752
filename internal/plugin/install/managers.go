package install

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// keeper is whoever keeps an object installed, other than this plugin. The zero value is nobody.
type keeper struct {
	// manager is a Kustomization or a HelmRelease.
	manager objmeta.ID
	// release and releaseNamespace name a Helm release.
	release, releaseNamespace string
}

func keeperOf(object metav1.Object) keeper {
	k := keeper{release: object.GetAnnotations()[flux.ReleaseNameAnnotation], releaseNamespace: object.GetAnnotations()[flux.ReleaseNamespaceAnnotation]}
	for _, kind := range []string{flux.Kustomization, flux.HelmRelease} {
		if name := object.GetLabels()[flux.NameLabel(kind)]; name != "" {
			k.manager, _ = flux.ManagerID(objmeta.Ref{Kind: kind, Namespace: object.GetLabels()[flux.NamespaceLabel(kind)], Name: name})
		}
	}
	return k
}

// keeper goes by the webhook's Deployment. isRunning is true of a manager that exists and is not suspended.
func (c *Cluster) keeper(ctx context.Context) (k keeper, isRunning bool, err error) {
	deployment, err := c.deployment(ctx, manifests.Name)
	if k = keeperOf(deployment); err != nil || k.manager.Name == "" {
		return k, false, client.IgnoreNotFound(err)
	}
	manager, err := c.Client.Get(ctx, k.manager)
	return k, manager != nil && !flux.IsPaused(manager), err
}

// wouldUndo refuses a change that a running manager would put back.
func (k keeper) wouldUndo(remedy string) error {
	kind := map[string]string{flux.Kustomization: "kustomization", flux.HelmRelease: "helmrelease"}[k.manager.Kind]
	return fmt.Errorf("fluxguard is installed by %s, which would undo this: %s, or first run `flux suspend %s -n %s %s`",
		k.manager, remedy, kind, k.manager.Namespace, k.manager.Name)
}

// MayInstall refuses an installation that Flux or Helm keeps. A suspended Kustomization puts everything right when it
// resumes. Helm does not, since it compares an upgrade with its own record.
func (c *Cluster) MayInstall(ctx context.Context) error {
	switch k, isRunning, err := c.keeper(ctx); {
	case err != nil:
		return err
	case k.manager.Kind == flux.HelmRelease:
		return fmt.Errorf("fluxguard is installed by %s: change its values in Git", k.manager)
	case isRunning:
		return k.wouldUndo("change it in Git")
	case k.release != "":
		return fmt.Errorf("fluxguard is installed by Helm: change it with `helm upgrade -n %s %s`", k.releaseNamespace, k.release)
	}
	return nil
}

func isAppliedByPlugin(object metav1.Object) bool { return isAppliedBy(object, fieldManager) }

// isAppliedBy reports whether one of some field managers has applied an object on the server side.
func isAppliedBy(object metav1.Object, managers ...string) bool {
	return slices.ContainsFunc(object.GetManagedFields(), func(f metav1.ManagedFieldsEntry) bool {
		return slices.Contains(managers, f.Manager) && f.Operation == metav1.ManagedFieldsOperationApply
	})
}
