package objmeta

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// Decode reads a part of an unstructured object into a Go value, as [json.Unmarshal] would: it decodes what fits, and returns an error for the rest.
// For a struct without tags, it passes over the other keys unread, however large a spec's values or patches are.
func Decode[T any](value any, into *T) error {
	if fields, isMap := value.(map[string]any); isMap && reflect.TypeFor[T]().Kind() == reflect.Struct {
		known, wanted := reflect.VisibleFields(reflect.TypeFor[T]()), map[string]any{}
		for key, field := range fields {
			if slices.ContainsFunc(known, func(f reflect.StructField) bool { return strings.EqualFold(f.Name, key) || f.Tag != "" }) {
				wanted[key] = field
			}
		}
		value = wanted
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, into)
}
