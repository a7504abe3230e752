package fluxsim

import (
	"context"
	"slices"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/cli-utils/pkg/object"
	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/normalize"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func newResourceManager(c client.Client) *ssa.ResourceManager {
	poller := polling.NewStatusPoller(c, c.RESTMapper(), polling.Options{})
	manager := ssa.NewResourceManager(c, poller, ssa.Owner{Field: FieldManager, Group: group})
	manager.SetConcurrency(4) // the controller's default
	return manager
}

// apply applies the objects in stages and returns their inventory entries, skipped objects included.
func apply(ctx context.Context, manager *ssa.ResourceManager, k *kustomization, objects []*unstructured.Unstructured) ([]entry, error) {
	manager.SetOwnerLabels(objects, k.Name, k.Namespace)
	if err := normalize.UnstructuredList(objects); err != nil {
		return nil, err
	}
	ssautils.SetCommonMetadata(objects, k.Spec.CommonMetadata.Labels, k.Spec.CommonMetadata.Annotations)
	changes, err := manager.ApplyAllStaged(ctx, objects, applyOptions(k))
	if err != nil {
		return nil, err
	}
	entries := make([]entry, len(changes.Entries))
	for i, change := range changes.Entries {
		entries[i] = entry{ID: change.ObjMetadata.String(), Version: change.GroupVersion}
	}
	return entries, nil
}

func applyOptions(k *kustomization) ssa.ApplyOptions {
	const update, apply = metav1.ManagedFieldsOperationUpdate, metav1.ManagedFieldsOperationApply
	return ssa.ApplyOptions{
		Force:                k.Spec.Force,
		ForceSelector:        map[string]string{group + "/force": "enabled"},
		ExclusionSelector:    optOuts(),
		IfNotPresentSelector: map[string]string{group + "/ssa": "IfNotPresent"},
		WaitInterval:         50 * time.Millisecond,
		WaitTimeout:          time.Minute,
		Cleanup: ssa.ApplyCleanupOptions{
			Annotations: []string{corev1.LastAppliedConfigAnnotation, group + "/checksum", "fluxcd.io/sync-checksum"},
			Labels:      []string{"fluxcd.io/sync-gc-mark"},
			// Matched by prefix. The controller takes over their fields, and then drops those not in Git.
			FieldManagers: []ssa.FieldManager{
				{Name: "kubectl", OperationType: apply},
				{Name: "kubectl", OperationType: update},
				{Name: "before-first-apply", OperationType: update},
				{Name: FieldManager, OperationType: update},
			},
			Exclusions: map[string]string{group + "/ssa": "Merge"},
		},
	}
}

// optOuts are the labels or annotations that keep an object from being applied or pruned.
func optOuts() map[string]string {
	return map[string]string{group + "/reconcile": "disabled", group + "/ssa": "Ignore"}
}

// prune deletes those objects that still bear k's labels, and returns the entries whose deletion failed.
func prune(ctx context.Context, manager *ssa.ResourceManager, k *kustomization, stale []entry) ([]entry, error) {
	objects := make([]*unstructured.Unstructured, len(stale))
	for i, e := range stale {
		id, err := object.ParseObjMetadata(e.ID)
		if err != nil {
			return stale, err
		}
		objects[i] = &unstructured.Unstructured{}
		objects[i].SetGroupVersionKind(id.GroupKind.WithVersion(e.Version))
		objects[i].SetNamespace(id.Namespace)
		objects[i].SetName(id.Name)
	}
	keep := optOuts()
	keep[group+"/prune"] = "disabled"
	changes, err := manager.DeleteAll(ctx, objects, ssa.DeleteOptions{
		PropagationPolicy: metav1.DeletePropagationBackground,
		Inclusions:        manager.GetOwnerLabels(k.Name, k.Namespace),
		Exclusions:        keep,
	})
	isDone := map[string]bool{}
	for _, change := range changes.Entries {
		isDone[change.ObjMetadata.String()] = change.Action != ssa.UnknownAction
	}
	return slices.DeleteFunc(slices.Clone(stale), func(e entry) bool { return isDone[e.ID] }), err
}
