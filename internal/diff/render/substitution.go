package render

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
)

// substituteKey opts an object out of substitution.
const substituteKey = "kustomize.toolkit.fluxcd.io/substitute"

// substitution fills in the variables of one Kustomization.
//
// Flux prints each object as YAML, substitutes in that text, and parses it again. So "${PORT}" can become a number.
// A value has no line breaks, and cannot reach beyond its own field. So here only the fields with a variable go that way.
type substitution struct {
	Variables
	// derived collects the values that a secret variable went into.
	derived *redact.Values
	// undefined collects the variables on which a strict substitution fails.
	undefined sets.Set[string]
	// reference matches a variable's name, and the operator of a default.
	reference *regexp.Regexp
	// expanded has the result for the JSON of each field. Objects often share their patches and labels.
	expanded map[string][]byte
}

func newSubstitution(variables Variables, derived *redact.Values) substitution {
	return substitution{variables, derived, sets.New[string](), regexp.MustCompile(`\$\{#?([_[:alpha:]]\w*)(:?[-=])?`), map[string][]byte{}}
}

func (s substitution) apply(object *unstructured.Unstructured) error {
	if object.GetLabels()[substituteKey] == fluxkustomize.DisabledValue || object.GetAnnotations()[substituteKey] == fluxkustomize.DisabledValue {
		return nil
	}
	if err := s.takeDefaultsInIdentity(object); err != nil {
		return err
	}
	substituted, err := s.within(object.Object)
	if err == nil {
		object.Object = substituted.(map[string]any)
	}
	return err
}

// takeDefaultsInIdentity lets an unknown variable have its default in a name or a namespace.
// Otherwise an object that moves into a template would read as deleted, and another as created.
func (s substitution) takeDefaultsInIdentity(object *unstructured.Unstructured) error {
	if s.Unknown != Keep {
		return nil
	}
	s.Unknown, s.expanded = KeepUnlessDefault, map[string][]byte{}
	for _, field := range []string{"name", "namespace"} {
		value, _, _ := unstructured.NestedString(object.Object, "metadata", field)
		if !hasVariable(value) {
			continue
		}
		expanded, err := expand(s, []any{value})
		if err == nil && len(expanded) == 1 {
			err = unstructured.SetNestedField(object.Object, expanded[0], "metadata", field)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hasVariable reports whether a key or a text has a ${NAME}, or a $$, which stands for one $.
func hasVariable(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			if hasVariable(key) || hasVariable(field) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, hasVariable)
	case string:
		return strings.Contains(value, "${") || strings.Contains(value, "$$")
	}
	return false
}

// within substitutes in a map or a list. It copies what it changes, since objects share their schemas.
func (s substitution) within(value any) (any, error) {
	if !hasVariable(value) {
		return value, nil
	}
	if items, isList := value.([]any); isList {
		return s.withinList(items)
	}
	copied := map[string]any{}
	for key, field := range value.(map[string]any) {
		var err error
		if _, isText := field.(string); hasVariable(key) || isText && hasVariable(field) {
			var entry map[string]any
			entry, err = expand(s, map[string]any{key: field})
			maps.Copy(copied, entry)
		} else {
			copied[key], err = s.within(field)
		}
		if err != nil {
			return nil, err
		}
	}
	return copied, nil
}

func (s substitution) withinList(items []any) (copied []any, err error) {
	for _, item := range items {
		done := []any{nil}
		if _, isText := item.(string); isText && hasVariable(item) {
			done, err = expand(s, []any{item})
		} else {
			done[0], err = s.within(item)
		}
		if err != nil {
			return nil, err
		}
		copied = append(copied, done...)
	}
	return copied, nil
}

// expand does as Flux does, for a map or a list with one entry.
func expand[Entry map[string]any | []any](s substitution, entry Entry) (result Entry, err error) {
	encoded, err := json.Marshal(entry)
	if err != nil {
		return nil, err
	}
	if _, isKnown := s.expanded[string(encoded)]; !isKnown {
		if s.expanded[string(encoded)], err = s.expandJSON(encoded); err != nil {
			return nil, err
		}
	}
	if err := json.Unmarshal(s.expanded[string(encoded)], &result); err != nil {
		return nil, err
	}
	s.taint(entry, result)
	return result, nil
}

func (s substitution) expandJSON(encoded []byte) ([]byte, error) {
	escaped := encoded
	if s.Unknown != AsFlux {
		escaped = s.escapeUnknown(slices.Clone(encoded))
	}
	template, err := yaml.JSONToYAML(escaped)
	if err != nil {
		return nil, err
	}
	evaluate := func(isStrict bool) (string, error) {
		return envsubst.Eval(string(template), func(name string) (string, bool) {
			value, isSet := s.Values[name]
			return strings.ReplaceAll(value, "\n", ""), isSet || !isStrict
		})
	}
	text, err := evaluate(true)
	if failure := fmt.Sprint(err); strings.Contains(failure, "variable not set (strict mode)") {
		s.undefined.Insert(strings.Trim(failure[strings.LastIndex(failure, " ")+1:], `"`))
		text, err = evaluate(false)
	}
	if err != nil {
		return nil, fmt.Errorf("variable substitution failed: %w", err)
	}
	expanded, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		return expanded, nil
	}
	// An unknown variable at both ends may hold the quotes. The whole field is unknown then.
	if ends := regexp.MustCompile(`"\$\$\{(\w+).*\$\$\{(\w+)[^}]*\}"`).FindSubmatch(escaped); ends != nil && bytes.Equal(ends[1], ends[2]) && len(escaped) > len(encoded) {
		return encoded, nil
	}
	// The parser's error may quote a secret, and its line numbers mean nothing to the user.
	return nil, fmt.Errorf("the value of %s makes the YAML invalid: put quotes into the value", strings.Join(s.namesIn(template), " or "))
}

func (s substitution) namesIn(template []byte) []string {
	names := sets.New[string]()
	for _, match := range s.reference.FindAllSubmatch(template, -1) {
		names.Insert(string(match[1]))
	}
	return sets.List(names)
}

// escapeUnknown doubles the $ of each unknown variable that is to be kept, which keeps its whole expression as written.
func (s substitution) escapeUnknown(encoded []byte) []byte {
	for _, at := range slices.Backward(s.reference.FindAllSubmatchIndex(encoded, -1)) {
		_, isKnown := s.Values[string(encoded[at[2]:at[3]])]
		isEscaped := at[0] > 0 && encoded[at[0]-1] == '$'
		takesDefault := at[4] >= 0 && s.Unknown == KeepUnlessDefault
		if !isKnown && !isEscaped && !takesDefault {
			encoded = slices.Insert(encoded, at[0], '$')
		}
	}
	return encoded
}

// taint finds the values that were made from a secret. Searching for the secret
// itself would miss short ones, and what ${NAME^^} or ${NAME:0:8} makes of it.
func (s substitution) taint(template, result any) {
	switch template := template.(type) {
	case map[string]any:
		fields, _ := result.(map[string]any)
		for key, value := range template {
			s.taint(value, fields[key])
		}
	case []any:
		items, _ := result.([]any)
		for i := range min(len(template), len(items)) {
			s.taint(template[i], items[i])
		}
	case string:
		if s.Secrets.Empty() {
			return
		}
		for _, match := range s.reference.FindAllStringSubmatch(template, -1) {
			if s.Secrets.In(s.Values[match[1]]) {
				s.derived.Add(result)
			}
		}
	}
}

// UnknownVariable matches a ${NAME} that was left in place, since its value is not known.
func UnknownVariable() *regexp.Regexp { return regexp.MustCompile(`\$\{[^}]*\}`) }
