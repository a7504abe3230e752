package live

import (
	"path"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
)

// Schema is the part of a kind's OpenAPI schema that says what its defaults are. Nil has none.
type Schema struct {
	Default    any                `json:"default"`
	Properties map[string]*Schema `json:"properties"`
	Items      *Schema            `json:"items"`
	Values     *valuesSchema      `json:"additionalProperties"`
	Kinds      []struct {
		Kind string `json:"kind"`
	} `json:"x-kubernetes-group-version-kind"`
}

// valuesSchema is additionalProperties, which is either a schema or a boolean.
type valuesSchema struct{ Schema }

func (v *valuesSchema) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return nil
	}
	return json.Unmarshal(data, &v.Schema)
}

// Schema returns a kind's OpenAPI schema, or nil if the API server does not publish one. Every user may read that, unlike the CRD.
func (c *Cluster) Schema(kind schema.GroupVersionKind) *Schema {
	schemas, _ := c.schemas.get(kind.GroupVersion(), func() (map[string]*Schema, error) { return c.readSchemas(kind.GroupVersion()) })
	return schemas[kind.Kind]
}

func (c *Cluster) readSchemas(version schema.GroupVersion) (map[string]*Schema, error) {
	published, err := c.clientset.Discovery().OpenAPIV3().Paths()
	group := published[path.Join("apis", version.String())]
	if group == nil {
		return nil, err
	}
	encoded, err := group.Schema(runtime.ContentTypeJSON)
	if err != nil {
		return nil, err
	}
	var document struct {
		Components struct {
			Schemas map[string]*Schema `json:"schemas"`
		} `json:"components"`
	}
	err = json.Unmarshal(encoded, &document)
	byKind := map[string]*Schema{}
	for _, s := range document.Components.Schemas {
		if len(s.Kinds) == 1 {
			byKind[s.Kinds[0].Kind] = s
		}
	}
	return byKind, err
}

// IsDefault reports whether a value is what the API server fills in at a JSON pointer.
func (s *Schema) IsDefault(pointer string, value any) bool {
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for _, token := range strings.Split(pointer, "/")[1:] {
		s = s.child(unescape.Replace(token))
	}
	return s != nil && s.Default != nil && s.fills(s.Default, value)
}

// child returns the schema of a field, or for a list that of its items. It is nil if there is none.
func (s *Schema) child(name string) *Schema {
	switch {
	case s == nil:
		return nil
	case s.Items != nil:
		return s.Items
	case s.Values != nil:
		return &s.Values.Schema
	}
	return s.Properties[name]
}

// fills reports whether value is what the API server makes of given when it fills in the nested defaults.
func (s *Schema) fills(given, value any) bool {
	switch given := given.(type) {
	case map[string]any:
		fields, _ := value.(map[string]any)
		for name, field := range fields {
			child, start := s.child(name), given[name]
			if start == nil && child != nil {
				start = child.Default
			}
			if !child.fills(start, field) {
				return false
			}
		}
		return fields != nil && len(fields) >= len(given)
	case []any:
		items, _ := value.([]any)
		return slices.EqualFunc(given, items, s.child("0").fills)
	}
	return reflect.DeepEqual(given, value)
}
