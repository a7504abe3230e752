package hold

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Orphan is an object that Git dropped while it was held. Its manager has
// forgotten it, and will never prune it.
type Orphan struct {
	Object *unstructured.Unstructured
	Owner  objmeta.Ref
	// OwnerIsGone is true when the manager itself is no longer there.
	OwnerIsGone bool
	// NamespacePruner is the manager that is about to prune the object's Namespace, if any.
	NamespacePruner objmeta.Ref
	// ownerVersion is the resourceVersion at which the manager was seen to have dropped the object.
	ownerVersion string
}

func (o Orphan) String() string {
	id := objmeta.IDOf(o.Object)
	switch {
	case o.NamespacePruner != objmeta.Ref{}:
		return fmt.Sprintf("%s dropped %s while it was held, and it will be deleted with %s, which %s is about to prune",
			o.Owner, id, objmeta.NamespaceID(id.Namespace), o.NamespacePruner)
	case o.OwnerIsGone:
		return fmt.Sprintf("%s is gone, or in another cluster, and has left %s behind. To see if anything manages it now: kubectl fluxguard owners %s",
			o.Owner, id, id.Target())
	}
	// It may have moved to another manager meanwhile, so deleting it is no advice to give.
	return fmt.Sprintf("%s dropped %s while it was held, and will not prune it. To see if anything manages it now: kubectl fluxguard owners %s",
		o.Owner, id, id.Target())
}

// report adds to an outcome what has come of the objects that were held before.
func (r *Reconciler) report(ctx context.Context, cause flux.HoldCause, before []*unstructured.Unstructured, outcome *Outcome) error {
	resumed := func(ref objmeta.Ref) {
		if !slices.Contains(outcome.Resumed, ref) {
			outcome.Resumed = append(outcome.Resumed, ref)
		}
	}
	lookups := r.newPlanner(newPlan())
	for _, was := range before {
		obj := outcome.objects[objmeta.IDOf(was)]
		if obj == nil {
			continue
		}
		lifted := HeldFor(was, cause) &^ HeldFor(obj, cause)
		if lifted.Has(flux.Pause) && !flux.IsPaused(obj) {
			resumed(objmeta.IDOf(obj).Ref())
		}
		if lifted.Has(flux.Skip) && obj.GetLabels()[flux.SkipKey] == "" {
			for _, owner := range r.fluxOwners(obj) {
				if m, _, _ := lookups.manager(ctx, owners.Claim{Owner: owner}); m != nil && !m.Paused && owner.Kind == flux.Kustomization {
					resumed(owner)
				}
			}
		}
		if lifted.Has(flux.Skip|flux.Keep) && !isStillKept(obj) {
			orphan, err := lookups.orphan(ctx, obj)
			if err != nil {
				return err
			}
			if orphan != nil {
				outcome.Orphans = append(outcome.Orphans, *orphan)
			}
		}
	}
	return nil
}

// orphan returns nil unless every manager of an object is known to have left it.
func (p *planner) orphan(ctx context.Context, obj *unstructured.Unstructured) (*Orphan, error) {
	id := objmeta.IDOf(obj)
	var orphan *Orphan
	for _, claim := range p.Tools.Claims(obj) {
		if claim.IsCopied {
			continue
		}
		if !claim.Verifiable() {
			return nil, nil
		}
		m, readable, err := p.manager(ctx, claim)
		if err != nil || !readable {
			return nil, err
		}
		hasDroppedIt := m != nil && m.Inventory.Complete() && !m.Inventory.Lists(id)
		if m != nil && !hasDroppedIt {
			return nil, nil
		}
		orphan = &Orphan{Object: obj, Owner: claim.Owner, OwnerIsGone: m == nil}
		if m != nil {
			orphan.ownerVersion = m.ResourceVersion
		}
	}
	if orphan == nil || id.Namespace == "" {
		return orphan, nil
	}
	var err error
	orphan.NamespacePruner, err = p.refusedPrunerOf(ctx, objmeta.NamespaceID(id.Namespace))
	return orphan, err
}

// refusedPrunerOf returns the manager that was refused the prune of a Namespace,
// and will try again. That happens where the Namespace had no hold.
func (p *planner) refusedPrunerOf(ctx context.Context, id objmeta.ID) (objmeta.Ref, error) {
	namespace, err := p.readOnce(ctx, p.plan, id)
	if namespace == nil || namespace.GetLabels()[flux.PruneKey] != "" {
		return objmeta.Ref{}, err
	}
	for _, owner := range p.fluxOwners(namespace) {
		m, _, err := p.manager(ctx, owners.Claim{Owner: owner})
		if err != nil {
			return objmeta.Ref{}, err
		}
		if m != nil && guard.WasRefusedDeletionOf(m, id) {
			return owner, nil
		}
	}
	return objmeta.Ref{}, nil
}

// isStillKept is true of a container whose mark has passed to another protected object, and of data that is left behind.
func isStillKept(obj *unstructured.Unstructured) bool {
	holds, _ := readHolds(obj)
	return holds.ContainsProtected != nil || flux.DropOf(obj) != nil
}

// recordOrphanedData marks the data among some orphans as left behind. The hold has kept Flux from sending a delete, so the webhook has recorded none.
func (r *Reconciler) recordOrphanedData(ctx context.Context, orphans []Orphan) (err error) {
	for _, orphan := range orphans {
		id := objmeta.IDOf(orphan.Object)
		if flux.IsDataItself(id) && guard.CountsAsData(orphan.Object) && !orphan.OwnerIsGone && orphan.NamespacePruner == (objmeta.Ref{}) {
			err = errors.Join(err, r.RecordDrop(kube.WithoutSnapshot(ctx), flux.Drop{Object: id, By: orphan.Owner, ByVersion: orphan.ownerVersion, At: r.Now()}))
			kube.DropAnswers(ctx)
		}
	}
	return err
}
