package layout

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/pkg/flux"
)

// inferRoot finds the subdirectory that CI pushes as the cluster's artifact. The Kustomizations are inside it, and their paths start there.
// It is empty if the paths fit the top of the repository at least as well.
func (s *Scan) inferRoot() string {
	// An ArtifactGenerator puts the files wherever it likes.
	declared := slices.DeleteFunc(slices.Clone(s.declared), func(k kustomization) bool { return k.source.Kind == flux.ExternalArtifactKind().Kind })
	for _, spec := range s.instances {
		declared = append(declared, kustomization{path: spec.Sync.Path, file: spec.file})
	}
	// A retired tree may have more Kustomizations than the present one.
	retired := regexp.MustCompile(`(?i)(^|/)(\.[^/]+|_?(archived?|deprecated|old))/`)
	var fitAsTheyAre int
	fits := map[string]int{}
	for _, k := range declared {
		// The rest of a path may have a placeholder that each cluster fills in.
		first, _, _ := strings.Cut(strings.TrimPrefix(path.Clean("/"+k.path), "/"), "/")
		switch {
		case first == "" || retired.MatchString(k.file):
		case s.BaseOf(first) != "":
			fitAsTheyAre++
		default:
			for dir := path.Dir(k.file); dir != "."; dir = path.Dir(dir) {
				if s.Disk.Exists(s.Abs(path.Join(dir, first))) {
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
