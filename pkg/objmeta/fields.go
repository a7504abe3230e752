package objmeta

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Key names a label or an annotation.
type Key struct {
	Label      string `json:"label,omitempty"`
	Annotation string `json:"annotation,omitempty"`
}

// String returns the key's name.
func (k Key) String() string { return k.Label + k.Annotation }

// Setters returns the field managers that have set the key on an object.
func (k Key) Setters(obj metav1.Object) []string {
	return FieldManagersOf(EntriesOf(obj), k.Path()...)
}

// Path returns where the key is in an entry of managedFields.
func (k Key) Path() []string {
	if k.Label != "" {
		return []string{"f:metadata", "f:labels", "f:" + k.Label}
	}
	return []string{"f:metadata", "f:annotations", "f:" + k.Annotation}
}

// Entry is one entry of an object's managedFields.
type Entry struct {
	Manager, Subresource string
	Time                 time.Time
	// IsApply is true for a server-side apply.
	IsApply bool
	// The fields stay in the form that the object has them in.
	raw     []byte
	decoded map[string]any
}

// EntriesOf returns the managedFields of an object. For an unstructured object it avoids GetManagedFields,
// which encodes every field set as JSON, and takes longer than all the rest of a verdict.
func EntriesOf(obj metav1.Object) []Entry {
	var entries []Entry
	if obj, isUnstructured := obj.(*unstructured.Unstructured); isUnstructured {
		found, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "metadata", "managedFields")
		items, _ := found.([]any)
		for _, item := range items {
			fields, _ := item.(map[string]any)
			var e Entry
			e.Manager, _ = fields["manager"].(string)
			e.Subresource, _ = fields["subresource"].(string)
			e.IsApply = fields["operation"] == string(metav1.ManagedFieldsOperationApply)
			e.decoded, _ = fields["fieldsV1"].(map[string]any)
			stamp, _ := fields["time"].(string)
			e.Time, _ = time.Parse(time.RFC3339, stamp)
			entries = append(entries, e)
		}
		return entries
	}
	for _, typed := range obj.GetManagedFields() {
		e := Entry{Manager: typed.Manager, Subresource: typed.Subresource, IsApply: typed.Operation == metav1.ManagedFieldsOperationApply}
		if typed.Time != nil {
			e.Time = typed.Time.Time
		}
		if typed.FieldsV1 != nil {
			e.raw = typed.FieldsV1.GetRawBytes()
		}
		entries = append(entries, e)
	}
	return entries
}

// FieldManagersOf returns the field managers whose entries have a field. Each step of the path starts with "f:".
func FieldManagersOf(entries []Entry, path ...string) []string {
	var managers []string
	for _, e := range entries {
		if e.Has(path...) && !slices.Contains(managers, e.Manager) {
			managers = append(managers, e.Manager)
		}
	}
	return managers
}

// Has reports whether the entry has a field.
func (e Entry) Has(path ...string) bool {
	if e.decoded != nil {
		_, found, _ := unstructured.NestedFieldNoCopy(e.decoded, path...)
		return found
	}
	fields := e.raw
	if !bytes.Contains(fields, []byte(path[len(path)-1])) {
		return false
	}
	for _, step := range path {
		var level map[string]json.RawMessage
		if json.Unmarshal(fields, &level) != nil || level[step] == nil {
			return false
		}
		fields = level[step]
	}
	return true
}
