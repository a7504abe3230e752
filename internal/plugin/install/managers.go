package install

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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

func (k keeper) exists() bool { return k != keeper{} }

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

func isAppliedByPlugin(object metav1.Object) bool {
	return slices.ContainsFunc(object.GetManagedFields(), func(f metav1.ManagedFieldsEntry) bool {
		return f.Manager == fieldManager && f.Operation == metav1.ManagedFieldsOperationApply
	})
}

// HandOver ends this plugin's share in an installation that Flux or Helm has adopted. Until then,
// an object or a field that the plugin has applied stays, even if the new manager does not want it.
func (c *Cluster) HandOver(ctx context.Context, isDryRun bool, progress func(Change)) error {
	if k, _, err := c.keeper(ctx); err != nil {
		return err
	} else if !k.exists() {
		return errors.New("neither Flux nor Helm has adopted the webhook's Deployment yet")
	}
	known, err := everyObject()
	if err != nil {
		return err
	}
	present, err := c.present(ctx, append(known, stub("v1", "Secret", manifests.TLSSecret)))
	if err != nil {
		return err
	}
	present = slices.DeleteFunc(present, func(object *unstructured.Unstructured) bool { return !isAppliedByPlugin(object) })
	base, err := manifests.Build(manifests.Options{})
	if err != nil {
		return err
	}
	for _, object := range present {
		if contains(base, object) && object.GetKind() != "Namespace" && !keeperOf(object).exists() {
			return fmt.Errorf("%s is not adopted yet: wait until the release or the Kustomization is ready", Describe(object))
		}
	}
	writer := c.client
	if isDryRun {
		writer = client.NewDryRunClient(writer)
	}
	for _, object := range present {
		change := Change{Describe(object), "handed over"}
		switch kind := object.GetKind(); {
		case keeperOf(object).exists():
			nothing := stub(object.GetAPIVersion(), kind, object.GetName())
			nothing.SetNamespace(object.GetNamespace())
			err = writer.Apply(ctx, client.ApplyConfigurationFromUnstructured(nothing), client.FieldOwner(fieldManager))
		case kind == "Namespace" || kind == "Secret": // The Pods need both, whoever has made them.
			continue
		default:
			change.Action, err = "deleted", writer.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground))
		}
		if err != nil {
			return fmt.Errorf("handing over %s: %w", Describe(object), err)
		}
		progress(change)
	}
	return nil
}

// checkHandOver has a result only while the plugin and another manager share the installation.
func (c *Cluster) checkHandOver(ctx context.Context) []Result {
	deployment, err := c.deployment(ctx, manifests.Name)
	if err != nil || !keeperOf(deployment).exists() || !isAppliedByPlugin(deployment) {
		return nil
	}
	return []Result{{
		Check: "manager", Status: Warning, Remedy: "kubectl fluxguard install --hand-over",
		Detail: "Flux or Helm has adopted the installation, and cannot remove what the plugin has applied",
	}}
}
