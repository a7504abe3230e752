// Package mirror says which URL takes the place of another.
package mirror

import (
	"maps"
	"slices"
	"strings"
)

// Map has, for the start of a URL, what takes its place.
type Map map[string]string

// Of applies the longest entry that fits a URL. It is false if none does.
func (m Map) Of(url string) (string, bool) {
	for _, original := range slices.Backward(slices.Sorted(maps.Keys(m))) {
		if rest, isMirrored := strings.CutPrefix(url+"/", strings.TrimSuffix(original, "/")+"/"); isMirrored {
			return strings.TrimSuffix(strings.TrimSuffix(m[original], "/")+"/"+rest, "/"), true
		}
	}
	return url, false
}
