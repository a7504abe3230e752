package guard

import (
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
	for _, below := range changesBelow(before, after) {
		fields = append(fields, path+below)
	}
	return fields
}

// changesBelow returns the ends of the paths that differ. It visits each value
// once, and allocates only for what has changed.
func changesBelow(before, after any) (paths []string) {
	switch before := before.(type) {
	case map[string]any:
		if after, isMap := after.(map[string]any); isMap {
			return changedKeys(before, after)
		}
	case []any:
		if after, isList := after.([]any); isList && len(before) == len(after) {
			for i := range before {
				for _, below := range changesBelow(before[i], after[i]) {
					paths = append(paths, "["+strconv.Itoa(i)+"]"+below)
				}
			}
			return paths
		}
	}
	if reflect.DeepEqual(before, after) {
		return nil
	}
	return []string{""}
}

func changedKeys(before, after map[string]any) (paths []string) {
	var kept int
	for key, was := range before {
		is, found := after[key]
		if found {
			kept++
		}
		for _, below := range changesBelow(was, is) {
			paths = append(paths, "."+key+below)
		}
	}
	if kept < len(after) {
		for key, is := range after {
			if _, found := before[key]; !found && is != nil {
				paths = append(paths, "."+key)
			}
		}
	}
	slices.Sort(paths)
	return paths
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
