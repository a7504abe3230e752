package flux

import (
	"time"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// HasDropped reports whether a manager no longer wants an object: the manager is being deleted,
// has applied a revision without the object, or has tried to prune it.
func HasDropped(m *Manager, obj objmeta.Object) bool {
	id := objmeta.IDOf(obj)
	if m.Deleting || m.Dropped(id) {
		return true
	}
	// A refused prune keeps the object in the inventory, so only the records on the object tell.
	contest, _ := v1alpha1.ContestOf(obj)
	if contest.OwnerDropped && contest.Owner == m.Ref().String() && !Declares(m, id) {
		return true
	}
	drop := DropOf(obj)
	return drop != nil && drop.By == m.Ref() && !drop.IsForced && !drop.IsAdoptedBy(m)
}

// Declares reports whether an object is known to be in the revision that a manager has applied.
func Declares(m *Manager, id objmeta.ID) bool {
	return m.InventoryIsCurrent && !m.Deleting && m.Inventory.Lists(id)
}

// Drop is the record of a refused delete, after which the manager is to leave the object behind.
type Drop struct {
	// Object has the record.
	Object objmeta.ID `json:"object"`
	// With is the object that was dropped, if that is the owner of Object and not Object itself.
	With objmeta.ID  `json:"with,omitzero"`
	By   objmeta.Ref `json:"by"`
	At   time.Time   `json:"at,omitzero"`
	// ByVersion is the manager's resourceVersion at that time. It is empty for a manager that is not in this cluster.
	ByVersion string `json:"-"`
	// Sender is the user of the delete, for such a manager.
	Sender string `json:"-"`
	// For is the manager that has taken the object. It is zero for data, which is kept whoever wants it.
	For objmeta.Ref `json:"-"`
	// IsForced is true for data that the manager still declares, and would have created anew.
	IsForced bool `json:"-"`
	// IsLeftBehind is true once the manager is done with the object, and no other has taken it.
	IsLeftBehind bool `json:"-"`
}

// DropOf returns nil for an object without the record, or with one that a controller has copied there.
func DropOf(obj objmeta.Object) *Drop {
	annotations := obj.GetAnnotations()
	by, err := objmeta.ParseRef(annotations[v1alpha1.LeftBehindByAnnotation])
	if err != nil || (objmeta.Key{Annotation: v1alpha1.LeftBehindByAnnotation}).Copied(obj) {
		return nil
	}
	drop := &Drop{Object: objmeta.IDOf(obj), By: by}
	drop.ByVersion, drop.Sender = annotations[v1alpha1.LeftBehindByVersionAnnotation], annotations[v1alpha1.LeftBehindSenderAnnotation]
	// Each of these is zero if its annotation is absent.
	drop.At, _ = time.Parse(time.RFC3339, annotations[v1alpha1.LeftBehindAtAnnotation])
	drop.For, _ = objmeta.ParseRef(annotations[v1alpha1.LeftBehindForAnnotation])
	drop.With, _ = objmeta.ParseInventoryID(annotations[v1alpha1.LeftBehindWithAnnotation])
	drop.IsForced = annotations[v1alpha1.RecreateRefusedAnnotation] == "true"
	drop.IsLeftBehind = obj.GetLabels()[v1alpha1.LeftBehindLabel] == "true"
	return drop
}

// Annotations returns every key of the record. One with an empty value is to be absent, as all are for the zero Drop.
func (d *Drop) Annotations() map[string]string {
	var at, with, isForced string
	if !d.At.IsZero() {
		at = d.At.UTC().Format(time.RFC3339)
	}
	if d.With != (objmeta.ID{}) {
		with = d.With.InventoryID()
	}
	if d.IsForced {
		isForced = "true"
	}
	return map[string]string{
		v1alpha1.LeftBehindByAnnotation: d.By.String(), v1alpha1.LeftBehindAtAnnotation: at,
		v1alpha1.LeftBehindByVersionAnnotation: d.ByVersion, v1alpha1.LeftBehindSenderAnnotation: d.Sender,
		v1alpha1.LeftBehindForAnnotation: d.For.String(), v1alpha1.LeftBehindWithAnnotation: with, v1alpha1.RecreateRefusedAnnotation: isForced,
	}
}

// IsOfData is false for an object that is kept only for the manager that has taken it.
func (d *Drop) IsOfData() bool { return d.For == objmeta.Ref{} }

// Dropped returns the object that the manager tried to delete.
func (d *Drop) Dropped() objmeta.ID {
	if d.With != (objmeta.ID{}) {
		return d.With
	}
	return d.Object
}

// IsAdoptedBy reports whether a manager has applied a revision with the dropped object. That may be the very manager that dropped it.
func (d *Drop) IsAdoptedBy(m *Manager) bool {
	isAsItWas := m.Ref() == d.By && m.ResourceVersion == d.ByVersion
	return Declares(m, d.Dropped()) && !isAsItWas
}

// DeleteCommand returns the command with which a person deletes what was left behind.
func (d *Drop) DeleteCommand() string {
	command := "kubectl delete " + d.Dropped().Target()
	if d.By.Kind == HelmRelease && d.ByVersion == "" { // A hub's uninstall sends the very same request.
		return UnprotectCommand(d.Dropped()) + " && " + command
	}
	return command
}

// UnprotectCommand returns the command that opts an object, and the data in it, out of the protection of data.
func UnprotectCommand(id objmeta.ID) string {
	return "kubectl label " + id.Target() + " " + v1alpha1.ProtectedLabel + "=false --overwrite"
}
