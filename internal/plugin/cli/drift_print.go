package cli

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/drift"
	"github.com/fluxguard/fluxguard/internal/text"
)

const (
	// Without -o wide, a value has at most shortValue characters, and a manager
	// lists at most fewObjects that are pending or not compared.
	shortValue = 80
	fewObjects = 5
)

func printDrift(s *session, reports []drift.Report, wide bool) {
	if len(reports) == 0 {
		s.tell("Nothing here is managed by a Kustomization, HelmRelease, Helm release or ResourceSet.")
	}
	for _, r := range reports {
		s.say("%s", headline(r))
		printCauses(s, r)
		for _, finding := range r.Drift {
			if finding.Missing {
				s.say("  %s: missing", finding.Object)
				continue
			}
			s.say("  %s", finding.Object)
			for _, line := range describeFinding(finding, wide, true) {
				s.say("    %s", line)
			}
		}

		var pending, skipped []string
		for _, finding := range r.Pending {
			pending = append(pending, fmt.Sprintf("%s will be %s", finding.Object, map[bool]string{true: "created", false: "changed"}[finding.Missing]))
		}
		for _, skip := range r.NotCompared {
			skipped = append(skipped, fmt.Sprintf("%s is not compared: %s", skip.Object, skip.Reason))
		}
		for _, lines := range [][]string{pending, skipped} {
			if len(lines) > fewObjects+1 && !wide {
				lines = append(lines[:fewObjects], fmt.Sprintf("and %d more, which -o wide lists", len(lines)-fewObjects))
			}
			for _, line := range lines {
				s.say("  %s", line)
			}
		}
	}
}

func printCauses(s *session, r drift.Report) {
	isAmongStuck := slices.ContainsFunc(r.Stuck, func(stuck desired.Stuck) bool { return stuck.Message == r.Cause })
	if r.Cause != "" && !isAmongStuck {
		s.say("  %s", text.Fold(r.Cause))
	}
	for _, stuck := range r.Stuck {
		if stuck.Since.IsZero() {
			s.say("  %s", text.Fold(stuck.Message))
		} else {
			s.say("  %s (for %s)", text.Fold(stuck.Message), age(stuck.Since))
		}
	}
}

func headline(r drift.Report) string {
	var details []string
	if r.State == drift.Drifted {
		details = append(details, fmt.Sprintf("%d of %s", len(r.Drift), text.Count(r.Objects, "object")))
	} else if r.Objects > 0 {
		details = append(details, text.Count(r.Objects, "object"))
	}
	if r.Revision != "" {
		details = append(details, "against "+r.Revision)
	}
	if r.Suspended {
		details = append(details, "suspended")
	}
	line := fmt.Sprintf("%s: %s", r.Manager, r.State)
	if len(details) > 0 {
		line += " (" + strings.Join(details, ", ") + ")"
	}
	return line
}

// describeFinding returns a line for each field. A long run leaves out the
// ages, which would make every pass look like news.
func describeFinding(finding drift.Finding, wide, ages bool) []string {
	if finding.Missing {
		return []string{"missing"}
	}
	var lines []string
	for _, field := range finding.Fields {
		var writer string
		if field.Writer != "" && ages && !field.Time.IsZero() {
			writer = fmt.Sprintf(" (%s, %s ago)", field.Writer, age(field.Time))
		} else if field.Writer != "" {
			writer = " (" + field.Writer + ")"
		}
		for _, line := range describeField(field, wide) {
			lines = append(lines, line+writer)
		}
	}
	if finding.Unconfirmed != "" {
		lines = append(lines, "unconfirmed: "+text.Fold(finding.Unconfirmed))
	}
	return lines
}

// describeField returns one line, or for a list one for each item that came or went. Such an item is never shortened.
func describeField(field drift.Field, wide bool) []string {
	var lines []string
	for _, item := range field.RemovedItems {
		lines = append(lines, fmt.Sprintf("removed from %s: %s", field.Path, asJSON(item)))
	}
	for _, item := range field.AddedItems {
		lines = append(lines, fmt.Sprintf("added to %s: %s", field.Path, asJSON(item)))
	}
	switch wanted, live := showValues(field, wide); {
	case len(lines) > 0:
		return lines
	case field.Change == drift.Changed:
		return []string{fmt.Sprintf("changed %s: wanted %s, is %s", field.Path, wanted, live)}
	case field.Change == drift.Removed:
		return []string{fmt.Sprintf("removed %s: wanted %s", field.Path, wanted)}
	default:
		return []string{fmt.Sprintf("%s %s: %s", field.Change, field.Path, live)}
	}
}

func asJSON(value any) string {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It was decoded from JSON.
	return strings.TrimSpace(encoded.String())
}

// showValues shortens long values around the first place where they differ.
func showValues(field drift.Field, whole bool) (wanted, live string) {
	values := [2][]rune{[]rune(asJSON(field.Wanted)), []rune(asJSON(field.Live))}
	var same int
	for same < min(len(values[0]), len(values[1])) && values[0][same] == values[1][same] {
		same++
	}
	show := func(value []rune) string {
		if whole || len(value) <= shortValue {
			return string(value)
		}
		if start := same - shortValue/4; start > 0 {
			value = append([]rune("…"), value[start:]...)
		}
		if len(value) > shortValue {
			return string(value[:shortValue]) + "…"
		}
		return string(value)
	}
	return show(values[0]), show(values[1])
}
