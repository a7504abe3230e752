package hold

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
)

// handOverRollback hands the fields that a rollback wrote to the object's manager.
// Under our name, a variable that the old revision brought back would stay for
// ever. Our labels and annotations stay ours, or Flux would erase those too.
func handOverRollback(obj *unstructured.Unstructured) error {
	entries := obj.GetManagedFields()
	ours := slices.IndexFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == v1alpha1.FieldManager && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), `"f:template"`)
	})
	if ours < 0 {
		return nil
	}
	written, err := fieldsIn(entries[ours])
	if err != nil {
		return err
	}
	metadata := written.RecursiveDifference(fieldpath.NewSet(fieldpath.MakePathOrDie("spec")))
	rolledBack := written.Difference(metadata)
	if err := setFields(&entries[ours], metadata); err != nil {
		return err
	}

	if flux.ReleaseOf(obj).Name == "" {
		// Flux removes what it does not declare only from kubectl's field managers.
		const newManager = "kubectl-fluxguard-rollback"
		if !slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == newManager }) {
			entry := entries[ours]
			entry.Manager, entry.FieldsV1 = newManager, nil
			entries = append(entries, entry)
		}
		err = addFields(entries, rolledBack, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == newManager })
	} else {
		// Helm removes what it has applied and no longer declares. Without a server-side
		// apply the fields go to nobody, since Helm 4 stops at a conflict with any manager.
		err = addFields(entries, rolledBack, func(entry metav1.ManagedFieldsEntry) bool {
			return strings.HasPrefix(entry.Manager, "helm") && entry.Operation == metav1.ManagedFieldsOperationApply
		})
	}
	obj.SetManagedFields(entries)
	return err
}

func addFields(entries []metav1.ManagedFieldsEntry, more *fieldpath.Set, chosen func(metav1.ManagedFieldsEntry) bool) error {
	i := slices.IndexFunc(entries, chosen)
	if i < 0 {
		return nil
	}
	fields, err := fieldsIn(entries[i])
	if err != nil {
		return err
	}
	return setFields(&entries[i], fields.Union(more))
}

func fieldsIn(entry metav1.ManagedFieldsEntry) (*fieldpath.Set, error) {
	fields := &fieldpath.Set{}
	if entry.FieldsV1 == nil {
		return fields, nil
	}
	return fields, fields.FromJSON(entry.FieldsV1.GetRawReader())
}

func setFields(entry *metav1.ManagedFieldsEntry, fields *fieldpath.Set) error {
	encoded, err := fields.ToJSON()
	entry.FieldsV1 = metav1.NewFieldsV1(string(encoded))
	return err
}
