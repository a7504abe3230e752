package compare

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Resolve returns a copy of live in which each difference is as wanted. The
// differences come from comparisons with that same live object.
func Resolve(live *unstructured.Unstructured, differences []Difference) (*unstructured.Unstructured, error) {
	if len(differences) == 0 {
		return live.DeepCopy(), nil
	}
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	// Pointers have indexes of the live lists, so lists grow at their ends, and
	// shrink last and from behind.
	var set, remove []operation
	for _, d := range differences {
		switch {
		case d.Wanted == nil:
			remove = append(remove, operation{Op: "remove", Path: d.Pointer})
		case d.Live != nil:
			set = append(set, operation{"replace", d.Pointer, d.Wanted})
		case d.item:
			set = append(set, operation{"add", d.Pointer[:strings.LastIndex(d.Pointer, "/")] + "/-", d.Wanted})
		default:
			set = append(set, operation{"add", d.Pointer, d.Wanted})
		}
	}
	slices.SortFunc(remove, func(a, b operation) int {
		return cmp.Or(cmp.Compare(len(b.Path), len(a.Path)), cmp.Compare(b.Path, a.Path))
	})
	remove = slices.CompactFunc(remove, func(a, b operation) bool { return a.Path == b.Path })

	encoded, err := json.Marshal(append(set, remove...))
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.DecodePatch(encoded)
	if err != nil {
		return nil, err
	}
	document, err := live.MarshalJSON()
	if err != nil {
		return nil, err
	}
	options := jsonpatch.NewApplyOptions()
	options.EnsurePathExistsOnAdd, options.AllowMissingPathOnRemove = true, true
	if document, err = patch.ApplyWithOptions(document, options); err != nil {
		return nil, fmt.Errorf("applying the differences: %w", err)
	}
	resolved := &unstructured.Unstructured{}
	return resolved, resolved.UnmarshalJSON(document)
}
