package hold

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// isPinned is true for a locked Kustomization that reads the copy of its pin.
func (r *Reconciler) isPinned(obj *unstructured.Unstructured) bool {
	return r.isLocked(obj) && guard.ReadLock(obj, r.Tools).Pin != "" && flux.ReadManager(obj).IsPinnedWith(objmeta.IDOf(obj))
}

// planPin holds each manager below a pinned Kustomization that reads the same source. The parent passes over a manager that reads
// the copy, or it would point that manager back at the original. A manager that still reads the original is paused.
func (p *planner) planPin(ctx context.Context, obj *unstructured.Unstructured) error {
	root := flux.ReadManager(obj)
	pin, stopper := flux.PinOf(root.ID, root.Source), p.stopForPin(obj)
	managers, err := stopper.listManagers(ctx, root.ID.Namespace)
	if err != nil {
		return err
	}
	if p.plan.inForce {
		p.plan.awaited = []objmeta.Ref{root.Ref()} // Its next apply may bring another manager.
	}
	for _, listed := range flux.Below([]*flux.Manager{root}, managers) {
		if !pin.Covers(listed) {
			continue
		}
		switch m, _, err := p.manager(ctx, owners.Claim{Owner: listed.Ref()}); {
		case err != nil:
			return err
		case m == nil:
		case m.Source == pin.Copy:
			if err := stopper.holdAgainstOwners(ctx, p.plan.seen[m.ID], 0); err != nil {
				return err
			}
		case m.Source == pin.Original:
			if err := stopper.pauseAlone(ctx, m); err != nil {
				return err
			}
		}
	}
	return nil
}

// stopForPin has the holds of a pin go as far as the author of its lock may.
func (p *planner) stopForPin(root *unstructured.Unstructured) *stopper {
	t := terms{}
	if p.plan.inForce {
		t = p.termsOf(guard.ReadLock(root, p.Tools))
	}
	t.cause = ForPin(objmeta.IDOf(root))
	return p.stopOn(t)
}

// pauseAlone pauses a manager, and lets its parent go on applying it.
func (p *stopper) pauseAlone(ctx context.Context, m *flux.Manager) error {
	obj := p.plan.seen[m.ID]
	allowed, err := HeldFor(obj, p.cause) != 0, error(nil)
	if !allowed {
		allowed, err = p.isAllowedToPause(ctx, m.ID)
	}
	if allowed {
		p.plan.hold(obj, flux.Pause, 0)
	} else if err == nil {
		p.forbidden(m.Ref(), "the lock's author may not patch it")
	}
	return err
}
