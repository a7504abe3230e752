package owners

import (
	"strings"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// view is an object with its metadata read once: on an unstructured object
// every getter makes a copy.
type view struct {
	objmeta.Object
	id          objmeta.ID
	labels      map[string]string
	annotations map[string]string
	entries     []objmeta.Entry
}

func newView(obj objmeta.Object) view {
	return view{obj, objmeta.IDOf(obj), obj.GetLabels(), obj.GetAnnotations(), objmeta.EntriesOf(obj)}
}

func (v view) get(k objmeta.Key) string {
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
