package validate

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/render"
)

// unknowns are the paths of the values that cannot be known without a cluster. Each path has a dot before every key and index.
type unknowns []string

// touch reports whether a field is unknown, or has an unknown value below it. A rule about such a field cannot be judged.
func (u unknowns) touch(field string) bool {
	path := strings.TrimSuffix("."+strings.NewReplacer("[", ".", "]", "").Replace(field), ".")
	return slices.ContainsFunc(u, func(unknown string) bool { return strings.HasPrefix(unknown+".", path+".") })
}

// withoutUnknowns returns a copy of an object as Flux would send it. A value that is encrypted, made up by a chart,
// or nothing but a variable has no known type, and becomes null. A variable within a text becomes a letter.
func withoutUnknowns(object *unstructured.Unstructured, hasVariables bool) (*unstructured.Unstructured, unknowns) {
	var found unknowns
	variable := render.UnknownVariable()
	fill := func(path, text string) string {
		if !hasVariables || !strings.Contains(text, "${") {
			return text
		}
		found = append(found, path)
		return variable.ReplaceAllString(text, "x")
	}
	var visit func(path string, value any) any
	visit = func(path string, value any) any {
		switch value := value.(type) {
		case map[string]any:
			copied := make(map[string]any, len(value))
			for key, field := range value {
				copied[fill(path, key)] = visit(path+"."+key, field)
			}
			return copied
		case []any:
			copied := make([]any, len(value))
			for i, item := range value {
				copied[i] = visit(path+"."+strconv.Itoa(i), item)
			}
			return copied
		case string:
			isVariable := hasVariables && strings.HasPrefix(value, "${") && variable.FindString(value) == value
			isMadeUp := strings.HasPrefix(value, render.Generated+"-") || strings.HasSuffix(path, ".caBundle")
			if isVariable || isMadeUp || strings.HasPrefix(value, "ENC[") {
				found = append(found, path)
				return nil
			}
			return fill(path, value)
		}
		return value
	}
	fields := map[string]any{}
	for key, value := range object.Object {
		if key != "status" && (key != "sops" || !render.Encrypted(object)) {
			fields[key] = visit("."+key, value)
		}
	}
	return &unstructured.Unstructured{Object: fields}, found
}
