package validate

import (
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// rules collects what an object of a built-in kind breaks. A field that is not set passes, since the API server gives it its default.
type rules struct {
	errs field.ErrorList
	// ofApply are the problems of a server-side apply.
	ofApply []Problem
}

func (r *rules) problems() []Problem { return append(problemsOf(r.errs), r.ofApply...) }

func (r *rules) add(errs ...*field.Error) { r.errs = append(r.errs, errs...) }

func (r *rules) require(at *field.Path, isSet bool) {
	if !isSet {
		r.add(field.Required(at, ""))
	}
}

func (r *rules) refuse(at *field.Path, isBroken bool, detail string) {
	if isBroken {
		r.add(field.Forbidden(at, detail))
	}
}

// form checks a text with one of Kubernetes' functions, such as IsDNS1123Label.
func (r *rules) form(at *field.Path, value string, check func(string) []string) {
	if value != "" {
		r.complain(at, check(value))
	}
}

func (r *rules) complain(at *field.Path, complaints []string) {
	if len(complaints) > 0 {
		r.add(field.Forbidden(at, complaints[0]))
	}
}

// name is for a text that is required, and has a form.
func (r *rules) name(at *field.Path, value string, check func(string) []string) {
	r.require(at, value != "")
	r.form(at, value, check)
}

func (r *rules) notNegative(at *field.Path, value *int32) {
	r.refuse(at, value != nil && *value < 0, "must not be negative")
}

func (r *rules) portNumber(at *field.Path, port int32) {
	r.complain(at, validation.IsValidPortNum(int(port)))
}

func (r *rules) port(at *field.Path, port intstr.IntOrString) {
	if port.Type == intstr.String {
		r.name(at, port.StrVal, validation.IsValidPortName)
	} else {
		r.portNumber(at, port.IntVal)
	}
}

func (r *rules) countOrPercent(at *field.Path, value *intstr.IntOrString) {
	switch {
	case value == nil:
	case value.Type == intstr.String:
		r.form(at, value.StrVal, validation.IsValidPercent)
	default:
		r.notNegative(at, &value.IntVal)
	}
}

// unique refuses a second item with the same name.
func (r *rules) unique(at *field.Path, name string, seen sets.Set[string]) {
	if name != "" && seen.Has(name) {
		r.add(field.Duplicate(at, name))
	}
	seen.Insert(name)
}

// uniqueKey is [rules.unique] for a list in which the API server itself allows duplicates.
func (r *rules) uniqueKey(at *field.Path, key string, seen sets.Set[string]) {
	if seen.Has(key) {
		r.ofApply = append(r.ofApply, Problem{DuplicateKey, at.String(), fmt.Sprintf("%s is in the list twice", key)})
	}
	seen.Insert(key)
}

func oneOf[Value ~string](r *rules, at *field.Path, value Value, supported ...Value) {
	if value != "" && !slices.Contains(supported, value) {
		r.add(field.NotSupported(at, value, supported))
	}
}

// countSet counts the alternatives that are set in a struct of pointers, such as the sources of a volume.
func countSet[Alternatives any](alternatives Alternatives) (count int) {
	for _, value := range reflect.ValueOf(alternatives).Fields() {
		if value.Kind() == reflect.Pointer && !value.IsNil() {
			count++
		}
	}
	return count
}
