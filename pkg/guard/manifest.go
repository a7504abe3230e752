package guard

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// declaredChanges names the fields that a manifest sets to something else than
// the live object has.
func declaredChanges(live, manifest *unstructured.Unstructured) []string {
	var fields []string
	for _, key := range slices.Sorted(maps.Keys(manifest.Object)) {
		if isContent(key) {
			fields = appendDeclared(fields, key, live.Object[key], manifest.Object[key])
		}
	}
	return fields
}

func appendDeclared(fields []string, path string, live, declared any) []string {
	switch declared := declared.(type) {
	case nil:
		return fields
	case map[string]any:
		liveFields, _ := live.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(declared)) {
			fields = appendDeclared(fields, path+"."+key, liveFields[key], declared[key])
		}
		return fields
	case []any:
		liveItems, _ := live.([]any)
		return appendDeclaredItems(fields, path, liveItems, declared)
	}
	if !sameScalar(path, live, declared) {
		fields = append(fields, path)
	}
	return fields
}

// appendDeclaredItems lets the live list have further items where they are
// named, as injected sidecars and variables are.
func appendDeclaredItems(fields []string, path string, live, declared []any) []string {
	nameOf := func(item any) string {
		fields, _ := item.(map[string]any)
		itemName, _ := fields["name"].(string)
		return itemName
	}
	if len(live) > len(declared) {
		live = slices.DeleteFunc(slices.Clone(live), func(item any) bool {
			return nameOf(item) != "" && !slices.ContainsFunc(declared, func(d any) bool { return nameOf(d) == nameOf(item) })
		})
	}
	if len(live) != len(declared) {
		return append(fields, path)
	}
	for i := range declared {
		fields = appendDeclared(fields, fmt.Sprintf("%s[%d]", path, i), live[i], declared[i])
	}
	return fields
}

func sameScalar(path string, live, declared any) bool {
	if live == nil {
		// The API server omits most zero values, but keeps those that differ from a default.
		return reflect.ValueOf(declared).IsZero()
	}
	liveText, declaredText := fmt.Sprint(live), fmt.Sprint(declared)
	if liveText == declaredText || declaredText == "" && !strings.HasPrefix(path, "data.") && !strings.HasSuffix(path, ".value") {
		return true // an empty string asks for the default
	}
	if !strings.Contains(path, ".resources.") && !strings.HasSuffix(path, ".sizeLimit") && !strings.HasSuffix(path, ".divisor") {
		return false
	}
	a, errA := resource.ParseQuantity(liveText)
	b, errB := resource.ParseQuantity(declaredText)
	return errA == nil && errB == nil && a.Equal(b)
}

// withdrawnFields names what Helm has set and the manifest no longer declares.
// Under client-side apply Helm also holds the server's defaults, so there only
// whole list items and images count.
func withdrawnFields(live, manifest *unstructured.Unstructured) []string {
	var withdrawn []string
	for _, entry := range live.GetManagedFields() {
		var held fieldpath.Set
		if !isHelm(entry.Manager) || entry.Subresource != "" || entry.FieldsV1 == nil || held.FromJSON(entry.FieldsV1.GetRawReader()) != nil {
			continue
		}
		held.Iterate(func(path fieldpath.Path) {
			last := path[len(path)-1]
			telling := entry.Operation == metav1.ManagedFieldsOperationApply || last.Key != nil ||
				last.FieldName != nil && *last.FieldName == "image" || strings.HasPrefix(path.String(), ".data.")
			if telling && isContent(*path[0].FieldName) && !isBlank(follow(live.Object, path)) && follow(manifest.Object, path) == nil {
				withdrawn = append(withdrawn, strings.TrimPrefix(path.String(), "."))
			}
		})
	}
	return withdrawn
}

func isBlank(node any) bool {
	fields, isMap := node.(map[string]any)
	return node == nil || isMap && len(fields) == 0
}

// follow returns what a path of managedFields leads to, or nil.
func follow(node any, path fieldpath.Path) any {
	for _, step := range path {
		if step.FieldName != nil {
			fields, _ := node.(map[string]any)
			node = fields[*step.FieldName]
			continue
		}
		items, _ := node.([]any)
		i := slices.IndexFunc(items, func(item any) bool { return selects(step, item) })
		if i < 0 {
			return nil
		}
		node = items[i]
	}
	return node
}

func selects(step fieldpath.PathElement, item any) bool {
	if step.Key == nil {
		return step.Value != nil && value.Equals(*step.Value, value.NewValueInterface(item))
	}
	fields, _ := item.(map[string]any)
	// A key that the manifest leaves out, such as a port's protocol, is a default.
	return !slices.ContainsFunc(*step.Key, func(key value.Field) bool {
		declared, found := fields[key.Name]
		return found && declared != nil && !value.Equals(key.Value, value.NewValueInterface(declared))
	})
}
