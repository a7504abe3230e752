package trigger

import (
	"fmt"
	"strings"
	"time"
)

// MinInterval keeps a typo, such as 10ms for 10m, from hammering the API server.
const MinInterval = time.Second

// Plan is a combination of the triggers that users name.
type Plan struct {
	oneoff, resource bool
	interval         time.Duration
}

// Parse reads the names oneoff, interval and resource. None means oneoff.
func Parse(names []string, interval time.Duration) (Plan, error) {
	plan := Plan{oneoff: len(names) == 0}
	for _, name := range names {
		switch strings.ToLower(strings.TrimSpace(name)) {
		case "oneoff":
			plan.oneoff = true
		case "resource":
			plan.resource = true
		case "interval":
			if interval < MinInterval {
				return Plan{}, fmt.Errorf("interval %s is too short: the least is %s", interval, MinInterval)
			}
			plan.interval = interval
		default:
			return Plan{}, fmt.Errorf("unknown trigger %q: choose from oneoff, interval and resource", name)
		}
	}
	return plan, nil
}

// Continuous reports whether the plan runs until it is stopped.
func (p Plan) Continuous() bool { return p.Ticks() || !p.oneoff }

// Ticks reports whether the plan uses the interval.
func (p Plan) Ticks() bool { return p.interval > 0 }

// Watches reports whether the plan follows watch events.
func (p Plan) Watches() bool { return p.resource && p.Continuous() }

// Trigger combines the triggers that the plan names. resource is used only if the plan watches.
func (p Plan) Trigger(resource Trigger) Trigger {
	var parts []Trigger
	switch {
	case p.Watches(): // Its initial list is the pass that oneoff asks for.
		parts = append(parts, resource)
	case p.oneoff:
		parts = append(parts, Oneoff)
	}
	if p.Ticks() {
		parts = append(parts, Interval(p.interval))
	}
	return Any(parts...)
}
