// Package redact keeps secret values out of reports while still showing that
// they changed.
package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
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

// Add records every scalar in a JSON value as secret: plain, and as a
// template would encode it in base64, JSON or a URL.
func (v *Values) Add(value any) {
	AnyScalar(value, func(text string) bool {
		v.add(text)
		v.add(base64.StdEncoding.EncodeToString([]byte(text)))
		v.add(url.QueryEscape(text))
		encoded, _ := json.Marshal(text) // A string always encodes.
		for _, quoted := range []string{string(encoded), strconv.Quote(text)} {
			v.add(quoted[1 : len(quoted)-1])
		}
		return false
	})
}

// AddLines is Add for values that a template may trim or indent: each line of
// one is a secret by itself. A switch is none: hiding every true would show it too.
func (v *Values) AddLines(value any) {
	AnyScalar(value, func(text string) bool {
		if text == "true" || text == "false" {
			return false
		}
		v.Add(text)
		for line := range strings.Lines(text) {
			v.Add(strings.TrimSpace(line))
		}
		return false
	})
}

// AddFormer records what former has wherever current has a secret: the
// secret as it was before it was rotated.
func (v *Values) AddFormer(current, former any) {
	if fields, isMap := current.(map[string]any); isMap {
		formerFields, _ := former.(map[string]any)
		for key, value := range fields {
			v.AddFormer(value, formerFields[key])
		}
	} else if v.In(current) && !reflect.DeepEqual(current, former) {
		v.AddLines(former)
	}
}

// AddLost records what former has and current does not: it may have come from
// a Secret that is gone.
func (v *Values) AddLost(current, former any) {
	if fields, isMap := former.(map[string]any); isMap {
		currentFields, _ := current.(map[string]any)
		for key, value := range fields {
			v.AddLost(currentFields[key], value)
		}
	} else if !reflect.DeepEqual(current, former) {
		v.AddLines(former)
	}
}

// Distinctive returns the secrets that are too long to turn up by chance.
func (v *Values) Distinctive() *Values {
	long := &Values{}
	for _, fragment := range v.fragments {
		long.add(fragment)
	}
	return long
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

// Empty reports whether there is nothing to hide.
func (v *Values) Empty() bool { return len(v.whole) == 0 }

// In reports whether a JSON value has a secret anywhere.
func (v *Values) In(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			if v.within(key) || v.In(field) {
				return true
			}
		}
		return false
	case []any:
		return slices.ContainsFunc(value, v.In)
	}
	return AnyScalar(value, func(text string) bool { return v.whole[text] || v.within(text) })
}

// within reports whether a secret is a part of text.
func (v *Values) within(text string) bool {
	return slices.ContainsFunc(v.fragments, func(fragment string) bool { return strings.Contains(text, fragment) })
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

// AnyScalar reports whether the text of any scalar in a JSON value matches.
func AnyScalar(value any, match func(string) bool) bool {
	each := func(item any) bool { return AnyScalar(item, match) }
	switch value := value.(type) {
	case nil:
		return false
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), each)
	case []any:
		return slices.ContainsFunc(value, each)
	case string:
		return match(value)
	case float64: // Helm's values have whole numbers so too.
		return match(strconv.FormatFloat(value, 'f', -1, 64)) || match(fmt.Sprint(value))
	default:
		return match(fmt.Sprint(value))
	}
}

// IsCopy reports whether a value in a Secret's metadata has the Secret itself,
// as the annotations do in which kubectl and kapp keep what they last applied.
func IsCopy(value any) bool {
	return AnyScalar(value, func(text string) bool {
		return strings.Contains(text, `"data"`) || strings.Contains(text, `"stringData"`)
	})
}

// IsSecret reports whether an object, which may be nil, is a Secret.
func IsSecret(object *unstructured.Unstructured) bool {
	return object != nil && object.GetKind() == "Secret" && object.GetAPIVersion() == "v1"
}
