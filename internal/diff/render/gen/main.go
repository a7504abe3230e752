// Command gen writes what a strategic merge patch needs of kustomize's built-in schema into the file that it is given.
package main

import (
	"encoding/json"
	"log"
	"maps"
	"os"
	"slices"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

const kindsExtension = "x-kubernetes-group-version-kind"

func main() {
	content, err := json.MarshalIndent(map[string]spec.Definitions{"definitions": definitions()}, "", "\t")
	if err == nil {
		err = os.WriteFile(os.Args[1], append(content, '\n'), 0o600)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// definitions has one definition for all the kinds that merge alike, under the name of the first.
func definitions() spec.Definitions {
	builtIn, definitions, names := openapi.Schema().Definitions, spec.Definitions{}, map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(builtIn)) {
		kinds, isKind := builtIn[name].Extensions[kindsExtension].([]any)
		merged := mergedLists(&openapi.ResourceSchema{Schema: new(builtIn[name])}, 0)
		if !isKind || merged == nil {
			continue
		}
		shape, _ := json.Marshal(merged) // It was decoded from JSON.
		if names[string(shape)] == "" {
			names[string(shape)] = name
		}
		earlier, _ := definitions[names[string(shape)]].Extensions[kindsExtension].([]any)
		merged.AddExtension(kindsExtension, slices.Concat(earlier, kinds))
		definitions[names[string(shape)]] = *merged
	}
	return definitions
}

// mergedLists returns a schema with only the lists that are merged, and the fields that lead to them. It is nil if there are none.
// kustomize replaces any other list whole, as it does one without a schema.
func mergedLists(field *openapi.ResourceSchema, depth int) *spec.Schema {
	const maxDepth = 12 // Only the schema in a CRD is deeper, since it contains itself.
	if field == nil || depth > maxDepth {
		return nil
	}
	if strategy, _ := field.PatchStrategyAndKey(); field.Schema.Type.Contains("array") {
		if strategy == "" {
			return nil
		}
		list := spec.ArrayProperty(mergedLists(field.Elements(), depth+1))
		list.Extensions = field.Schema.Extensions
		return list
	}
	object := &spec.Schema{}
	for name := range field.Schema.Properties {
		if merged := mergedLists(field.Field(name), depth+1); merged != nil {
			object.SetProperty(name, *merged)
		}
	}
	if len(object.Properties) == 0 {
		return nil
	}
	return object
}
