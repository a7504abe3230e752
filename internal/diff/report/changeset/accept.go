package changeset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// AcceptTrailer is the commit trailer that accepts a finding.
const AcceptTrailer = "Fluxguard-Accept"

// Acceptance says that some findings are intended.
type Acceptance struct {
	Kind FindingKind
	// Subject is a pattern for [Finding.Subject].
	Subject string
}

// ParseAcceptance reads a kind of finding and a subject, such as "data-loss PersistentVolumeClaim/shop/orders".
func ParseAcceptance(words string) (Acceptance, error) {
	kind, subject, _ := strings.Cut(strings.TrimSpace(words), " ")
	a := Acceptance{FindingKind(strings.ToLower(strings.TrimSuffix(kind, ":"))), strings.TrimSpace(subject)}
	if !slices.Contains(FindingKinds(), a.Kind) || a.Subject == "" || !doublestar.ValidatePattern(a.Subject) {
		return a, fmt.Errorf("%q is not a kind of finding and an object, such as 'data-loss PersistentVolumeClaim/shop/orders'", words)
	}
	return a, nil
}

func (a Acceptance) String() string { return string(a.Kind) + " " + a.Subject }

// Mark marks the findings that it covers. It is false if there are none.
func (a Acceptance) Mark(sections []Section) (found bool) {
	for _, section := range sections {
		for i, finding := range section.Findings {
			if finding.Kind == a.Kind && (a.Subject == finding.Path || doublestar.MatchUnvalidated(a.Subject, finding.Subject())) {
				section.Findings[i].IsAccepted, found = true, true
			}
		}
	}
	return found
}
