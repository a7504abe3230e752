package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/pkg/guard"
)

// Mode is what a rule does with a write that breaks it.
type Mode string

// The modes.
const (
	Enforce Mode = "enforce"
	Warn    Mode = "warn"
	Off     Mode = "off"
)

// Modes is the --mode flag. A rule that it lacks is enforced.
type Modes map[guard.Rule]Mode

// Of returns a rule's mode.
func (m Modes) Of(rule guard.Rule) Mode { return cmp.Or(m[rule], Enforce) }

// Set reads MODE for every rule or RULE=MODE for one, with commas.
func (m Modes) Set(value string) error {
	for setting := range strings.SplitSeq(value, ",") {
		chosen, mode := guard.Rules(), Mode(setting)
		if rule, rest, found := strings.Cut(setting, "="); found {
			if !slices.Contains(guard.Rules(), guard.Rule(rule)) {
				return fmt.Errorf("rule %q is not lock, poison, owner, release or protect", rule)
			}
			chosen, mode = []guard.Rule{guard.Rule(rule)}, Mode(rest)
		}
		if mode != Enforce && mode != Warn && mode != Off {
			return fmt.Errorf("mode %q is not enforce, warn or off", mode)
		}
		for _, rule := range chosen {
			m[rule] = mode
		}
	}
	return nil
}

func (m Modes) String() string {
	var settings []string
	for _, rule := range guard.Rules() {
		settings = append(settings, fmt.Sprintf("%s=%s", rule, m.Of(rule)))
	}
	return strings.Join(settings, ",")
}

// Type names the flag's value in the help.
func (Modes) Type() string { return "[RULE=]MODE" }

// EnforcesAny is false if every rule only warns, or is off.
func (m Modes) EnforcesAny() bool {
	return slices.ContainsFunc(guard.Rules(), func(rule guard.Rule) bool { return m.Of(rule) == Enforce })
}
