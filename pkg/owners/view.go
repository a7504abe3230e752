package owners

import (
	"strings"
)

// view is an object with its metadata read once: on an unstructured object
// every getter makes a copy.
type view struct {
	Object
	id          ID
	labels      map[string]string
	annotations map[string]string
	entries     []entry
}

func newView(obj Object) view {
	return view{obj, IDOf(obj), obj.GetLabels(), obj.GetAnnotations(), entriesOf(obj)}
}

func (v view) get(k Key) string {
	if k.Label != "" {
		return v.labels[k.Label]
	}
	return v.annotations[k.Annotation]
}

// hasSwitch reports whether a label or an annotation has a value, the way Flux
// reads its opt-outs.
func (v view) hasSwitch(key, value string) bool {
	return strings.EqualFold(v.labels[key], value) || strings.EqualFold(v.annotations[key], value)
}
