package redact

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	hiddenBefore = Hidden + " (before)"
	hiddenAfter  = Hidden + " (after)"
)

// Pair returns copies of two versions of an object that are safe to print and
// differ wherever the originals do. Either may be nil. What stands in the
// place of a secret is hidden too, as it is probably the secret's old value.
func (v *Values) Pair(before, after *unstructured.Unstructured) (_, _ *unstructured.Unstructured) {
	before, after = before.DeepCopy(), after.DeepCopy()
	var b, a map[string]any
	if before != nil {
		b = before.Object
	}
	if after != nil {
		a = after.Object
	}
	if IsSecret(before) || IsSecret(after) {
		for _, field := range []string{"data", "stringData"} {
			hideField(b, a, field, func(any) bool { return true })
		}
		hideField(b, a, "metadata", IsCopy)
	}
	if !v.Empty() {
		hide(b, a, v.In)
		v.hideKeys(b)
		v.hideKeys(a)
	}
	return before, after
}

// hideKeys masks a secret that was substituted into the name of a field.
func (v *Values) hideKeys(value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			field := value[key]
			v.hideKeys(field)
			if v.within(key) {
				masked := v.Text(key)
				for value[masked] != nil {
					masked += "*"
				}
				delete(value, key)
				value[masked] = field
			}
		}
	case []any:
		for _, item := range value {
			v.hideKeys(item)
		}
	}
}

func hideField(before, after map[string]any, key string, secret func(any) bool) {
	b, a := hide(before[key], after[key], secret)
	if before[key] != nil {
		before[key] = b
	}
	if after[key] != nil {
		after[key] = a
	}
}

// hide masks maps and lists in place, and returns what replaces its arguments.
func hide(before, after any, secret func(any) bool) (_, _ any) {
	if !secret(before) && !secret(after) {
		return before, after
	}
	if b, a, ok := both[map[string]any](before, after); ok {
		for key := range b {
			hideField(b, a, key, secret)
		}
		for key := range a {
			if _, done := b[key]; !done {
				hideField(b, a, key, secret)
			}
		}
		return before, after
	}
	if b, a, ok := both[[]any](before, after); ok {
		hideItems(b, a, secret)
		return before, after
	}
	if before == nil || after == nil || reflect.DeepEqual(before, after) {
		return Hidden, Hidden
	}
	return hiddenBefore, hiddenAfter
}

// both reports whether each value is a T or absent.
func both[T any](before, after any) (b, a T, ok bool) {
	b, isB := before.(T)
	a, isA := after.(T)
	return b, a, (isB || before == nil) && (isA || after == nil)
}

// hideItems pairs items by name, or else by equality. An item without a name
// or an equal may be the other side's secret, so it is hidden whole.
func hideItems(before, after []any, secret func(any) bool) {
	paired := make([]bool, len(after))
	for i, item := range before {
		j := -1
		for k, other := range after {
			if !paired[k] && (reflect.DeepEqual(item, other) || nameOf(item) != "" && nameOf(item) == nameOf(other)) {
				j = k
				break
			}
		}
		switch {
		case j >= 0:
			paired[j] = true
			before[i], after[j] = hide(item, after[j], secret)
		case nameOf(item) != "" || len(after) == 0:
			before[i], _ = hide(item, nil, secret)
		default:
			before[i] = hiddenBefore
		}
	}
	for j, item := range after {
		switch {
		case paired[j]:
		case nameOf(item) != "" || len(before) == 0:
			_, after[j] = hide(nil, item, secret)
		default:
			after[j] = hiddenAfter
		}
	}
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}
