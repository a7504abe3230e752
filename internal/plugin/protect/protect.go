// Package protect sets and lifts the protection of an object, and finds what it does not cover.
package protect

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/plugin/install"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Protect protects an object. Without a reason it keeps the one that is there.
func Protect(ctx context.Context, c *verb.Cluster, obj *unstructured.Unstructured, reason string) (*verb.Result, error) {
	protected, err := c.Write(ctx, obj, edit(reason, c.Tools))
	if err != nil {
		return nil, err
	}
	id, result := objmeta.IDOf(obj), &verb.Result{Object: protected, Action: "protected"}
	plan, err := c.Holds("holding").PlanProtection(ctx, protected)
	if err == nil && c.Writes() {
		protected, err = syncHolds(ctx, c, protected, result)
		result.Object = protected
	}
	if err != nil {
		return result, err
	}
	for _, step := range plan.Steps {
		if step.Switches.Has(flux.ContainsProtected) {
			result.Detailf("%s cannot be deleted either", objmeta.IDOf(step.Object))
		}
	}
	explainGaps(result, protected, unprotectedOwners(ctx, c.Client, protected))
	if c.DryRun == verb.DryRunClient {
		return result, nil
	}
	if enforced, err := c.Client.Enforces(ctx, protected, v1alpha1.ProtectedLabel); err == nil && !enforced {
		if c.IsBeingDeleted(ctx, protected) {
			result.Warnf("%s or its Namespace is being deleted, which no protection can stop", id)
			return result, nil
		}
		result.Warnf("no webhook answers for the protection of %s: fluxguard is down or not installed, only warns, or exempts the namespace. "+
			"To find out: kubectl fluxguard check", id)
	}
	return result, nil
}

// Undo ends an object's protection, and leaves it as safe as it was before. Data that has no protection to end is opted
// out of the protection of data instead. Either way, Undo wakes a manager that is waiting to delete the object.
func Undo(ctx context.Context, c *verb.Cluster, obj *unstructured.Unstructured) (*verb.Result, error) {
	id, protection := objmeta.IDOf(obj), guard.ReadProtection(obj, c.Tools)
	isGuardedData := flux.LikelyDataIn(id, obj) != flux.NoData && mayProtectData(ctx, c)
	optOut := isGuardedData && protection == nil && !id.IsNamespace()
	lifted, err := c.Write(ctx, obj, undoEdit(optOut))
	if err != nil {
		return nil, err
	}
	result := &verb.Result{Action: "is no longer protected"}
	switch {
	case optOut:
		result.Warnf("Flux may now delete %s, with its data. To take that back: kubectl label %s %s-", id, id.Target(), v1alpha1.ProtectedLabel)
	case protection == nil:
		result.Action = "was not protected"
	}
	if isGuardedData && !optOut && !guard.IsUnprotected(lifted) {
		result.Detailf("Flux still leaves its data behind. To let Flux delete that: %s", flux.UnprotectCommand(id))
	}
	if c.Writes() {
		lifted, err = syncHolds(ctx, c, lifted, result)
		c.WakeRefused(ctx, result, id)
	}
	result.Object = lifted
	if protection != nil && protection.DeclaredBy != (objmeta.Ref{}) {
		result.Warnf("%s protects %s again if its manifests still have the label %s", protection.DeclaredBy, id, v1alpha1.ProtectedLabel)
	}
	result.AddOtherHolds(lifted, hold.ForProtection(id))
	return result, err
}

// mayProtectData is also true if the user may not look. An opt-out does no harm where data is not protected.
func mayProtectData(ctx context.Context, c *verb.Cluster) bool {
	protectsData, err := install.ProtectsData(ctx, c.Clientset)
	return protectsData || err != nil
}

// syncHolds makes the holds match an object's protection, and returns the object as it then is.
func syncHolds(ctx context.Context, c *verb.Cluster, obj *unstructured.Unstructured, result *verb.Result) (*unstructured.Unstructured, error) {
	outcome, err := c.Holds("holding").Sync(ctx, hold.ForProtection(objmeta.IDOf(obj)))
	for _, id := range outcome.Forbidden {
		if outcome.InForce || c.Tracks(obj.GroupVersionKind().GroupKind()) {
			result.Detailf("you may not change %s, so the webhook marks that", id)
		} else {
			result.Warnf("you may not change %s, so that still cannot be deleted. Ask an admin to run: kubectl fluxguard check --lift-stale-holds", id)
		}
	}
	result.AddOrphans(outcome.Orphans)
	return cmp.Or(outcome.Object, obj), err
}

// explainGaps says how a protected object, or what belongs to it, can still be deleted.
func explainGaps(result *verb.Result, obj *unstructured.Unstructured, unprotectedOwners []objmeta.ID) {
	id := objmeta.IDOf(obj)
	for _, owner := range unprotectedOwners {
		result.Warnf("Kubernetes deletes %s along with %s, and nothing may refuse that. To prevent it: kubectl fluxguard protect %s", id, owner, owner.Target())
	}
	if kinds.Of(id.GroupKind()).Manager || id.IsNamespace() {
		result.Detailf("its objects can still be deleted one by one")
	}
	if release := flux.ReleaseOf(obj); release.Name != "" && obj.GetLabels()[flux.NameLabel(flux.HelmRelease)] == "" {
		result.Warnf("helm uninstall deletes the rest of %s, and then stops at %s. "+
			"To have it pass over that, give it the annotation %s=keep in the chart", release, id, flux.HelmPolicyKey)
	}
}
