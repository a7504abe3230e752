package offline

import (
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/offline/layout"
)

// clashingParts returns the directories that render the same objects as another does. They are overlays for different clusters.
func (c *comparison) clashingParts() []string {
	clashing := sets.New[string]()
	for _, v := range c.views() {
		for _, claims := range v.state.claims {
			if len(claims) > 1 {
				clashing.Insert(v.overlaysAmong(claims)...)
			}
		}
	}
	return slices.DeleteFunc(sets.List(clashing), func(inner string) bool {
		return slices.ContainsFunc(clashing.UnsortedList(), func(outer string) bool { return outer != inner && layout.Contains(outer, inner) })
	})
}

// overlaysAmong returns the directories that the versions of one object come from, if there are several.
// For a plain manifest, that is the outermost directory that has no other version.
func (v *view) overlaysAmong(claims []*object) []string {
	overlays := sets.New[string]()
	for _, o := range claims {
		if !o.node.isPart() {
			continue
		}
		hasOther := func(dir string) bool {
			return slices.ContainsFunc(claims, func(other *object) bool { return other.node != o.node && layout.Contains(dir, other.node.Name) })
		}
		overlay := o.node.Name
		if !v.reader.IsDir(v.side.Abs(overlay)) {
			for overlay != "." && !hasOther(path.Dir(overlay)) {
				overlay = path.Dir(overlay)
			}
		}
		if overlay != "." && v.reader.IsDir(v.side.Abs(overlay)) {
			overlays.Insert(overlay)
		}
	}
	if overlays.Len() < 2 {
		return nil
	}
	return overlays.UnsortedList()
}

// byOverlay returns a scope for each overlay. Each also has the parts that are no overlays, such as a directory of sources.
func (s *scope) byOverlay() (scopes []*scope) {
	if len(s.without) > 0 {
		return nil
	}
	for i, overlay := range s.overlays {
		scopes = append(scopes, &scope{title: overlay, dir: s.dir, without: slices.Concat(s.overlays[:i], s.overlays[i+1:])})
	}
	return scopes
}
