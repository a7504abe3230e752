// Package compare finds where a live object departs from what its manager
// wants, with no API server and no schema: the live object's managedFields
// tell which lists are keyed, which values are replaced whole, and who wrote what.
package compare

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Difference is one field in which the live object is not as wanted.
type Difference struct {
	// Path is for people: spec.containers[name=web].image. Pointer is the same
	// place in the live object as a JSON pointer, which Flux's ignore rules use.
	Path, Pointer string
	// Wanted is nil for a field that only the live object has, and Live for
	// one that it lacks.
	Wanted, Live any
	// Writer last wrote the live value. It is zero if nobody manages the field.
	Writer Writer

	// Foreign marks a field that another writer added and that an apply leaves
	// alone, so no dry-run would show it.
	Foreign bool
	// Doubtful marks a difference that the API server probably made itself, by
	// a default or a mutating webhook. Only a dry-run can tell.
	Doubtful bool
	// Atomic marks a part of a value that is managed as a whole. Its Writer manages
	// the defaults in it too.
	Atomic bool

	item bool // The field is an item of a keyed list.
}

// Writer is an entry of managedFields.
type Writer struct {
	Manager     string
	Applied     bool // By server-side apply, not by an update.
	Subresource string
	Time        time.Time
}

// Options say whose wishes are being compared.
type Options struct {
	// FieldManager is the name under which the wanted object is applied.
	FieldManager string
	// Applied is true when the wanted object is the one last applied. What the
	// manager still manages is then known to be as it left it.
	Applied bool
	// Updates also reports what the manager has written in an update and does not
	// want. That includes every default.
	Updates bool
}

// Local predicts a forced server-side apply of wanted. It errs on one side: if
// it returns only Foreign differences, the apply would change nothing.
func Local(wanted, live *unstructured.Unstructured, options Options) []Difference {
	w := walker{Options: options, scalable: isScalable(live)}
	root := rootOf(live)
	w.compare(root, content(wanted), content(live))
	if !options.Applied && appliedAtOtherVersion(live, options.FieldManager) {
		// The manager's fields are then named in that version's terms.
		w.differ(root.field("apiVersion"), live.GetAPIVersion(), live.GetAPIVersion(), true)
	}
	return w.found
}

// Exact compares the result of a dry-run with the live object.
func Exact(result, live *unstructured.Unstructured) []Difference {
	w := walker{exact: true}
	w.compare(rootOf(live), content(result), content(live))
	return w.found
}

// Foreign returns the fields that others manage and fieldManager does not. It
// serves where the wanted object is not known.
func Foreign(live *unstructured.Unstructured, fieldManager string) []Difference {
	w := walker{Options: Options{FieldManager: fieldManager}, scalable: isScalable(live)}
	w.foreign(rootOf(live), content(live))
	return w.found
}

// isScalable reports whether replicas without a field manager may come from scaling. In a custom kind they are the CRD's default.
func isScalable(object *unstructured.Unstructured) bool {
	return object.GroupVersionKind().Group == "apps"
}

// content is the part of an object that can drift.
func content(object *unstructured.Unstructured) map[string]any {
	fields := maps.Clone(object.Object)
	metadata, _ := fields["metadata"].(map[string]any)
	kept := map[string]any{}
	for _, key := range []string{"labels", "annotations"} {
		if values, _ := metadata[key].(map[string]any); len(values) > 0 {
			kept[key] = values
		}
	}
	fields["metadata"] = kept
	delete(fields, "status")
	if object.GetKind() == "Namespace" && object.GetAPIVersion() == "v1" {
		delete(fields, "spec") // It has only finalizers, which no apply can change.
	}
	return fields
}

type walker struct {
	Options
	// exact is true when the wanted side is the result of a dry-run.
	exact bool
	// scalable is true for a built-in kind with /scale.
	scalable bool
	found    []Difference
}

func (w *walker) differ(at place, wanted, live any, doubtful bool) {
	isAsApplied := w.Applied && at.managedBy(w.FieldManager)
	doubtful = doubtful || isAsApplied
	w.found = append(w.found, Difference{
		Path: strings.TrimPrefix(at.path, "."), Pointer: at.pointer, Wanted: wanted, Live: live, Writer: at.writer(), item: at.item, Atomic: at.atomic,
		Doubtful: doubtful && !w.exact,
	})
}

func (w *walker) compare(at place, wanted, live any) {
	switch wanted := wanted.(type) {
	case map[string]any:
		fields, isMap := live.(map[string]any)
		lacksEveryField := live == nil && len(wanted) > 0
		if isMap || lacksEveryField {
			w.compareMaps(at, wanted, fields)
		} else {
			w.differ(at, wanted, live, live == nil)
		}
	case []any:
		items, isList := live.([]any)
		switch {
		case isList && at.keyed():
			w.compareKeyed(at, wanted, items)
		case isList && len(items) == len(wanted):
			for i := range wanted {
				w.compare(at.index(i), wanted[i], items[i])
			}
		default:
			w.differ(at, wanted, live, live == nil && len(wanted) == 0)
		}
	case nil:
		isAsGoodAsUnset := live == "" && !w.exact
		if live != nil && !isAsGoodAsUnset {
			w.differ(at, nil, live, true)
		}
	default:
		if !sameScalar(wanted, live) {
			w.differ(at, wanted, live, live == nil && reflect.ValueOf(wanted).IsZero() && at.managedBy(w.FieldManager))
		}
	}
}

func (w *walker) compareMaps(at place, wanted, live map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		w.compare(at.field(key), wanted[key], live[key])
	}
	// Flux sends an empty strategy for a workload that names none. No kind
	// replaces its strategy whole, so what is inside is the server's.
	isStrategy := at.path == ".spec.strategy" || at.path == ".spec.updateStrategy"
	isEmptyStrategy := isStrategy && len(wanted) == 0 && !at.granular()
	if isEmptyStrategy && !w.exact {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(live)) {
		if _, isWanted := wanted[key]; !isWanted && live[key] != nil {
			w.unwanted(at.field(key), live[key])
		}
	}
}

func (w *walker) compareKeyed(at place, wanted, live []any) {
	places := at.items(live)
	paired := make([]int, len(wanted))
	taken := make([]bool, len(live))
	find := at.finder(live, taken)
	reordered, last := false, -1
	for i, item := range wanted {
		paired[i] = find(item)
		if paired[i] >= 0 {
			taken[paired[i]] = true
			reordered, last = reordered || paired[i] < last, paired[i]
		}
	}
	if reordered {
		w.differ(at, wanted, live, true)
		if w.exact {
			return
		}
	}
	for i, item := range wanted {
		if j := paired[i]; j >= 0 {
			w.compare(places[j], item, live[j])
		} else {
			w.differ(at.itemAt(i, item, at.keyNames()), item, nil, false)
		}
	}
	for j, item := range live {
		if !taken[j] {
			w.unwanted(places[j], item)
		}
	}
}

// unwanted judges a live value that the wanted object does not mention.
func (w *walker) unwanted(at place, live any) {
	isFromUpdate := w.Updates && at.managedBy(w.FieldManager)
	switch {
	case w.exact:
		w.remove(at, live, false)
	case at.atomic:
		// An apply replaces all of the enclosing value, and the server then
		// fills in its defaults again.
		if own := at.managedBy(w.FieldManager); !own || !w.Applied {
			w.remove(at, live, len(at.managers) == 0 || isDefault(at.name, live))
		}
	case at.appliedBy(w.FieldManager) || isFromUpdate:
		if fields, isMap := live.(map[string]any); isMap && at.granular() && !at.item && at.shared() {
			w.compareMaps(at, nil, fields)
			return
		}
		if items, isList := live.([]any); isList && at.keyed() && at.shared() {
			w.compareKeyed(at, nil, items)
			return
		}
		w.remove(at, live, false)
	default:
		w.foreign(at, live)
	}
}

// remove reports a live value that an apply would remove. It reports labels and annotations one by one, so that each can be ignored.
func (w *walker) remove(at place, live any, doubtful bool) {
	fields, _ := live.(map[string]any)
	isMetadata := at.name == "labels" || at.name == "annotations"
	if isMetadata && len(fields) > 0 {
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			w.differ(at.field(key), nil, fields[key], doubtful || isDefault(key, fields[key]))
		}
		return
	}
	w.differ(at, nil, live, doubtful)
}

// foreign reports what others manage at or below a place: a list item as a whole,
// a map field by field.
func (w *walker) foreign(at place, live any) {
	fields, isMap := live.(map[string]any)
	items, _ := live.([]any)
	// A field without a manager is a default, except that scaling such a field leaves it without one.
	mayBeScaled := w.scalable && at.pointer == "/spec/replicas"
	isAddedItem := at.item && at.created()
	isWhole := isAddedItem || !at.granular()
	switch {
	case len(at.managers) == 0 && !mayBeScaled:
	case isWhole && !at.managedBy(w.FieldManager):
		if !isMap || len(fields) > 0 {
			w.differ(at, nil, live, isDefault(at.name, live))
			w.found[len(w.found)-1].Foreign = true
		}
	case !at.granular():
	case isMap:
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			w.foreign(at.field(key), fields[key])
		}
	default:
		for i, item := range at.items(items) {
			w.foreign(item, items[i])
		}
	}
}

func sameScalar(a, b any) bool {
	switch a := a.(type) {
	case int64:
		return b == a || b == float64(a)
	case float64:
		whole, isWhole := b.(int64)
		if isWhole {
			return float64(whole) == a
		}
	}
	return a == b
}
