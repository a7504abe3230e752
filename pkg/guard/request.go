package guard

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Request is one write.
type Request struct {
	// ID is the object written. For /scale it is the workload.
	ID objmeta.ID
	// Old is nil for a create, and New for a delete.
	Old, New *unstructured.Unstructured
	User     User
	// FieldManager is the one that the client named, if any.
	FieldManager string
}

func (r *Request) isCreate() bool { return r.Old == nil }
func (r *Request) isUpdate() bool { return r.Old != nil && r.New != nil }
func (r *Request) isDelete() bool { return r.Old != nil && r.New == nil }

// current returns the object as it stands, or as it is being created.
func (r *Request) current() *unstructured.Unstructured { return cmp.Or(r.Old, r.New) }

// findWriter returns the field manager of a create or update. If the client names none,
// it is the manager whose entry in managedFields the API server has just updated.
func (r *Request) findWriter() string {
	if r.FieldManager != "" || r.New == nil {
		return r.FieldManager
	}
	var before []metav1.ManagedFieldsEntry
	if r.Old != nil {
		before = r.Old.GetManagedFields()
	}
	var grown string
	for _, entry := range r.New.GetManagedFields() {
		i := slices.IndexFunc(before, func(e metav1.ManagedFieldsEntry) bool {
			return e.Manager == entry.Manager && e.Operation == entry.Operation && e.Subresource == entry.Subresource
		})
		switch {
		case i < 0 || !entry.Time.Equal(before[i].Time):
			return entry.Manager
		case entry.FieldsV1.Size() > before[i].FieldsV1.Size():
			grown = entry.Manager // times have a resolution of one second
		}
	}
	return grown
}
