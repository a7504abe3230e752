package changeset

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

// Outcome returns "no changes", or counts such as "1 created, 2 changed".
func (s Section) Outcome() string {
	counts := map[string]int{"failed": len(s.Errors)}
	for _, file := range s.Shown() {
		counts[file.Outcome()]++
	}
	for _, finding := range s.Findings {
		if finding.IsAccepted {
			counts["accepted"]++
		} else {
			counts[string(finding.Kind)]++
		}
	}
	var parts []string
	for _, word := range strings.Fields("created changed pruned orphaned refused data-loss conflict broken unrendered configuration accepted failed") {
		if counts[word] > 0 {
			parts = append(parts, fmt.Sprint(counts[word], " ", word))
		}
	}
	switch {
	case len(parts) > 0:
		return strings.Join(parts, ", ")
	case s.IsPartial:
		return "nothing changes in what could be compared"
	}
	return "no changes"
}

// Headline is the outcome, after the title if there is one.
func (s Section) Headline() string {
	if s.Title == "" {
		return s.Outcome()
	}
	return s.Title + ": " + s.Outcome()
}

// NotLookedInto says which managers were not rendered. It is empty if all were.
func (s Section) NotLookedInto() string {
	var counts []string
	for _, kind := range slices.Sorted(maps.Keys(s.Untouched)) {
		counts = append(counts, text.Count(s.Untouched[kind], kind))
	}
	if len(counts) == 0 {
		return ""
	}
	return "not looked into: " + strings.Join(counts, " and ") + " that the change does not touch"
}

// Summary is a section as programs read it.
type Summary struct {
	Title     string         `json:"title,omitempty"`
	Changes   []Change       `json:"changes"`
	Findings  []Finding      `json:"findings,omitempty"`
	Untouched map[string]int `json:"untouched,omitempty"`
	Notes     []string       `json:"notes,omitempty"`
	Errors    []string       `json:"errors,omitempty"`
	Partial   bool           `json:"partial,omitempty"`
}

// Change is a changed file as programs read it.
type Change struct {
	Path     string     `json:"path"`
	Action   Action     `json:"action"`
	Orphaned bool       `json:"orphaned,omitempty"`
	Refusal  string     `json:"refusal,omitempty"`
	Code     guard.Code `json:"reason,omitempty"`
	Diff     string     `json:"diff"`
}

// Summarise drops the files that do not change.
func Summarise(sections []Section) []Summary {
	summaries := make([]Summary, len(sections))
	for i, section := range sections {
		summaries[i] = Summary{
			Title: section.Title, Changes: []Change{}, Findings: section.Findings, Untouched: section.Untouched,
			Notes: section.Notes, Errors: section.Errors, Partial: section.IsPartial,
		}
		for _, file := range section.Changed() {
			refusal := section.Refusal(file)
			summaries[i].Changes = append(summaries[i].Changes, Change{file.Path, file.Action(), file.IsOrphaned, refusal.Message, refusal.Code, file.Unified()})
		}
	}
	return summaries
}
