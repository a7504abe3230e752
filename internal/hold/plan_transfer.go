package hold

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// PlanTransfer has each old owner leave a transferred object behind, and all
// that it lists in a transferred Namespace. The holds last until the old owners
// have dropped the object and the new one has taken it. Then they must go: two
// managers of one kind read the same opt-out.
func (k *Keeper) PlanTransfer(ctx context.Context, obj *unstructured.Unstructured) (*Plan, error) {
	p := k.newPlanner(newPlan(obj))
	to, transferred := owners.TransferOf(obj)
	if !transferred || obj.GetDeletionTimestamp() != nil {
		return p.plan, nil
	}
	id := owners.IDOf(obj)
	heir, _, err := p.withInventory(ctx, to)
	if err != nil {
		return nil, err
	}
	p.plan.awaited = []owners.Ref{to}

	for _, ref := range k.oldOwners(obj, to) {
		old, known, err := p.withInventory(ctx, ref)
		switch {
		case err != nil:
			return nil, err
		case !known:
			p.plan.partial = true
			if slices.Contains(owners.OldOwnersOf(obj), ref) {
				p.plan.inForce = true
				p.plan.hold(obj, keepFor(ref.Kind), 0)
				p.plan.cannotHold(Unheld{Manager: ref, Why: "its inventory cannot be read"})
			}
		case old != nil && hasYetToDrop(old, id):
			p.plan.inForce, p.plan.awaited = true, append(p.plan.awaited, ref)
			p.plan.hold(obj, keepFor(ref.Kind), 0)
			p.pauseUninstall(old, heir)
			if err := p.keepContents(ctx, id, old); err != nil {
				return nil, err
			}
		}
	}

	taken := owners.Claimed(k.Tools.Claims(obj), to)
	if heir != nil {
		taken = heir.Inventory.Lists(id)
	}
	// What an old owner has dropped by now stays held until the end, to be reported then.
	p.plan.partial = p.plan.partial || p.plan.inForce || !taken
	if !p.plan.Unfinished() {
		p.plan.awaited = nil
	}
	return p.plan, nil
}

// hasYetToDrop also counts a manager that has dropped a Namespace, and not yet succeeded with what is in it.
func hasYetToDrop(old *owners.Manager, id owners.ID) bool {
	return old.Inventory.Lists(id) || id.IsNamespace() && !old.Ready && old.Inventory.Fills(id.Name)
}

// Unfinished reports whether a transfer still has a use for the holds that it has set.
func (p *Plan) Unfinished() bool { return p.inForce || p.partial }

// oldOwners returns the managers that a transfer takes an object from, and that read an opt-out.
func (k *Keeper) oldOwners(obj *unstructured.Unstructured, to owners.Ref) []owners.Ref {
	refs := owners.OldOwnersOf(obj)
	for _, claim := range k.Tools.Claims(obj) {
		if !claim.Foreign && claim.APIVersion == "" && !slices.Contains(refs, claim.Owner) {
			refs = append(refs, claim.Owner)
		}
	}
	return slices.DeleteFunc(refs, func(ref owners.Ref) bool { return ref.Names(to) || keepFor(ref.Kind) == 0 })
}

// withInventory returns a manager whose inventory is known, or nil. known is
// false unless that nil means that the manager is gone.
func (p *planner) withInventory(ctx context.Context, ref owners.Ref) (m *owners.Manager, known bool, err error) {
	if claim := (owners.Claim{Owner: ref}); claim.Verifiable() {
		m, readable, err := p.manager(ctx, claim)
		// A HelmRelease of Flux 2.7 or older has a release and no inventory.
		if m == nil || m.Inventory.Complete() || m.Inventory.Damage() == nil && m.Release.Name == "" {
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
func (p *planner) keepContents(ctx context.Context, namespace owners.ID, old *owners.Manager) error {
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
			if id := owners.IDOf(obj); old.Inventory.Lists(id) {
				p.plan.seen[id] = obj
				p.plan.hold(obj, keepFor(old.ID.Kind), 0)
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

// pauseUninstall suspends an old HelmRelease whose uninstall must not go on.
// Helm's uninstall reads no opt-out, and helm-controller skips it for a suspended one.
func (p *planner) pauseUninstall(old, heir *owners.Manager) {
	obj := p.plan.seen[old.ID]
	if obj == nil || old.ID.Kind != owners.HelmRelease {
		return
	}
	// It has deleted all that it may, and would try the rest for ever.
	stuck := old.Deleting && strings.Contains(old.Failure, "uninstall failed")
	// A HelmRelease of another namespace is not the new owner's to pause.
	renamed := heir != nil && heir.SharesRelease(old) && heir.ID.Namespace == old.ID.Namespace
	if stuck || renamed {
		p.plan.hold(obj, Pause, 0)
	}
}

func (k *Keeper) forgetOldOwners(ctx context.Context, obj *unstructured.Unstructured) error {
	finished := obj.GetAnnotations()[v1alpha1.OwnerAnnotation]
	_, err := k.Client.Mutate(ctx, obj, func(obj *unstructured.Unstructured) error {
		if obj.GetAnnotations()[v1alpha1.OwnerAnnotation] == finished {
			kube.SetAnnotation(obj, v1alpha1.TransferredFromAnnotation, "")
		}
		return nil
	})
	return err
}

// Try dry-runs a plan's writes, and returns the first that would fail.
func (k *Keeper) Try(ctx context.Context, reason owners.Reason, plan *Plan) error {
	if len(plan.Forbidden) > 0 {
		return fmt.Errorf("you may not read %s", plan.Forbidden[0])
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelWrites)
	for _, step := range plan.Steps {
		group.Go(func() error {
			_, err := k.Client.DryRun(ctx, step.Object, k.edit(reason, step))
			if err != nil && !apierrors.IsNotFound(err) {
				return fmt.Errorf("%s: %w", owners.IDOf(step.Object), err)
			}
			return nil
		})
	}
	return group.Wait()
}
