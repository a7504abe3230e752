package guard

import (
	"maps"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// changedFields names the fields outside metadata and status that differ. It
// never tells values: the object may be a Secret.
func changedFields(before, after *unstructured.Unstructured) []string {
	var fields []string
	for _, key := range keysOf(before.Object, after.Object) {
		if isContent(key) {
			fields = appendChanges(fields, key, before.Object[key], after.Object[key])
		}
	}
	return fields
}

func isContent(key string) bool {
	return key != "apiVersion" && key != "kind" && key != "metadata" && key != "status"
}

func appendChanges(fields []string, path string, before, after any) []string {
	if equal(before, after) {
		return fields
	}
	switch before := before.(type) {
	case map[string]any:
		if after, isMap := after.(map[string]any); isMap {
			for _, key := range keysOf(before, after) {
				fields = appendChanges(fields, path+"."+key, before[key], after[key])
			}
			return fields
		}
	case []any:
		if after, isList := after.([]any); isList && len(before) == len(after) {
			for i := range before {
				fields = appendChanges(fields, path+"["+strconv.Itoa(i)+"]", before[i], after[i])
			}
			return fields
		}
	}
	return append(fields, path)
}

// equal is reflect.DeepEqual, without its cost for the maps and lists of JSON.
func equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, isMap := b.(map[string]any)
		return isMap && maps.EqualFunc(a, b, equal)
	case []any:
		b, isList := b.([]any)
		return isList && slices.EqualFunc(a, b, equal)
	}
	return reflect.DeepEqual(a, b)
}

func keysOf(a, b map[string]any) []string {
	keys := make([]string, 0, len(a)+len(b))
	for _, fields := range []map[string]any{a, b} {
		for key := range fields {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// changedImages names the places whose image was added, changed or removed.
func changedImages(before, after *unstructured.Unstructured) []string {
	was, is := Images(before), Images(after)
	var places []string
	for _, image := range slices.Concat(was, is) {
		place := "the image of " + image.Where
		if slices.Contains(was, image) != slices.Contains(is, image) && !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	return places
}
