package render

import (
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
)

// lookups answers a chart's lookup from some objects, and records what it could not answer.
type lookups struct {
	objects []*unstructured.Unstructured
	missed  sets.Set[string]
}

// lookup has the arguments of Helm's function. Without a name it returns a list, and without a namespace that list spans all.
func (l *lookups) lookup(apiVersion, kind, namespace, name string) map[string]any {
	items := []any{}
	for _, object := range l.objects {
		isInNamespace := namespace == "" || object.GetNamespace() == "" || object.GetNamespace() == namespace
		if object.GetAPIVersion() == apiVersion && object.GetKind() == kind && isInNamespace && (name == "" || object.GetName() == name) {
			items = append(items, asStored(object).Object)
		}
	}
	switch {
	case len(items) == 0:
		l.missed.Insert(path.Join(kind, namespace, name))
		return map[string]any{}
	case name != "":
		return items[0].(map[string]any)
	}
	return map[string]any{"apiVersion": apiVersion, "kind": kind + "List", "items": items}
}
