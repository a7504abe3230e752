package render

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/fluxguard/fluxguard/test/must"
)

func TestMergeKeysAreThoseOfKustomize(t *testing.T) {
	t.Cleanup(openapi.ResetOpenAPI)
	openapi.ResetOpenAPI()
	var kinds []yaml.TypeMeta
	for _, definition := range openapi.Schema().Definitions {
		var named []schema.GroupVersionKind
		must.Succeed(t, definition.Extensions.GetObject("x-kubernetes-group-version-kind", &named))
		for _, kind := range named {
			kinds = append(kinds, yaml.TypeMeta{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind})
		}
	}
	mergedLists := func() (lists []string) {
		for _, kind := range kinds {
			lists = append(lists, mergedListsOf(kind.APIVersion+" "+kind.Kind, openapi.SchemaForResourceType(kind), nil)...)
		}
		return lists
	}
	want := mergedLists()
	if ports := "apps/v1 Deployment.spec.template.spec.containers[].ports merge [containerPort protocol]"; !slices.Contains(want, ports) {
		t.Fatalf("the %d lists of kustomize's schema lack %q", len(want), ports)
	}
	openapi.ResetOpenAPI()
	must.Succeed(t, useMergeKeys())
	if got := mergedLists(); !slices.Equal(got, want) {
		t.Errorf("%d lists are merged, and they are not kustomize's %d: run `make generate`", len(got), len(want))
	}
}

// mergedListsOf walks a schema as a patch does. above has the descriptions of the fields around it, which ends a schema that contains itself.
func mergedListsOf(path string, field *openapi.ResourceSchema, above []string) (lists []string) {
	if field == nil || field.Schema.Description != "" && slices.Contains(above, field.Schema.Description) {
		return nil
	}
	above = append(above, field.Schema.Description)
	if strategy, keys := field.PatchStrategyAndKeyList(); strategy != "" && field.Schema.Type.Contains("array") {
		lists = append(lists, fmt.Sprint(path, " ", strategy, " ", keys))
		if field.Schema.Items != nil {
			lists = append(lists, mergedListsOf(path+"[]", field.Elements(), above)...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(field.Schema.Properties)) {
		lists = append(lists, mergedListsOf(path+"."+name, field.Field(name), above)...)
	}
	return lists
}
