package main

import (
	"maps"
	"reflect"
	"slices"
)

// operation is what the template fluxguard.change does at the end of a path.
type operation string

const (
	set   operation = "set"
	unset operation = "unset"
	// extend adds the items of Value to a list.
	extend operation = "extend"
	// drop takes the item with the name Value out of a list.
	drop operation = "drop"
)

// change leaves alone as much as it can, so that the changes of several components add up.
type change struct {
	Operation operation `json:"operation"`
	// Path has the keys of maps, and the names of the items of lists.
	Path  []string `json:"path"`
	Value any      `json:"value,omitempty"`
}

// compare returns the changes that turn one JSON value into another.
func compare(path []string, before, after any) []change {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	switch before := before.(type) {
	case map[string]any:
		if after, isMap := after.(map[string]any); isMap && len(before) > 0 {
			return compareFields(path, before, after, func(key string) change { return change{Operation: unset, Path: below(path, key)} })
		}
	case []any:
		after, _ := after.([]any)
		if len(after) > len(before) && reflect.DeepEqual(before, after[:len(before)]) {
			return []change{{extend, path, after[len(before):]}}
		}
		was, is := byName(before), byName(after)
		hasNewItem := slices.ContainsFunc(slices.Collect(maps.Keys(is)), func(name string) bool { return was[name] == nil })
		if was != nil && is != nil && !hasNewItem {
			return compareFields(path, was, is, func(name string) change { return change{drop, path, name} })
		}
	}
	return []change{{set, path, after}}
}

func compareFields(path []string, before, after map[string]any, remove func(key string) change) (changes []change) {
	for _, key := range slices.Sorted(maps.Keys(after)) {
		changes = append(changes, compare(below(path, key), before[key], after[key])...)
	}
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if _, stays := after[key]; !stays {
			changes = append(changes, remove(key))
		}
	}
	return changes
}

func below(path []string, step string) []string { return append(slices.Clone(path), step) }

// byName returns nil unless every item has a name.
func byName(items []any) map[string]any {
	named := map[string]any{}
	for _, item := range items {
		fields, _ := item.(map[string]any)
		name, hasName := fields["name"].(string)
		if !hasName {
			return nil
		}
		named[name] = item
	}
	return named
}
