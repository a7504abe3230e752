package objmeta

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SetLabel sets a label; an empty value removes it.
func SetLabel(obj metav1.Object, key, value string) { obj.SetLabels(with(obj.GetLabels(), key, value)) }

// SetAnnotation sets an annotation; an empty value removes it.
func SetAnnotation(obj metav1.Object, key, value string) {
	obj.SetAnnotations(with(obj.GetAnnotations(), key, value))
}

func with(values map[string]string, key, value string) map[string]string {
	switch {
	case value == "":
		delete(values, key)
	case values == nil:
		values = map[string]string{key: value}
	default:
		values[key] = value
	}
	return values
}
