package offline

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// clashingParts returns the kustomize directories that render the same objects as another does. They are overlays for different clusters.
func (c *comparison) clashingParts() []string {
	clashing := sets.New[string]()
	for _, v := range c.views() {
		for _, claims := range v.state.claims {
			parts := sets.New[string]()
			for _, o := range claims {
				if o.node.isPart() && v.reader.IsDir(v.side.Abs(o.node.Name)) {
					parts.Insert(o.node.Name)
				}
			}
			if parts.Len() > 1 {
				clashing.Insert(parts.UnsortedList()...)
			}
		}
	}
	return sets.List(clashing)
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
