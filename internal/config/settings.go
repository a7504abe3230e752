package config

import (
	"fmt"
	"strings"

	"github.com/fluxguard/fluxguard/pkg/guard"
)

// Settings say which guards an installation enforces.
type Settings struct {
	Modes       Modes
	ProtectData bool
	// SeesReleases is false under the no-release-rule component.
	SeesReleases bool
}

// DefaultSettings enforce every guard.
func DefaultSettings() Settings {
	return Settings{Modes: Modes{}, ProtectData: true, SeesReleases: true}
}

// Off names each guard that is not enforced, as in "owner=warn" or "protect-data=false".
func (s Settings) Off() []string {
	var off []string
	for _, rule := range guard.Rules() {
		mode := s.Modes.Of(rule)
		if rule == guard.RuleRelease && !s.SeesReleases {
			mode = Off
		}
		if mode != Enforce {
			off = append(off, fmt.Sprintf("%s=%s", rule, mode))
		}
	}
	if !s.ProtectData {
		off = append(off, "protect-data=false")
	}
	return off
}

// String is a sentence about the guards that are off.
func (s Settings) String() string {
	if off := s.Off(); len(off) > 0 {
		return "not enforced: " + strings.Join(off, ", ")
	}
	return "every rule is enforced"
}
