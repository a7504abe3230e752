package render

import (
	"encoding/base64"
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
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

// asStored returns a copy of an object, in which a Secret's stringData has become data.
func asStored(object *unstructured.Unstructured) *unstructured.Unstructured {
	stored := object.DeepCopy()
	plain, _, _ := unstructured.NestedStringMap(stored.Object, "stringData")
	for key, value := range plain {
		_ = unstructured.SetNestedField(stored.Object, base64.StdEncoding.EncodeToString([]byte(value)), "data", key) // It fails only if data is no map.
	}
	delete(stored.Object, "stringData")
	return stored
}

// addSecret adds the values of an object, if it is a Secret.
func addSecret(secrets *redact.Values, object *unstructured.Unstructured) {
	if !redact.IsSecret(object) {
		return
	}
	data, _, _ := unstructured.NestedStringMap(asStored(object).Object, "data")
	for _, encoded := range data {
		plain, _ := base64.StdEncoding.DecodeString(encoded) // What is no base64 is hidden as it stands.
		secrets.AddLines(encoded)
		secrets.AddLines(string(plain))
	}
}
