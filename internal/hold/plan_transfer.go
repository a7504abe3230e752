package hold

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

func (*Reconciler) isTransferred(obj *unstructured.Unstructured) bool {
	_, transferred := owners.TransferOf(obj)
	return transferred && obj.GetDeletionTimestamp() == nil
}

// PlanTransfer works out the holds of the transfer that an object has.
func (r *Reconciler) PlanTransfer(ctx context.Context, obj *unstructured.Unstructured) (*Plan, error) {
	return r.planFor(ctx, ForTransfer(objmeta.IDOf(obj)), obj)
}

// planTransfer has each old owner leave a transferred object behind, and all
// that it lists in a transferred Namespace. The holds last until the old owners
// have dropped the object and the new one has taken it. Then they must go: two
// managers of one kind read the same opt-out.
func (p *planner) planTransfer(ctx context.Context, obj *unstructured.Unstructured) error {
	if !p.plan.inForce {
		return nil
	}
	p.plan.inForce = false // It stays so unless an old owner still has the object.
	to, _ := owners.TransferOf(obj)
	id := objmeta.IDOf(obj)
	newOwner, _, err := p.withInventory(ctx, to)
	if err != nil {
		return err
	}
	p.plan.awaited = []objmeta.Ref{to}

	for _, ref := range p.oldOwners(obj, to) {
		old, known, err := p.withInventory(ctx, ref)
		switch {
		case err != nil:
			return err
		case !known:
			p.plan.partial = true
			if slices.Contains(owners.OldOwnersOf(obj), ref) {
				p.plan.inForce = true
				p.plan.hold(obj, flux.OptOutOf(ref.Kind), 0)
				p.plan.cannotHold(Unheld{Manager: ref, Why: "its inventory cannot be read"})
			}
		case old != nil && stillHas(old, id):
			p.plan.inForce, p.plan.awaited = true, append(p.plan.awaited, ref)
			p.plan.hold(obj, flux.OptOutOf(ref.Kind), 0)
			p.pauseUninstall(old, newOwner)
			if err := p.keepContents(ctx, id, old); err != nil {
				return err
			}
		}
	}

	taken := owners.Claimed(p.Tools.Claims(obj), to)
	if newOwner != nil {
		taken = newOwner.Inventory.Lists(id)
	}
	// What an old owner has dropped by now stays held until the end, to be reported then.
	p.plan.partial = p.plan.partial || p.plan.inForce || !taken
	if !p.plan.Unfinished() {
		p.plan.awaited = nil
	}
	return nil
}

// stillHas reports whether an old owner lists an object. For a Namespace, it also counts one that is not Ready and lists something in it.
func stillHas(old *flux.Manager, id objmeta.ID) bool {
	hasContentsLeft := id.IsNamespace() && !old.Ready && old.Inventory.Fills(id.Name)
	return old.Inventory.Lists(id) || hasContentsLeft
}

// Unfinished reports whether a transfer still has a use for the holds that it has set.
func (p *Plan) Unfinished() bool { return p.inForce || p.partial }

// oldOwners returns the managers that a transfer takes an object from, and that read an opt-out.
func (r *Reconciler) oldOwners(obj *unstructured.Unstructured, to objmeta.Ref) []objmeta.Ref {
	refs := owners.OldOwnersOf(obj)
	for _, claim := range r.Tools.Claims(obj) {
		if !claim.IsCopied && claim.APIVersion == "" && !slices.Contains(refs, claim.Owner) {
			refs = append(refs, claim.Owner)
		}
	}
	return slices.DeleteFunc(refs, func(ref objmeta.Ref) bool { return ref.Names(to) || flux.OptOutOf(ref.Kind) == 0 })
}

// withInventory returns a manager whose inventory is known. If m is nil, known
// is true for a manager that is gone, and false for one that could not be read.
func (p *planner) withInventory(ctx context.Context, ref objmeta.Ref) (m *flux.Manager, known bool, err error) {
	if claim := (owners.Claim{Owner: ref}); claim.Verifiable() {
		m, readable, err := p.manager(ctx, claim)
		if m == nil || m.Inventory.Complete() {
			return m, readable, err
		}
		// A HelmRelease of Flux 2.7 or older has a release and no inventory, so it is looked up below.
		if hasAppliedNothing := m.Inventory.Damage() == nil && m.Release.Name == ""; hasAppliedNothing {
			return m, readable, err
		}
	}
	if p.Surveyed == nil {
		return nil, false, nil
	}
	m, known = p.Surveyed(ctx, ref)
	if m != nil && !m.Inventory.Complete() {
		return nil, false, nil
	}
	return m, known, nil
}

// keepContents holds what an old owner lists in a Namespace. Flux reads the
// opt-out of each object, and one refused prune would leave it unready.
func (p *planner) keepContents(ctx context.Context, namespace objmeta.ID, old *flux.Manager) error {
	if !namespace.IsNamespace() {
		return nil
	}
	listed := map[schema.GroupKind]bool{}
	for id := range old.Inventory.All() {
		if id.Namespace != namespace.Name || listed[id.GroupKind()] || !p.reaches(id.GroupKind()) {
			continue
		}
		listed[id.GroupKind()] = true
		err := p.Client.Each(ctx, kube.Query{Kind: id.GroupKind(), Namespace: id.Namespace}, func(obj *unstructured.Unstructured) {
			if id := objmeta.IDOf(obj); old.Inventory.Lists(id) {
				p.plan.seen[id] = obj
				p.plan.hold(obj, flux.OptOutOf(old.ID.Kind), 0)
			}
		})
		if apierrors.IsForbidden(err) {
			p.plan.Forbidden = append(p.plan.Forbidden, id)
		} else if err != nil {
			return fmt.Errorf("listing %s: %w", id.GroupKind(), err)
		}
	}
	return nil
}

// pauseUninstall suspends an old HelmRelease whose release the new owner continues under another name.
// Helm's uninstall reads no opt-out, and helm-controller skips it for a suspended one.
func (p *planner) pauseUninstall(old, newOwner *flux.Manager) {
	obj := p.plan.seen[old.ID]
	if obj == nil || old.ID.Kind != flux.HelmRelease {
		return
	}
	// A HelmRelease of another namespace is not the new owner's to pause.
	renamed := newOwner != nil && newOwner.SharesRelease(old) && newOwner.ID.Namespace == old.ID.Namespace
	if renamed {
		p.plan.hold(obj, flux.Pause, 0)
	}
}

// forgetOldOwners removes the list of old owners from an object whose transfer has finished.
func (r *Reconciler) forgetOldOwners(ctx context.Context, obj *unstructured.Unstructured, plan *Plan) error {
	if plan.Unfinished() {
		return nil
	}
	finished := obj.GetAnnotations()[v1alpha1.OwnerAnnotation]
	_, err := r.Client.Mutate(ctx, obj, func(obj *unstructured.Unstructured) error {
		if obj.GetAnnotations()[v1alpha1.OwnerAnnotation] == finished {
			objmeta.SetAnnotation(obj, v1alpha1.TransferredFromAnnotation, "")
		}
		return nil
	})
	return err
}

// DryRun dry-runs a plan's writes, and returns the first that would fail.
func (r *Reconciler) DryRun(ctx context.Context, cause flux.HoldCause, plan *Plan) error {
	if len(plan.Forbidden) > 0 {
		return fmt.Errorf("you may not read %s", plan.Forbidden[0])
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelWrites)
	for _, step := range plan.Steps {
		group.Go(func() error {
			_, err := r.Client.DryRun(ctx, step.Object, r.edit(cause, step))
			if err != nil && !apierrors.IsNotFound(err) {
				return fmt.Errorf("%s: %w", objmeta.IDOf(step.Object), err)
			}
			return nil
		})
	}
	return group.Wait()
}
