package changeset

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// VersionChange is an image or a chart that an object has before and after. From or To is empty where it has none.
type VersionChange struct {
	// Object is Kind/namespace/name, and What is "chart", "artifact", or the place of an image.
	Object, What string
	From, To     string
}

func versionChanges(before, after *unstructured.Unstructured) (changes []VersionChange) {
	if after == nil {
		return nil
	}
	was, is := versionsOf(before), versionsOf(after)
	for _, what := range slices.Sorted(maps.Keys(is)) {
		if was[what] != is[what] {
			changes = append(changes, VersionChange{objmeta.IDOf(after).String(), what, was[what], is[what]})
		}
	}
	return changes
}

func versionsOf(object *unstructured.Unstructured) map[string]string {
	if object == nil {
		return nil
	}
	spec := func(path ...string) string {
		value, _, _ := unstructured.NestedString(object.Object, append([]string{"spec"}, path...)...)
		return value
	}
	versions := map[string]string{}
	switch object.GetKind() {
	case objmeta.CRDKind().Kind: // Its schema may have a property named image.
		return nil
	case flux.HelmRelease:
		if chart := spec("chart", "spec", "chart"); chart != "" {
			versions["chart"] = chart + " " + cmp.Or(spec("chart", "spec", "version"), "*")
		}
	case "HelmChart":
		return map[string]string{"chart": spec("chart") + " " + cmp.Or(spec("version"), "*")}
	case "OCIRepository":
		return map[string]string{"artifact": spec("url") + " " + cmp.Or(spec("ref", "digest"), spec("ref", "semver"), spec("ref", "tag"), "latest")}
	}
	for _, image := range guard.Images(object) {
		if !strings.Contains(image.Reference, " ") {
			versions[image.Where] = image.Reference
		}
	}
	return versions
}

func isSameButForVersionLabels(before, after *unstructured.Unstructured) bool {
	return before != nil && after != nil && isSameBelow("", before.Object, after.Object)
}

// isSameBelow compares the values of one field, and passes over a version label that both have.
func isSameBelow(field string, before, after any) bool {
	switch before := before.(type) {
	case map[string]any:
		after, isMap := after.(map[string]any)
		for key, was := range before {
			is, found := after[key]
			isVersion := field == "labels" && (key == "helm.sh/chart" || key == "chart" || key == "app.kubernetes.io/version")
			if !found || !isVersion && !isSameBelow(key, was, is) {
				return false
			}
		}
		return isMap && len(before) == len(after)
	case []any:
		after, isList := after.([]any)
		return isList && slices.EqualFunc(before, after, func(was, is any) bool { return isSameBelow("", was, is) })
	}
	return reflect.DeepEqual(before, after)
}
