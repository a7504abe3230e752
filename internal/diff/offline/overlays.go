package offline

import (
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
	// To compare the overlays inside a directory together would let one hide a deletion in another.
	return slices.DeleteFunc(sets.List(clashing), func(outer string) bool {
		return slices.ContainsFunc(clashing.UnsortedList(), func(inner string) bool { return outer != inner && layout.Contains(outer, inner) })
	})
}

// overlaysAmong returns the directories that the versions of one object come from, if there are several.
func (v *view) overlaysAmong(claims []*object) []string {
	var files []string
	overlays := sets.New[string]()
	for _, o := range claims {
		if o.node.isPart() && v.reader.IsDir(v.side.Abs(o.node.Name)) {
			overlays.Insert(o.node.Name)
		} else if o.node.isPart() {
			files = append(files, o.node.Name)
		}
	}
	for i, file := range files {
		for _, other := range files[:i] {
			overlays.Insert(v.side.TwinsAround(file, other)...)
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
