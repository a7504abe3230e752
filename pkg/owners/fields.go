package owners

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Key names a label or an annotation.
type Key struct {
	Label      string `json:"label,omitempty"`
	Annotation string `json:"annotation,omitempty"`
}

// String returns the key's name.
func (k Key) String() string { return k.Label + k.Annotation }

// Holders returns the field managers that hold the key on an object.
func (k Key) Holders(obj metav1.Object) []string {
	return holders(obj.GetManagedFields(), k.path()...)
}

func (k Key) path() []string {
	if k.Label != "" {
		return []string{"f:metadata", "f:labels", "f:" + k.Label}
	}
	return []string{"f:metadata", "f:annotations", "f:" + k.Annotation}
}

// view is an object with its metadata read once: on an unstructured object
// every getter makes a copy.
type view struct {
	Object
	id          ID
	labels      map[string]string
	annotations map[string]string
	entries     []metav1.ManagedFieldsEntry
}

func newView(obj Object) view {
	return view{obj, IDOf(obj), obj.GetLabels(), obj.GetAnnotations(), obj.GetManagedFields()}
}

func (v view) get(k Key) string {
	if k.Label != "" {
		return v.labels[k.Label]
	}
	return v.annotations[k.Annotation]
}

// says reports whether a label or an annotation has a value, the way Flux
// reads its opt-outs.
func (v view) says(key, value string) bool {
	return strings.EqualFold(v.labels[key], value) || strings.EqualFold(v.annotations[key], value)
}

func holders(entries []metav1.ManagedFieldsEntry, path ...string) []string {
	var managers []string
	for _, entry := range entries {
		if holds(entry, path...) && !slices.Contains(managers, entry.Manager) {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}

func holds(entry metav1.ManagedFieldsEntry, path ...string) bool {
	if entry.FieldsV1 == nil {
		return false
	}
	fields := entry.FieldsV1.GetRawBytes()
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
