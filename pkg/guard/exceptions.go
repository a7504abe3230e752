package guard

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// This file has the writes that pass a freeze: those that an exemption covers, the rollbacks of someone who could have made one,
// and the end of an upgrade that was running.

func (g *Guard) exemptions() []Exemption {
	if g.Exemptions == nil {
		return nil
	}
	return g.Exemptions()
}

// passesFreeze reports whether a write to a workload is an exception.
func (g *Guard) passesFreeze(ctx context.Context, req *review) (bool, error) {
	// A deletion would take the exemption with it, and Flux's force could then not create the workload again.
	if req.isUpdate() && ReadExemption(req.Old, g.Tools).Active(req.now()) {
		return true, nil
	}
	if parent := controllingWorkload(req); req.isCreate() && slices.ContainsFunc(g.exemptions(), func(e Exemption) bool { return e.Object == parent && e.Active(req.now()) }) {
		return true, nil
	}
	if isRollback(req) {
		return g.Cluster.MayOverride(ctx, req.User, req.ID.Namespace)
	}
	for _, manager := range g.possibleSenders(ctx, req) {
		write := frozenWrite{user: req.User, namespace: req.ID.Namespace, isDelete: req.isDelete()}
		if passes, err := g.managerPassesFreeze(ctx, manager, write); passes || err != nil {
			return passes, err
		}
	}
	return false, nil
}

// controllingWorkload returns the workload that an object names as its controller, such as the CronJob of a Job. It is zero if there is none.
func controllingWorkload(req *review) objmeta.ID {
	controller := metav1.GetControllerOfNoCopy(req.current())
	if controller == nil {
		return objmeta.ID{}
	}
	kind := kinds.Of(schema.FromAPIVersionAndKind(controller.APIVersion, controller.Kind).GroupKind())
	if !kind.Frozen {
		return objmeta.ID{}
	}
	return objmeta.ID{Group: kind.Group, Kind: kind.Kind, Namespace: req.ID.Namespace, Name: controller.Name}
}

// runsForExemption reports whether an exemption needs a manager to run, or did when the manager began to apply.
func (g *Guard) runsForExemption(m *flux.Manager, managers []*flux.Manager) bool {
	at := g.Now()
	if m.Applying {
		at = at.Add(-ExemptionGrace)
	}
	return slices.ContainsFunc(g.exemptions(), func(e Exemption) bool { return e.Active(at) && slices.Contains(e.NeedsRunning(managers), m.Ref()) })
}

// isRollback reports whether a write is that of `lock --rollback`.
func isRollback(req *review) bool {
	after := req.after.lock()
	setsRollback := req.isUpdate() && after != nil && after.Rollback != "" && !after.equal(req.before.lock())
	return setsRollback && req.FieldManager == v1alpha1.FieldManager
}

// possibleSenders returns the managers and Helm releases that a write may come from. A delete names no field manager.
func (g *Guard) possibleSenders(ctx context.Context, req *review) (senders []objmeta.Ref) {
	obj, claims := req.current(), req.before.claims()
	if req.isCreate() {
		claims = req.after.claims()
	}
	mayBe := map[string]bool{
		flux.Kustomization: req.isDelete() || req.writer() == "kustomize-controller",
		flux.HelmRelease:   req.isDelete() || flux.IsHelm(req.writer()),
		flux.Helm:          req.isDelete() || flux.IsHelm(req.writer()),
	}
	for _, claim := range claims {
		if mayBe[claim.Owner.Kind] {
			senders = append(senders, claim.Owner)
		}
	}
	if !mayBe[flux.Helm] || !flux.IsHook(obj) {
		return senders
	}
	// A hook need not name its release. The release rule has refused the others before they could start one.
	managers, _ := g.Cluster.Managers(ctx, Cached) // The cache does not fail.
	for _, m := range managers {
		if m.ID.Kind == flux.HelmRelease && (m.Target.Namespace == req.ID.Namespace || m.Inventory.Fills(req.ID.Namespace)) {
			senders = append(senders, m.Ref())
		}
	}
	for _, e := range g.exemptions() {
		if e.IsOfPlainHelm() && e.Object.Namespace == req.ID.Namespace {
			senders = append(senders, e.release)
		}
	}
	return senders
}

// frozenWrite is a write to a workload in a frozen namespace, or a whole Helm release.
type frozenWrite struct {
	user                User
	namespace           string
	isDelete, isRelease bool
}

// managerPassesFreeze reports whether a write may be made on behalf of a manager or a Helm release.
// What a manager has begun, it may finish: to refuse the rest of an upgrade would leave it half applied.
func (g *Guard) managerPassesFreeze(ctx context.Context, manager objmeta.Ref, write frozenWrite) (bool, error) {
	now := g.Now()
	rollsItBack := func(lock Lock) bool {
		return lock.Object.Ref() == manager && lock.RollbackRevision != 0 && lock.By == write.user.Username && lock.Active(now)
	}
	if manager.Kind == flux.HelmRelease && slices.ContainsFunc(g.Cluster.Locks(), rollsItBack) {
		return g.Cluster.MayOverride(ctx, write.user, write.namespace)
	}
	isExempt := func(at time.Time) bool {
		return slices.ContainsFunc(g.exemptions(), func(e Exemption) bool { return e.Frees(manager) && e.Active(at) })
	}
	wasJustExempt := isExempt(now.Add(-ExemptionGrace))
	if manager.Kind == flux.Helm { // It has no status that would show an upgrade.
		return isExempt(now) || wasJustExempt && !write.isRelease && !write.isDelete, nil
	}
	if !write.user.isServiceAccount() {
		return false, nil
	}
	if isExempt(now) {
		return true, nil
	}
	m, err := g.Cluster.Manager(ctx, owners.Claim{Owner: manager}, Cached)
	if m == nil || !m.Applying {
		return false, err
	}
	beganBeforeTheWindow := m.Paused && manager.Kind == flux.HelmRelease && g.anyFreezeHoldsFlux(now)
	return wasJustExempt || beganBeforeTheWindow, nil
}

// exemptableFor returns what an exemption must name for a write to pass, or zero if none would help.
func exemptableFor(req *review) objmeta.ID {
	if req.isUpdate() {
		return req.ID
	}
	for _, claim := range slices.Concat(req.before.claims(), req.after.claims()) {
		if kind := claim.Owner.Kind; !claim.IsCopied && (kind == flux.Kustomization || kind == flux.HelmRelease) {
			id, _ := flux.ManagerID(claim.Owner)
			return id
		}
	}
	return controllingWorkload(req)
}
