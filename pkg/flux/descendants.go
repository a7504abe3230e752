package flux

import "slices"

// WithDescendants adds the managers that the given ones apply, at any depth. It
// leaves out the children of one that is being deleted and orphans its objects.
func WithDescendants(parents, managers []*Manager) []*Manager {
	for i := 0; i < len(parents); i++ {
		if parents[i].Deleting && !parents[i].Cascades {
			continue
		}
		for _, m := range managers {
			if parents[i].Inventory.Lists(m.ID) && !slices.Contains(parents, m) {
				parents = append(parents, m)
			}
		}
	}
	return parents
}
