package layout

import (
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// inferRoot finds the subdirectory that CI pushes as the cluster's artifact. The Kustomizations are inside it, and their paths start there.
// It is empty if the paths fit the top of the repository at least as well.
func (s *Scan) inferRoot() string {
	declared := slices.Clone(s.declared)
	for _, spec := range s.instances {
		declared = append(declared, kustomization{object: spec.kustomization(), file: spec.file})
	}
	var fitAsTheyAre int
	fits := map[string]int{}
	for _, k := range declared {
		named, _, _ := unstructured.NestedString(k.object.Object, "spec", "path")
		// The rest of a path may have a placeholder that each cluster fills in.
		first, _, _ := strings.Cut(strings.TrimPrefix(path.Clean("/"+named), "/"), "/")
		switch {
		case first == "":
		case s.BaseOf(first) != "":
			fitAsTheyAre++
		default:
			for dir := path.Dir(k.file); dir != "."; dir = path.Dir(dir) {
				if Exists(s.Abs(path.Join(dir, first))) {
					fits[dir]++
				}
			}
		}
	}
	var best string
	for _, dir := range slices.Sorted(maps.Keys(fits)) {
		if fits[dir] > max(fitAsTheyAre, fits[best]) {
			best = dir
		}
	}
	if best == "" {
		return ""
	}
	return s.Abs(best)
}
