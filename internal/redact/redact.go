// Package redact keeps secret values out of reports while still showing that
// they changed.
package redact

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Hidden stands in for a secret value.
const Hidden = "***"

// minFragment is the shortest secret that is looked for inside longer text.
// Shorter ones, such as "80" or "true", count only as a whole value.
const minFragment = 6

// Values is a set of secret values. The zero value is empty.
type Values struct {
	whole     map[string]bool
	fragments []string
}

// Add records every scalar in a JSON value as secret, plain and in base64.
func (v *Values) Add(value any) {
	anyScalar(value, func(text string) bool {
		v.add(text)
		v.add(base64.StdEncoding.EncodeToString([]byte(text)))
		return false
	})
}

func (v *Values) add(text string) {
	if text == "" || v.whole[text] {
		return
	}
	if v.whole == nil {
		v.whole = map[string]bool{}
	}
	v.whole[text] = true
	if len(text) >= minFragment {
		v.fragments = append(v.fragments, text)
	}
}

// Merge adds another set, which may be nil.
func (v *Values) Merge(other *Values) {
	if other != nil {
		for text := range other.whole {
			v.add(text)
		}
	}
}

// In reports whether a JSON value holds a secret anywhere.
func (v *Values) In(value any) bool {
	return len(v.whole) > 0 && anyScalar(value, func(text string) bool {
		return v.whole[text] || slices.ContainsFunc(v.fragments, func(f string) bool { return strings.Contains(text, f) })
	})
}

// Text hides secrets in free text, such as an error that quotes its input.
func (v *Values) Text(text string) string {
	longestFirst := func(a, b string) int { return cmp.Compare(len(b), len(a)) }
	for _, fragment := range slices.SortedFunc(slices.Values(v.fragments), longestFirst) {
		text = strings.ReplaceAll(text, fragment, Hidden)
	}
	for secret := range v.whole {
		text = strings.ReplaceAll(text, `"`+secret+`"`, `"`+Hidden+`"`)
	}
	return text
}

func anyScalar(value any, match func(string) bool) bool {
	each := func(item any) bool { return anyScalar(item, match) }
	switch value := value.(type) {
	case nil:
		return false
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), each)
	case []any:
		return slices.ContainsFunc(value, each)
	case string:
		return match(value)
	default:
		return match(fmt.Sprint(value))
	}
}

// IsSecret reports whether an object, which may be nil, is a Secret.
func IsSecret(object *unstructured.Unstructured) bool {
	return object != nil && object.GetKind() == "Secret" && object.GetAPIVersion() == "v1"
}
