package preview

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// follow queues the managers that will reconcile differently after a parent's apply.
func (p *previewer) follow(ctx context.Context, parent *step, pairs []*desired.Pair, changed sets.Set[objmeta.ID]) {
	var newInputs []objmeta.ID
	for _, pair := range pairs {
		isReadable := pair.Wanted != nil && !pair.Encrypted
		isInput := pair.ID.Group == "" && (pair.ID.Kind == "ConfigMap" || pair.ID.Kind == "Secret")
		if !changed.Has(pair.ID) || !isReadable || !isInput {
			continue
		}
		if isNews := p.loader.Assume(pair.Wanted); isNews {
			newInputs = append(newInputs, pair.ID)
		}
	}
	p.followChildren(ctx, parent, pairs, changed)
	for _, input := range newInputs {
		p.followUsers(ctx, parent, input)
	}
}

// followChildren queues the managers among a parent's objects. Of a parent that is previewed in part, it only updates those that are queued.
func (p *previewer) followChildren(ctx context.Context, parent *step, pairs []*desired.Pair, changed sets.Set[objmeta.ID]) {
	var children []*desired.Manager
	for _, pair := range pairs {
		if child := p.reachedManager(ctx, pair, changed.Has(pair.ID)); child != nil && child.ID != parent.ID {
			children = append(children, child)
		}
	}
	slices.SortFunc(children, func(a, b *desired.Manager) int { return cmp.Compare(a.ID.String(), b.ID.String()) })

	for _, child := range children {
		switch queued := p.find(child.ID); {
		case queued == nil && parent.Filter == nil:
			p.steps = append(p.steps, &step{Manager: child})
		case queued != nil && changed.Has(child.ID) && !reflect.DeepEqual(queued.Resource.Object["spec"], child.Resource.Object["spec"]):
			child.Filter = queued.Filter
			queued.Manager, queued.isDone = child, false
			p.addUpstream(ctx, queued)
		}
	}
}

// followUsers queues the managers that take variables or values from an object that changes.
func (p *previewer) followUsers(ctx context.Context, parent *step, input objmeta.ID) {
	uses := func(m *desired.Manager) bool {
		return m.ID != parent.ID && m.Resource != nil && slices.Contains(render.References(m.Resource), input)
	}
	for _, queued := range p.steps {
		queued.isDone = queued.isDone && !uses(queued.Manager)
	}
	if parent.Filter != nil {
		return
	}
	for _, kind := range []string{flux.Kustomization, flux.HelmRelease} {
		managers, err := p.managersIn(ctx, kind, input.Namespace)
		if err != nil {
			parent.unseen = append(parent.unseen, fmt.Sprintf("it cannot be told what else uses %s: %v", input, err))
		}
		for _, m := range managers {
			if uses(m) && p.find(m.ID) == nil {
				p.steps = append(p.steps, &step{Manager: m})
			}
		}
	}
}

// reachedManager returns the manager that an object is, with its new spec. It returns nil
// unless that spec changes, its variables or values do, or its source is the working copy.
func (p *previewer) reachedManager(ctx context.Context, pair *desired.Pair, specChanges bool) *desired.Manager {
	if pair.Wanted == nil || pair.Err != nil || !hasSource(pair.ID) {
		return nil
	}
	resource := pair.Wanted.DeepCopy()
	if pair.Live != nil {
		resource.Object["status"] = pair.Live.Object["status"]
	}
	child := desired.ManagerOf(resource)
	_, setsSuspend, _ := unstructured.NestedBool(resource.Object, "spec", "suspend")
	if pair.Live != nil && !setsSuspend {
		child.Paused = flux.IsPaused(pair.Live)
	}
	child.Secrets.Merge(pair.Manager.Secrets)
	child.MayHaveNewInputs = specChanges || p.loader.HasAssumedInputs(child)
	if !child.MayHaveNewInputs && !p.loader.UsesPath(child) {
		return nil
	}
	if specChanges && pair.Live != nil {
		// Its objects have values from the Secrets that it names today, which the new spec may not name.
		today := desired.ManagerOf(pair.Live)
		child.Err = p.loader.LearnSecrets(ctx, today)
		child.Secrets.Merge(today.Secrets)
	}
	return child
}
