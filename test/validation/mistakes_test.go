package validation_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// place is a field of a map, and the map above that one. above is nil at the top.
type place struct {
	path         string
	above, owner map[string]any
	key          string
}

// placesIn passes over what names the object's type, and the schema of a CRD, which has more fields than all other objects together.
func placesIn(path string, above, owner map[string]any) (places []place) {
	for _, key := range slices.Sorted(maps.Keys(owner)) {
		at := path + "." + key
		if slices.Contains([]string{".apiVersion", ".kind", ".metadata.namespace", ".status"}, at) {
			continue
		}
		if at != ".metadata" && at != ".metadata.name" {
			places = append(places, place{at, above, owner, key})
		}
		items, isList := owner[key].([]any)
		if !isList {
			items = []any{owner[key]}
		}
		for _, item := range items {
			if fields, isMap := item.(map[string]any); isMap && key != "openAPIV3Schema" {
				places = append(places, placesIn(at, owner, fields)...)
			}
		}
	}
	return places
}

// mistake changes an object at one place. It is false if it does not fit the value there.
type mistake struct {
	name string
	make func(place) bool
}

func ofValue[Value any](name string, change func(Value) any) mistake {
	return mistake{name, func(p place) bool {
		value, fits := p.owner[p.key].(Value)
		if fits {
			p.owner[p.key] = change(value)
		}
		return fits
	}}
}

// mistakes are those that people make in YAML.
func mistakes() []mistake {
	return []mistake{
		{"a misspelt key", func(p place) bool {
			p.owner[p.key[:len(p.key)-1]] = p.owner[p.key]
			delete(p.owner, p.key)
			return true
		}},
		{"a forgotten field", func(p place) bool { delete(p.owner, p.key); return true }},
		{"too little indentation", func(p place) bool {
			if p.above == nil || p.above[p.key] != nil {
				return false
			}
			p.above[p.key] = p.owner[p.key]
			delete(p.owner, p.key)
			return true
		}},
		ofValue("a number in quotes", func(n int64) any { return strconv.FormatInt(n, 10) }),
		ofValue("a boolean in quotes", func(b bool) any { return strconv.FormatBool(b) }),
		ofValue("a number for a text", func(string) any { return int64(8080) }),
		ofValue("a negative number", func(n int64) any { return -n - 1 }),
		ofValue("digits too many", func(n int64) any { return n*1000 + 70000 }),
		ofValue("an empty variable", func(string) any { return "" }),
		ofValue("a misspelt value", func(s string) any { return s + "s" }),
		ofValue("an underscore", func(s string) any { return s + "_v2" }),
		ofValue("the wrong case", func(s string) any {
			if lower := strings.ToLower(s); lower != s {
				return lower
			}
			return strings.ToUpper(s)
		}),
		ofValue("a forgotten dash", func(items []any) any { return append(items, nil)[0] }),
		ofValue("a dash too many", func(fields map[string]any) any { return []any{fields} }),
		ofValue("an item pasted twice", func(items []any) any { return append(items, items[:min(1, len(items))]...) }),
	}
}

// makeMistake changes an object, and says how.
func makeMistake(random *rand.Rand, object map[string]any) (name, path string) {
	places, all := placesIn("", nil, object), mistakes()
	for len(places) > 0 {
		if at, m := places[random.IntN(len(places))], all[random.IntN(len(all))]; m.make(at) {
			return m.name, at.path
		}
	}
	return "", ""
}
