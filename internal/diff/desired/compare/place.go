package compare

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// place is a position in the live object, with what each entry of
// managedFields says about it.
type place struct {
	path, pointer string
	// name is the field's name, and item is true for an item of a keyed list.
	name string
	item bool
	// atomic is true inside a value that is managed, and so replaced, as a whole.
	atomic   bool
	managers []manager
}

// manager is a writer with its part of fieldsV1: "f:NAME" for a field,
// "k:{KEYS}" and "v:VALUE" for list items, and "." for the place itself.
type manager struct {
	*Writer
	fields map[string]any
}

func managedFields(live *unstructured.Unstructured) []map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(live.Object, "metadata", "managedFields")
	list, _ := value.([]any)
	entries := make([]map[string]any, len(list))
	for i, entry := range list {
		entries[i], _ = entry.(map[string]any)
	}
	return entries
}

func rootOf(live *unstructured.Unstructured) place {
	var root place
	for _, entry := range managedFields(live) {
		text := func(key string) string { value, _ := entry[key].(string); return value }
		writer := &Writer{Manager: text("manager"), Applied: text("operation") == "Apply", Subresource: text("subresource")}
		writer.Time, _ = time.Parse(time.RFC3339, text("time")) // Some entries have none.
		fields, _ := entry["fieldsV1"].(map[string]any)
		root.managers = append(root.managers, manager{writer, fields})
	}
	return root
}

func appliedAtOtherVersion(live *unstructured.Unstructured, manager string) bool {
	return slices.ContainsFunc(managedFields(live), func(entry map[string]any) bool {
		return entry["manager"] == manager && entry["apiVersion"] != live.GetAPIVersion()
	})
}

// granular reports whether anyone manages a part of the value apart from the rest.
func (p place) granular() bool {
	return slices.ContainsFunc(p.managers, func(m manager) bool { return len(m.fields) > 0 })
}

func (p place) managedBy(name string) bool {
	return slices.ContainsFunc(p.managers, func(m manager) bool { return m.Manager == name })
}

func (p place) appliedBy(name string) bool {
	return slices.ContainsFunc(p.managers, func(m manager) bool { return m.Manager == name && m.Applied })
}

func (p place) shared() bool {
	return slices.ContainsFunc(p.managers, func(m manager) bool { return m.Manager != p.managers[0].Manager })
}

// created reports whether anyone manages the place itself, and not just its parts.
func (p place) created() bool { return slices.ContainsFunc(p.managers, manager.managesPlace) }

func (m manager) managesPlace() bool { return len(m.fields) == 0 || m.fields["."] != nil }

// writer returns the field manager that wrote here last. One that manages the place itself comes before one that manages only a part.
func (p place) writer() Writer {
	var latest Writer
	created := p.created()
	for _, m := range p.managers {
		counts := m.managesPlace() || !created
		isLater := latest.Manager == "" || m.Time.After(latest.Time)
		if counts && isLater {
			latest = *m.Writer
		}
	}
	return latest
}

func (p place) child(step, token, key string) place {
	child := place{path: p.path + step, pointer: p.pointer + "/" + token}
	// The object, its metadata and its labels and annotations always merge.
	merges := p.path == "" || p.path == ".metadata" || p.path == ".metadata.labels" || p.path == ".metadata.annotations"
	if !merges && !p.granular() {
		child.atomic, child.managers = true, p.managers
		return child
	}
	for _, m := range p.managers {
		if fields, found := m.fields[key].(map[string]any); found {
			child.managers = append(child.managers, manager{m.Writer, fields})
		}
	}
	return child
}

func (p place) field(name string) place {
	step, token := "."+name, name
	if strings.ContainsAny(name, "./[]~ ") {
		step, token = "["+name+"]", strings.ReplaceAll(strings.ReplaceAll(name, "~", "~0"), "/", "~1")
	}
	child := p.child(step, token, "f:"+name)
	child.name = name
	return child
}

// index steps into a list that is replaced whole.
func (p place) index(i int) place {
	return place{path: fmt.Sprintf("%s[%d]", p.path, i), pointer: p.pointer + "/" + strconv.Itoa(i), atomic: true, managers: p.managers}
}

// keyed reports whether the place is a list that merges item by item.
func (p place) keyed() bool {
	for _, m := range p.managers {
		for key := range m.fields {
			if strings.HasPrefix(key, "k:") || strings.HasPrefix(key, "v:") {
				return true
			}
		}
	}
	return false
}

// keyNames returns the fields that identify an item; a set of scalars has none.
func (p place) keyNames() []string {
	names := map[string]any{}
	for _, m := range p.managers {
		for key := range m.fields {
			if encoded, isKey := strings.CutPrefix(key, "k:"); isKey && json.Unmarshal([]byte(encoded), &names) == nil {
				return slices.Sorted(maps.Keys(names))
			}
		}
	}
	return nil
}

// identity returns an item's name in a path, and in fieldsV1.
func identity(item any, keyNames []string) (step, key string) {
	fields, isMap := item.(map[string]any)
	if !isMap {
		return fmt.Sprintf("[%v]", item), "v:" + canonical(item)
	}
	keys := map[string]any{}
	var pairs []string
	for _, name := range keyNames {
		if value := fields[name]; value != nil {
			keys[name] = value
			pairs = append(pairs, fmt.Sprintf("%s=%v", name, value))
		}
	}
	return "[" + strings.Join(pairs, ",") + "]", "k:" + canonical(keys)
}

func canonical(value any) string {
	encoded, _ := json.Marshal(value) // It was decoded from JSON.
	return string(encoded)
}

// items returns the place of each item of a keyed list.
func (p place) items(live []any) []place {
	keyNames := p.keyNames()
	places := make([]place, len(live))
	for i, item := range live {
		places[i] = p.itemAt(i, item, keyNames)
	}
	return places
}

func (p place) itemAt(i int, item any, keyNames []string) place {
	step, key := identity(item, keyNames)
	child := p.child(step, strconv.Itoa(i), key)
	child.item = true
	return child
}

// finder returns a function that gives the index of the live item with a wanted
// item's key, or -1. A part of the key that the wanted item leaves out has a
// default, which is then assumed to be the live one.
func (p place) finder(live []any, taken []bool) func(wanted any) int {
	keyNames := p.keyNames()
	same := func(wanted, item any) bool {
		want, isMap := wanted.(map[string]any)
		if !isMap {
			return reflect.DeepEqual(wanted, item)
		}
		have, _ := item.(map[string]any)
		return !slices.ContainsFunc(keyNames, func(name string) bool {
			return want[name] != nil && !reflect.DeepEqual(want[name], have[name])
		})
	}
	return func(wanted any) int {
		for i, item := range live {
			if !taken[i] && same(wanted, item) {
				return i
			}
		}
		return -1
	}
}
