package preview

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// addUpstream queues, ahead of a step, the Kustomizations that apply its manager, its variables or its values.
// Git may have newer ones than the cluster: in the working copy, or because a lock or a pause has kept them out.
func (p *previewer) addUpstream(ctx context.Context, s *step) {
	isBehind := s.Paused || p.Unlocking != (objmeta.ID{})
	if s.Resource == nil || p.pin() != nil || !isBehind && p.Path == "" {
		return
	}
	inputs := render.References(s.Resource)
	if s.Paused || p.Path != "" || s.ID == p.Unlocking {
		inputs = append(inputs, s.ID)
	}
	for _, input := range inputs {
		appliers, err := p.appliersOf(ctx, input)
		if err != nil {
			s.unseen = append(s.unseen, fmt.Sprintf("it cannot be told whether Git has changed %s: %v", input, err))
		}
		for _, applier := range appliers {
			if applier.ID != s.ID && (isBehind || p.loader.UsesPath(applier)) {
				p.addBefore(ctx, s, applier, input)
			}
		}
	}
}

// appliersOf returns the Kustomizations that apply an object. Any that builds the working copy may bring a new one.
func (p *previewer) appliersOf(ctx context.Context, id objmeta.ID) ([]*desired.Manager, error) {
	if _, err := p.cluster.Get(ctx, id); !apierrors.IsNotFound(err) || p.Path == "" {
		return p.kustomizationsOf(ctx, id)
	}
	all, err := p.managersIn(ctx, flux.Kustomization, metav1.NamespaceAll)
	return slices.DeleteFunc(all, func(m *desired.Manager) bool { return !p.loader.UsesPath(m) }), err
}

func (p *previewer) kustomizationsOf(ctx context.Context, id objmeta.ID) ([]*desired.Manager, error) {
	managers, err := desired.OwnersOf(ctx, p.cluster, id)
	return slices.DeleteFunc(managers, func(m *desired.Manager) bool { return m.ID.Kind != flux.Kustomization }), err
}

func (p *previewer) managersIn(ctx context.Context, kind, namespace string) ([]*desired.Manager, error) {
	managerKind, _ := flux.FindManagerKind(kind)
	resources, err := p.cluster.List(ctx, managerKind.GroupKind, namespace)
	managers := make([]*desired.Manager, len(resources))
	for i, resource := range resources {
		managers[i] = desired.ManagerOf(resource)
	}
	return managers, err
}

// addBefore has one object of a Kustomization previewed before the step that depends on it.
func (p *previewer) addBefore(ctx context.Context, dependent *step, applier *desired.Manager, id objmeta.ID) {
	if queued := p.find(applier.ID); queued != nil {
		if covers := queued.Filter; !queued.Covers(id) {
			queued.Filter, queued.isDone = func(other objmeta.ID) bool { return other == id || covers(other) }, false
		}
		return
	}
	applier.Filter = func(other objmeta.ID) bool { return other == id }
	added := &step{Manager: applier, upstreamOf: dependent}
	p.steps = slices.Insert(p.steps, slices.Index(p.steps, dependent), added)
	p.addUpstream(ctx, added)
}

// addNamespaceOwner selects the Kustomization that has the Namespace around an unlocked object, which it may now prune.
func (p *previewer) addNamespaceOwner(ctx context.Context, selected *desired.Selected) {
	if namespace := p.Unlocking.Namespace; namespace != "" && p.pin() == nil {
		found, _ := p.kustomizationsOf(ctx, objmeta.NamespaceID(namespace)) // A tenant may not read its Namespace.
		for _, owner := range found {
			selected.Add(owner)
		}
	}
}
