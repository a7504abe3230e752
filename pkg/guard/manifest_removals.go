package guard

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/fluxguard/fluxguard/pkg/flux"
)

// removedFields names the fields that Helm has set and the manifest no longer declares.
//
// managedFields also credit Helm with the server's defaults: under client-side apply, and where the
// manifest as written has a null. In those two cases, only a field that has no default counts.
func removedFields(live, declared, written *unstructured.Unstructured) []string {
	var removed []string
	for _, entry := range live.GetManagedFields() {
		if !flux.IsHelm(entry.Manager) || entry.Subresource != "" {
			continue
		}
		fieldsIn(entry).Iterate(func(path fieldpath.Path) {
			isSet := isContent(*path[0].FieldName) && !isBlank(follow(live.Object, path))
			if !isSet || follow(declared.Object, path) != nil {
				return
			}
			if hasNoDefault(path) || wasDeclared(entry, written, path) {
				removed = append(removed, strings.TrimPrefix(path.String(), "."))
			}
		})
	}
	return removed
}

// wasDeclared reports whether Helm manages a field because an earlier manifest set it, and not because it is a default.
func wasDeclared(entry metav1.ManagedFieldsEntry, written *unstructured.Unstructured, path fieldpath.Path) bool {
	return entry.Operation == metav1.ManagedFieldsOperationApply && !mentions(written, path)
}

func hasNoDefault(path fieldpath.Path) bool {
	last := path[len(path)-1]
	if last.FieldName == nil || slices.Contains([]string{"livenessProbe", "readinessProbe", "startupProbe", "lifecycle", "value"}, *last.FieldName) {
		return true
	}
	return slices.ContainsFunc(path, func(step fieldpath.PathElement) bool {
		return step.FieldName != nil && slices.Contains([]string{
			"affinity", "annotations", "args", "automountServiceAccountToken", "binaryData", "command", "data", "envFrom", "hostNetwork",
			"image", "labels", "limits", "nodeSelector", "priorityClassName", "requests", "securityContext", "serviceAccountName",
			"tolerations", "topologySpreadConstraints",
		}, *step.FieldName)
	})
}

// mentions reports whether a manifest has the key that a path ends in, whatever its value.
func mentions(manifest *unstructured.Unstructured, path fieldpath.Path) bool {
	parent, _ := follow(manifest.Object, path[:len(path)-1]).(map[string]any)
	_, found := parent[*path[len(path)-1].FieldName]
	return found
}

func isBlank(node any) bool {
	fields, isMap := node.(map[string]any)
	isEmptyMap := isMap && len(fields) == 0
	return node == nil || isEmptyMap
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
