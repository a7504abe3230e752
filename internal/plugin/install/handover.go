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
)

// adopter returns the zero keeper unless a Helm release or a running Kustomization has the installation.
func (c *Cluster) adopter(ctx context.Context) (keeper, error) {
	k, isRunning, err := c.keeper(ctx)
	if !isRunning && k.release == "" {
		return keeper{}, err
	}
	return k, err
}

// HandOver ends this plugin's share in an installation that Flux or Helm has adopted. Until then,
// an object or a field that the plugin has applied stays, even if the new manager does not want it.
func (c *Cluster) HandOver(ctx context.Context, isDryRun bool, progress func(Change)) error {
	adopter, err := c.adopter(ctx)
	if err != nil {
		return err
	}
	if adopter == (keeper{}) {
		return errors.New("no Helm release and no running Kustomization has adopted the webhook's Deployment")
	}
	applied, err := c.appliedObjects(ctx, adopter)
	if err != nil {
		return err
	}
	writer := c.client
	if isDryRun {
		writer = client.NewDryRunClient(writer)
	}
	for _, object := range applied {
		change := Change{Object: Describe(object)}
		switch kind := object.GetKind(); {
		case keeperOf(object) == adopter:
			change.Action, err = giveUp(ctx, writer, object)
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

// appliedObjects returns what the plugin has applied, unless the adopter has yet to reach an object that the webhook needs.
func (c *Cluster) appliedObjects(ctx context.Context, adopter keeper) ([]*unstructured.Unstructured, error) {
	known, err := everyObject()
	if err != nil {
		return nil, err
	}
	present, err := c.present(ctx, append(known, stub("v1", "Secret", manifests.TLSSecret)))
	if err != nil {
		return nil, err
	}
	needed, err := manifests.Build(manifests.Options{})
	if err != nil {
		return nil, err
	}
	for _, object := range present {
		if contains(needed, object) && object.GetKind() != "Namespace" && keeperOf(object) != adopter {
			return nil, fmt.Errorf("%s is not adopted yet: wait until the release or the Kustomization is ready", Describe(object))
		}
	}
	return slices.DeleteFunc(present, func(object *unstructured.Unstructured) bool { return !isAppliedByPlugin(object) }), nil
}

// giveUp ends the plugin's ownership of an object's fields.
func giveUp(ctx context.Context, writer client.Client, object *unstructured.Unstructured) (action string, err error) {
	// Helm 3 owns only the fields that it has changed, so there an apply of nothing would empty the object.
	action = "handed over with all its fields"
	if isAppliedBy(object, "helm", "helm-controller", "kustomize-controller") {
		nothing := stub(object.GetAPIVersion(), object.GetKind(), object.GetName())
		nothing.SetNamespace(object.GetNamespace())
		if err := writer.Apply(ctx, client.ApplyConfigurationFromUnstructured(nothing), client.FieldOwner(fieldManager)); err != nil {
			return "", err
		}
		action, object = "handed over", nothing // It now has the result.
	}
	// The plugin may also own the CA bundle, through an update.
	owners := object.GetManagedFields()
	if others := slices.DeleteFunc(slices.Clone(owners), func(f metav1.ManagedFieldsEntry) bool { return f.Manager == fieldManager }); len(others) < len(owners) {
		object.SetManagedFields(others)
		err = writer.Update(ctx, object)
	}
	return action, err
}

// checkHandOver has a result only while the plugin and another manager share the installation.
func (c *Cluster) checkHandOver(ctx context.Context) []Result {
	deployment, err := c.deployment(ctx, manifests.Name)
	if err != nil || !isAppliedByPlugin(deployment) { // The check of the replicas reports that error.
		return nil
	}
	if adopter, _ := c.adopter(ctx); adopter == (keeper{}) {
		return nil
	}
	return []Result{{
		Check: "manager", Status: Warning, Remedy: "kubectl fluxguard install --hand-over",
		Detail: "Flux or Helm has adopted the installation, and cannot remove what the plugin has applied",
	}}
}
