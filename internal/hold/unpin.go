package hold

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Unpin points every manager that reads the copy of a Kustomization's pin back at the original, and lifts the pin's holds.
// It returns those managers. The Kustomization need not exist any more.
func (r *Reconciler) Unpin(ctx context.Context, root objmeta.ID) (unpinned []objmeta.Ref, err error) {
	cause := ForPin(root)
	planner := r.newPlanner(newPlan())
	managers, err := planner.stopOn(terms{cause: cause}).listManagers(ctx, root.Namespace)
	if err != nil {
		return nil, err
	}
	// The Kustomization goes first. It would otherwise apply the old specs again.
	if i := slices.IndexFunc(managers, func(m *flux.Manager) bool { return m.ID == root }); i >= 0 {
		managers[0], managers[i] = managers[i], managers[0]
	}
	for _, m := range managers {
		if !m.IsPinnedWith(root) {
			continue
		}
		if err := r.pointAtOriginal(ctx, m.ID, flux.PinOf(root, m.Source)); err != nil {
			return unpinned, fmt.Errorf("pointing %s back at its source: %w", m.ID, err)
		}
		unpinned = append(unpinned, m.Ref())
	}
	_, err = r.Sync(ctx, cause, slices.Collect(maps.Keys(planner.plan.seen))...)
	return unpinned, err
}

func (r *Reconciler) pointAtOriginal(ctx context.Context, id objmeta.ID, pin flux.Pin) error {
	obj, err := r.Client.Get(ctx, id)
	if obj == nil {
		return err
	}
	obj, err = r.Client.Mutate(ctx, obj, func(obj *unstructured.Unstructured) error {
		if id == pin.Root { // After an uninstall, the lock stays as a plain one.
			for _, key := range []string{
				v1alpha1.LockPinAnnotation, v1alpha1.LockPinFromAnnotation, v1alpha1.PinPendingAnnotation,
				v1alpha1.ApprovedAtAnnotation, v1alpha1.ApprovalReasonAnnotation,
			} {
				objmeta.SetAnnotation(obj, key, "")
			}
		}
		return flux.SetSource(obj, pin.Original)
	})
	if err == nil {
		// The API server gives a changed field to its writer, so this takes a write of its own.
		_, err = r.Client.Mutate(ctx, obj, handBackSourceName)
	}
	return err
}

// handBackSourceName hands the name of a manager's source to the field manager that has the source's kind.
func handBackSourceName(obj *unstructured.Unstructured) error {
	field := flux.SourceNameField(obj)
	pathTo := func(last string) (path fieldpath.Path) {
		for _, step := range append(slices.Clone(field[:len(field)-1]), last) {
			path = append(path, fieldpath.PathElement{FieldName: &step})
		}
		return path
	}
	name, entries := fieldpath.NewSet(pathTo("name")), obj.GetManagedFields()
	for i, entry := range entries {
		fields, err := fieldsIn(entry)
		switch {
		case err != nil:
		case entry.Manager == v1alpha1.FieldManager:
			err = setFields(&entries[i], fields.Difference(name))
		case fields.Has(pathTo("kind")):
			err = setFields(&entries[i], fields.Union(name))
		}
		if err != nil {
			return err
		}
	}
	obj.SetManagedFields(entries)
	return nil
}
