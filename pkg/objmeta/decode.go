package objmeta

import (
	"encoding/json"
	"reflect"
	"strings"
)

// Decode reads a part of an unstructured object into a Go value, as [json.Unmarshal] would: it decodes what fits, and returns an error for the rest.
// For a struct without tags, it passes over the other keys unread, however large a spec's values or patches are.
func Decode[T any](value any, into *T) error {
	if fields, isMap := value.(map[string]any); isMap && reflect.TypeFor[T]().Kind() == reflect.Struct {
		wanted := map[string]any{}
		copyWanted(fields, wanted, reflect.TypeFor[T]())
		value = wanted
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, into)
}

// copyWanted copies the keys that name a field of a struct, and all keys if a field has a tag.
func copyWanted(from, into map[string]any, wanted reflect.Type) {
	for field := range wanted.Fields() {
		if field.Anonymous && field.Type.Kind() == reflect.Struct {
			copyWanted(from, into, field.Type)
		}
		for key, value := range from {
			if field.Tag != "" || strings.EqualFold(field.Name, key) {
				into[key] = value
			}
		}
	}
}
