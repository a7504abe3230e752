package render

import "reflect"

// deepCopy takes the place of the template function. Sprig's walks every byte of every file when a chart copies its context,
// which is nine tenths of the time of the heaviest charts. A template can change only maps, so this copies those, and the lists around them.
func deepCopy(value any) any {
	if items, isList := value.([]any); isList && items != nil {
		copied := make([]any, len(items))
		for i, item := range items {
			copied[i] = deepCopy(item)
		}
		return copied
	}
	original := reflect.ValueOf(value)
	if original.Kind() != reflect.Map || original.IsNil() || !original.CanConvert(reflect.TypeFor[map[string]any]()) {
		return value
	}
	copied := make(map[string]any, original.Len())
	for key, field := range original.Convert(reflect.TypeFor[map[string]any]()).Interface().(map[string]any) {
		copied[key] = deepCopy(field)
	}
	return reflect.ValueOf(copied).Convert(original.Type()).Interface() // Helm's Values have methods.
}
