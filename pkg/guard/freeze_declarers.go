package guard

import (
	"slices"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// NeedRunning returns the managers without which Git could not change one of the Freezes. No Freeze pauses or stalls them.
func (all Freezes) NeedRunning(managers []*flux.Manager) []objmeta.Ref {
	return neededToChange(all.declarers(), managers)
}

func (all Freezes) declarers() (refs []objmeta.Ref) {
	for _, f := range all {
		refs = append(refs, f.declaredBy...)
	}
	return refs
}

// neededToChange returns some managers, and those that must run for a commit to reach them. A Kustomization reads
// Git itself, and waits for its dependencies. Any other manager gets its spec from its parent.
func neededToChange(declarers []objmeta.Ref, managers []*flux.Manager) (needed []objmeta.Ref) {
	for queue := slices.Clone(declarers); len(queue) > 0; queue = queue[1:] {
		ref := queue[0]
		if slices.Contains(needed, ref) {
			continue
		}
		needed = append(needed, ref)
		id, _ := flux.ManagerID(ref)
		for _, m := range managers {
			switch {
			case ref.Kind == flux.Kustomization && m.ID == id:
				queue = append(queue, m.DependsOn...)
			case ref.Kind != flux.Kustomization && m.Inventory.Lists(id):
				queue = append(queue, m.Ref())
			}
		}
	}
	return needed
}

// declarersOf returns the managers of Flux that apply an object.
func declarersOf(obj objmeta.Object) (refs []objmeta.Ref) {
	for _, claim := range owners.BuiltinTools().Claims(obj) {
		if claim.Verifiable() && !claim.IsCopied {
			refs = append(refs, claim.Owner)
		}
	}
	return refs
}
