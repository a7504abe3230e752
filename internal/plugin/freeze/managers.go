package freeze

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/survey"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

func (r Row) layout(managers []*flux.Manager) hold.Layout {
	return hold.NewLayout(managers, sets.New(r.Namespaces...).Has)
}

// NameManagers fills in the managers that the Freeze does not pause. It takes all Freezes and managers of the cluster.
func (r *Row) NameManagers(freezes guard.Freezes, managers []*flux.Manager) {
	r.Refused, r.Unbound = nil, nil
	if r.Scope != guard.ScopeAll || len(r.Windows) == 0 {
		return
	}
	layout, deliverers := r.layout(managers), freezes.NeedRunning(managers)
	for _, m := range managers {
		switch {
		case !layout.Concerns(m):
		case slices.Contains(deliverers, m.Ref()):
			r.Unbound = append(r.Unbound, m.Ref())
		case !layout.Pauses(m, r.Scope):
			r.Refused = append(r.Refused, m.Ref())
		}
	}
}

// Notes returns a sentence for each manager that [Row.NameManagers] has found.
func (r Row) Notes() (notes []string) {
	for _, manager := range r.Refused {
		notes = append(notes, fmt.Sprintf("%s also deploys elsewhere, so Freeze/%s does not pause it. "+
			"During a window it stalls if Git adds a frozen object, or changes one that cannot be held, such as a Secret", manager, r.Name))
	}
	for _, manager := range r.Unbound {
		notes = append(notes, fmt.Sprintf("%s must run for Git to change a Freeze, so Freeze/%s admits its changes to what cannot be held, such as a Secret. "+
			"To stop those too, give the Freezes a Kustomization of their own, without dependsOn", manager, r.Name))
	}
	return notes
}

// dependantsElsewhere returns the managers that keep running, and depend on one that the Freeze pauses.
func (r Row) dependantsElsewhere(managers *survey.Survey) (waiting []objmeta.Ref) {
	layout := r.layout(managers.All())
	isPaused := func(m *flux.Manager) bool { return layout.Pauses(m, r.Scope) && !slices.Contains(r.Unbound, m.Ref()) }
	for _, m := range managers.All() {
		if !isPaused(m) {
			continue
		}
		for _, dependant := range managers.Dependants(m.Ref()) {
			if !isPaused(managers.Manager(dependant)) && !slices.Contains(waiting, dependant) {
				waiting = append(waiting, dependant)
			}
		}
	}
	return waiting
}
