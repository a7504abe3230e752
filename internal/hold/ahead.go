package hold

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// The functions here say what a plan is likely to read, so that the plugin can ask for all of that in one round trip.
// A plan is the same without them: see [kube.Client.Snapshot].

// ManagersOf returns the managers of some objects, and those objects that are managers themselves.
func (r *Reconciler) ManagersOf(objects ...*unstructured.Unstructured) (ids []objmeta.ID) {
	for _, obj := range objects {
		for _, ref := range append(r.fluxOwners(obj), objmeta.IDOf(obj).Ref()) {
			if id, isManager := flux.ManagerID(ref); isManager && id.Namespace != "" {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// ReadManagersAbove reads the managers of some objects into the snapshot of ctx, and then the managers of those, and so on.
func (r *Reconciler) ReadManagersAbove(ctx context.Context, objects ...*unstructured.Unstructured) {
	for seen := sets.New[objmeta.ID](); len(objects) > 0; {
		ids := sets.New(r.ManagersOf(objects...)...).Difference(seen).UnsortedList()
		r.Client.ReadAhead(ctx, ids...)
		seen, objects = seen.Insert(ids...), nil
		for _, id := range ids {
			if manager, _ := r.Client.Get(ctx, id); manager != nil {
				objects = append(objects, manager)
			}
		}
	}
}

// surroundingsOf returns an object's managers, its Namespace, and what its Pods need.
func (r *Reconciler) surroundingsOf(obj *unstructured.Unstructured) []objmeta.ID {
	ids := append(r.ManagersOf(obj), guard.Needs(obj)...)
	if obj.GetNamespace() != "" {
		ids = append(ids, objmeta.NamespaceID(obj.GetNamespace()))
	}
	return ids
}

// readAhead starts to read those of some objects that a plan has not seen.
func (r *Reconciler) readAhead(ctx context.Context, plan *Plan, ids []objmeta.ID) {
	r.Client.ReadAhead(ctx, slices.DeleteFunc(slices.Clone(ids), func(id objmeta.ID) bool { return plan.seen[id] != nil })...)
}

// LookAhead starts the reads of [Reconciler.PlanLock], and returns the context to call that with.
func (r *Reconciler) LookAhead(ctx context.Context, obj *unstructured.Unstructured) context.Context {
	return r.Client.Snapshot(ctx, r.surroundingsOf(obj)...)
}

// snapshotFor returns the context of one Sync, and starts to read some objects. Only the holds of a lock are planned from a snapshot.
// The other causes, such as the marks of a protection, rely on the order of their reads.
func (r *Reconciler) snapshotFor(ctx context.Context, cause flux.HoldCause, ahead []objmeta.ID) context.Context {
	switch {
	case cause.Kind != flux.ForLock:
		return kube.WithoutSnapshot(ctx)
	case cause.Object.IsNamespace(): // Its plan lists most of what is held.
		return r.Client.Snapshot(ctx)
	}
	return r.Client.Snapshot(ctx, ahead...)
}
