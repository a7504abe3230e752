package lock

import (
	"fmt"
	"strings"

	"github.com/fluxguard/fluxguard/internal/survey"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Pause is a Flux object that a lock stops, and how far that reaches.
type Pause struct {
	Object objmeta.ID `json:"object"`
	// Objects is the size of its inventory.
	Objects int `json:"objects"`
	// Dependants wait for it through dependsOn.
	Dependants []objmeta.Ref `json:"dependants,omitempty"`
}

// pauseOf leaves out the reach if managers is nil.
func pauseOf(id objmeta.ID, managers *survey.Survey) Pause {
	p := Pause{Object: id}
	if managers != nil {
		p.Dependants = managers.Dependants(id.Ref())
		if m := managers.Manager(id.Ref()); m != nil {
			p.Objects = m.Inventory.Len()
		}
	}
	return p
}

func (p Pause) String() string {
	var reach []string
	if p.Objects > 0 {
		reach = append(reach, text.Count(p.Objects, "object"))
	}
	if len(p.Dependants) > 0 {
		reach = append(reach, text.Join(p.Dependants, ", ")+" will wait")
	}
	if len(reach) == 0 {
		return p.Object.String()
	}
	return fmt.Sprintf("%s (%s)", p.Object, strings.Join(reach, "; "))
}
