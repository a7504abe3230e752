package guard

import (
	"context"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// checkSchedule refuses:
//   - a malformed Freeze, which would look like a freeze and be none (FreezeInvalid);
//   - during a window, creating or deleting a Namespace, or changing the marks that keep it frozen (Frozen).
func (g *Guard) checkSchedule(ctx context.Context, req *review) (Verdict, error) {
	if req.ID.IsNamespace() && req.isCreate() {
		return g.checkNewNamespace(ctx, req)
	}
	if req.ID.IsNamespace() {
		return g.refuseEscapeFromWindow(req), nil
	}
	isFreeze := req.ID.Group == v1alpha1.Group && req.ID.Kind == "Freeze"
	changesOnlyMetadata := req.isUpdate() && len(changedFields(req.Old, req.New)) == 0
	if !isFreeze || req.isDelete() || changesOnlyMetadata {
		return Verdict{}, nil
	}
	if _, problem := ReadFreeze(req.New); problem != nil {
		return deny(CodeFreezeInvalid, "%s is malformed: %v. For examples: kubectl fluxguard freeze add --help", req.ID, problem), nil
	}
	return Verdict{}, nil
}

// checkNewNamespace leaves Helm to the release rule, and admits what an exemption or a Freeze needs Flux to apply.
func (g *Guard) checkNewNamespace(ctx context.Context, req *review) (Verdict, error) {
	if flux.IsHelm(req.FieldManager) || !g.anyFreezeHoldsFlux(req.now()) {
		return Verdict{}, nil
	}
	sender, err := g.fluxSender(ctx, req)
	if err != nil {
		return Verdict{}, err
	}
	if sender != nil {
		managers, err := g.Cluster.Managers(ctx, Cached)
		if err != nil || g.runsForExemption(sender, managers) || g.wouldBlockAFreeze(req, sender, managers) {
			return Verdict{}, err
		}
	}
	return g.refuseNewNamespace(ctx, req.New, req.User, exemptableManager(sender))
}

func (g *Guard) refuseEscapeFromWindow(req *review) Verdict {
	if req.FieldManager == v1alpha1.FieldManager || req.Old.GetLabels()[v1alpha1.FreezeLabel] == "" {
		return Verdict{}
	}
	differs := func(path ...string) bool { return stringAt(req.Old, path...) != stringAt(req.New, path...) }
	for _, by := range g.windowsOn(req.Old, req.now(), (*Freeze).Contains) {
		switch {
		case by.allows(req.User):
		case req.isDelete():
			return deny(CodeFrozen, "%s cannot be deleted: %s", req.ID, by.explain(objmeta.ID{}))
		case differs("metadata", "labels", v1alpha1.FreezeLabel) || differs("metadata", "annotations", v1alpha1.FreezeWindowsAnnotation):
			return deny(CodeFrozen, "%s must keep its marks of the freeze: %s", req.ID, by.explain(objmeta.ID{}))
		}
	}
	return Verdict{}
}
