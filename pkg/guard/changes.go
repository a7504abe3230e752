package guard

import (
	"maps"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
)

// forbiddenChange says what a write does that a lock's scope forbids, such as "delete it".
// It is empty if the scope allows the write.
func (g *Guard) forbiddenChange(req *review, scope Scope) string {
	switch {
	case req.isDelete():
		return "delete it"
	case req.isCreate():
		return "create it"
	case scope == ScopeImages:
		return describeChanges(changedImages(req.before.images(), req.after.images()))
	}
	return describeChanges(slices.DeleteFunc(changedFields(req.Old, req.New), func(field string) bool {
		switch field {
		case "spec.replicas":
			return req.User.matches(g.Scalers)
		case "spec.suspend":
			return isWriteOfHold(req)
		}
		return false
	}))
}

func describeChanges(fields []string) string {
	if len(fields) == 0 {
		return ""
	}
	return "change " + firstFew(fields, ", ")
}

// isWriteOfHold reports whether an update is fluxguard's own, and sets, changes or lifts a hold.
func isWriteOfHold(req *review) bool {
	hasHold := req.Old.GetLabels()[v1alpha1.HeldLabel] != "" || req.New.GetLabels()[v1alpha1.HeldLabel] != ""
	return hasHold && req.FieldManager == v1alpha1.FieldManager
}

// rolloutUndoHint explains a denial of kubectl rollout undo, which also replaces a
// Deployment's annotations with those of the old revision.
func rolloutUndoHint(req *review) string {
	if req.ID.Kind != "Deployment" || req.isDelete() {
		return ""
	}
	oldSpec, _ := podSpecOf(req.Old)
	newSpec, _ := podSpecOf(req.New)
	if maps.Equal(req.Old.GetAnnotations(), req.New.GetAnnotations()) || reflect.DeepEqual(oldSpec, newSpec) {
		return ""
	}
	return " (in place of rollout undo, use: kubectl fluxguard lock --rollback)"
}

// changedFields names the fields outside metadata and status that differ. It
// never names values: the object may be a Secret.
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
func changedImages(was, is []Image) []string {
	var places []string
	for _, image := range slices.Concat(was, is) {
		place := "the image of " + image.Where
		unchanged := slices.Contains(was, image) && slices.Contains(is, image)
		if !unchanged && !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	return places
}

// stringAt returns "" for a field that is missing, or is no string.
func stringAt(obj *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(obj.Object, path...)
	return value
}
