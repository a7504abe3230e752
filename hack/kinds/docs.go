package main

import (
	"strings"

	"github.com/fluxguard/fluxguard/pkg/kinds"
)

// docsTable returns the table of docs/reference/kinds.md. It leaves out the rows that would be empty there.
func docsTable() []string {
	lines := []string{
		"| Kind | API group | Images are checked in | Frozen | Tracked | Stores data | Owns claims | One owner | Manager | Paused by |",
		"|---|---|---|---|---|---|---|---|---|---|",
	}
	for kind := range kinds.All {
		cells := []string{code(kind.PodSpec + strings.ReplaceAll(kind.Images, " ", "`, `")), yes(kind.Frozen), yes(kind.Tracked), yes(kind.StoresData), yes(kind.OwnsClaims), yes(kind.OneOwner), yes(kind.Manager), pause(kind.Pause)}
		if strings.Join(cells, "") != "" {
			lines = append(lines, "| "+kind.Kind+" | "+code(kind.Group)+" | "+strings.Join(cells, " | ")+" |")
		}
	}
	return lines
}

func yes(isSet bool) string {
	if isSet {
		return "yes"
	}
	return ""
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}

func pause(p kinds.Pause) string {
	if p.Suspend {
		return code("spec.suspend")
	}
	return code(p.Annotation)
}
