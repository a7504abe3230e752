// Package gate makes, lists and moves gates: copies of a source that move only by approval.
package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/survey"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Add creates a closed gate that follows a source.
func Add(ctx context.Context, c *verb.Cluster, name string, source *unstructured.Unstructured) (*verb.Result, error) {
	if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 {
		return nil, fmt.Errorf("%q is no name for a source: %s", name, problems[0])
	}
	gate, err := flux.CopyOf(source, name)
	if err != nil {
		return nil, fmt.Errorf("it cannot have a gate: %w", err)
	}
	if err := flux.Close(gate); err != nil {
		return nil, err
	}
	objmeta.SetLabel(gate, v1alpha1.GatedLabel, "true")
	objmeta.SetAnnotation(gate, v1alpha1.FollowsAnnotation, source.GetName())
	result, id := &verb.Result{Object: gate, Action: "created"}, objmeta.IDOf(gate)
	if c.DryRun != verb.DryRunClient {
		options := metav1.CreateOptions{FieldManager: v1alpha1.FieldManager, DryRun: dryRunOf(c)}
		resource, err := c.Client.Resource(id.GroupKind(), id.Namespace)
		if err == nil {
			result.Object, err = resource.Create(ctx, gate, options)
		}
		if err != nil {
			return nil, err
		}
	}
	result.Detailf("it deploys nothing until someone runs: %s", guard.ReadGate(gate).ApproveCommand())
	result.Detailf("to put a Kustomization or a HelmRelease behind it, name it as the source: {kind: %s, name: %s, namespace: %s}", id.Kind, id.Name, id.Namespace)
	return result, nil
}

func dryRunOf(c *verb.Cluster) []string {
	if c.Writes() {
		return nil
	}
	return []string{metav1.DryRunAll}
}

// Remove deletes the gate of a name in the user's namespace. Unless forced, it refuses while a manager is behind the gate.
func Remove(ctx context.Context, c *verb.Cluster, name string, force bool) (*verb.Result, error) {
	listManagers := parallel.Start(func() (*survey.Survey, error) { return c.Managers(ctx) })
	source, err := find(ctx, c, name)
	if err != nil {
		return nil, err
	}
	managers, err := listManagers()
	if err != nil {
		return nil, err
	}
	id, result := objmeta.IDOf(source), &verb.Result{Object: source, Action: "deleted"}
	if waiting := refsOf(dependingOn(id, managers.All())); len(waiting) > 0 && !force {
		return nil, fmt.Errorf("without %s, these would stop deploying: %s. Give them another source first, or pass --force", id, text.FirstFew(waiting))
	}
	for _, claim := range c.Tools.Claims(source) {
		if claim.Verifiable() && !claim.IsCopied {
			result.Warnf("%s creates the gate again, closed, unless Git drops it", claim.Owner)
		}
	}
	if c.DryRun == verb.DryRunClient {
		return result, nil
	}
	resource, err := c.Client.Resource(id.GroupKind(), id.Namespace)
	if err == nil {
		err = resource.Delete(ctx, id.Name, metav1.DeleteOptions{DryRun: dryRunOf(c)})
	}
	if err != nil {
		return nil, err
	}
	return result, nil
}

// find takes NAME, or KIND/NAME where two gates have one name.
func find(ctx context.Context, c *verb.Cluster, name string) (*unstructured.Unstructured, error) {
	var found []*unstructured.Unstructured
	for _, kind := range flux.HoldableKinds() {
		bare := strings.TrimPrefix(name, strings.ToLower(kind.Kind)+"/")
		if strings.Contains(bare, "/") {
			continue
		}
		source, err := c.Client.Get(ctx, objmeta.ID{Group: kind.Group, Kind: kind.Kind, Namespace: c.Namespace, Name: bare})
		if err != nil {
			return nil, err
		}
		if guard.ReadGate(source) != nil {
			found = append(found, source)
		}
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("the namespace %s has no gate %q. To see the gates: kubectl fluxguard gate list -A", c.Namespace, name)
	case 1:
		return found[0], nil
	}
	return nil, fmt.Errorf("two gates have the name %q: write gitrepository/%[1]s or ocirepository/%[1]s", name)
}

// behind returns the managers that read a gate.
func behind(gate objmeta.ID, managers []*flux.Manager) []*flux.Manager {
	return slices.DeleteFunc(slices.Clone(managers), func(m *flux.Manager) bool { return m.Source != gate.Ref() })
}

// dependingOn adds to those the managers of a pin, which go back to the gate when the pin ends.
func dependingOn(gate objmeta.ID, managers []*flux.Manager) []*flux.Manager {
	found := behind(gate, managers)
	for _, root := range managers {
		if pin := flux.PinOf(root.ID, root.Source); pin.Copy == root.Source && pin.Original == gate.Ref() {
			found = append(found, behind(flux.SourceID(pin.Copy), managers)...)
		}
	}
	return found
}

func refsOf(managers []*flux.Manager) []objmeta.Ref {
	refs := make([]objmeta.Ref, len(managers))
	for i, m := range managers {
		refs[i] = m.Ref()
	}
	return refs
}
