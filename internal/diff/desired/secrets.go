package desired

import (
	"context"
	"fmt"
	"slices"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// LearnSecrets adds to a manager's secrets what it takes from the cluster's
// Secrets, and what the Kustomizations above it do.
func (l *Loader) LearnSecrets(ctx context.Context, m *Manager) error {
	switch m.ID.Kind {
	case flux.Helm:
		return nil
	case flux.HelmRelease:
		secrets, err := render.SecretValues(ctx, m.Resource, l.cluster.Lookup)
		if err != nil {
			return err
		}
		m.Secrets.Merge(secrets)
	default:
		// A previewed change may bring a source that is missing; if not, the build reports it.
		variables, err := render.LoadVariables(ctx, m.Resource, l.cluster.LookupOrEmpty)
		if err != nil {
			return err
		}
		m.Secrets.Merge(variables.Secrets)
	}
	return l.inheritSecrets(ctx, m)
}

// learnFormerSecrets adds to a manager's secrets the values of an installed release
// that came from a Secret which has since been rotated or deleted.
func (l *Loader) learnFormerSecrets(ctx context.Context, m *Manager, installed map[string]any) {
	if m.Resource == nil {
		return
	}
	spec, _ := render.Spec[render.HelmReleaseSpec](m.Resource) // LearnSecrets has reported any error.
	var lostSecret bool
	spec.ValuesFrom = slices.DeleteFunc(spec.ValuesFrom, func(ref fluxmeta.ValuesReference) bool {
		source, _ := l.cluster.LookupOrEmpty(ctx, ref.Kind, m.ID.Namespace, ref.Name)
		var found bool
		if source != nil {
			_, found, _ = unstructured.NestedString(source.Object, "data", ref.GetValuesKey())
		}
		if !found && ref.Kind == "Secret" {
			lostSecret = true
		}
		return !found
	})
	// Values that cannot be merged now say nothing of those it had.
	current, err := spec.MergedValues(ctx, m.ID.Namespace, l.cluster.Lookup)
	if err == nil {
		m.Secrets.AddFormer(current, installed)
	}
	if lostSecret {
		m.Secrets.AddLost(current, installed)
	}
}

// inheritSecrets adds the secret variables of the Kustomizations above a
// manager, which may have put them into its spec. Ancestors that the user may
// not read are passed over: what they substituted is in an object that the user
// can read anyway.
func (l *Loader) inheritSecrets(ctx context.Context, m *Manager) error {
	manager := m.Resource
	for seen := map[objmeta.ID]bool{objmeta.IDOf(manager): true}; ; {
		labels := manager.GetLabels()
		id, _ := flux.ManagerID(objmeta.Ref{Kind: flux.Kustomization, Namespace: labels[flux.NamespaceLabel(flux.Kustomization)], Name: labels[flux.NameLabel(flux.Kustomization)]})
		if id.Name == "" || id.Namespace == "" || seen[id] {
			return nil
		}
		seen[id] = true
		var variables render.Variables
		var err error
		manager, err = l.cluster.Get(ctx, id)
		if err == nil {
			variables, err = render.LoadVariables(ctx, manager, l.cluster.LookupOrEmpty)
		}
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", id, err)
		}
		m.Secrets.Merge(variables.Secrets)
	}
}
