package verdict

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	k8slabels "k8s.io/apimachinery/pkg/labels"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// asApplied returns an object as the webhook will see it: with its manager's marks, with the labels and
// annotations that others have set in the cluster, and with the managedFields by which the rules tell them apart.
// was is the object before the change, and is nil for one that is created.
func (j *judge) asApplied(object, was *Object) *unstructured.Unstructured {
	applied := object.Content.DeepCopy()
	applied.SetNamespace(object.Namespace)
	labels, annotations := k8slabels.Merge(applied.GetLabels(), marksOf(object.Manager)), applied.GetAnnotations()
	entries := []metav1.ManagedFieldsEntry{entryOf(fieldManagerOf(object.Manager), labels, annotations)}

	if inCluster := j.InCluster(object.Key); inCluster != nil && was != nil {
		addedLabels := without(inCluster.GetLabels(), k8slabels.Merge(was.Content.GetLabels(), marksOf(was.Manager)))
		addedAnnotations := without(inCluster.GetAnnotations(), was.Content.GetAnnotations())
		entries = append(entries, entryOf(v1alpha1.FieldManager, addedLabels, addedAnnotations))
		labels, annotations = k8slabels.Merge(addedLabels, labels), k8slabels.Merge(addedAnnotations, annotations)
	}
	applied.SetLabels(labels)
	applied.SetAnnotations(annotations)
	if inside, found := j.protected[object.Key]; found && inside != object.ID {
		objmeta.SetLabel(applied, v1alpha1.ContainsProtectedLabel, "true")
		mark := flux.HoldRecord{ContainsProtected: flux.NewHeldSwitch(flux.HoldCause{Kind: flux.ForProtection, Object: inside})}
		_ = flux.StoreHolds(applied, flux.HoldRecord{}, mark) // A record has only strings.
	}
	applied.SetManagedFields(entries)
	return applied
}

// marksOf returns the labels with which Flux marks a manager's objects.
func marksOf(manager Key) map[string]string {
	if manager.Kind != flux.Kustomization && manager.Kind != flux.HelmRelease {
		return nil
	}
	return render.OwnerLabels(manager.ID)
}

func entryOf(fieldManager string, labels, annotations map[string]string) metav1.ManagedFieldsEntry {
	fields := func(values map[string]string) map[string]struct{} {
		set := map[string]struct{}{}
		for key := range values {
			set["f:"+key] = struct{}{}
		}
		return set
	}
	type fieldSet = map[string]map[string]struct{}
	raw, _ := json.Marshal(map[string]fieldSet{"f:metadata": {"f:labels": fields(labels), "f:annotations": fields(annotations)}, "f:spec": {}}) // It has only strings.
	return metav1.ManagedFieldsEntry{Manager: fieldManager, Operation: metav1.ManagedFieldsOperationApply, FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(string(raw))}
}

func without(values, keys map[string]string) map[string]string {
	for key := range keys {
		delete(values, key)
	}
	return values
}
