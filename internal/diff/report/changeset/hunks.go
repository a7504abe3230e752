package changeset

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// withFieldPaths ends each hunk's header with the field that its first change is in, where git puts the name of a function.
func withFieldPaths(unified, before, after string) string {
	if before == "" || after == "" {
		return unified
	}
	lines := strings.SplitAfter(unified, "\n")
	sides := map[byte][]string{'-': strings.Split(before, "\n"), '+': strings.Split(after, "\n")}
	for i, line := range lines {
		if !strings.HasPrefix(line, "@@ ") {
			continue
		}
		context := slices.IndexFunc(lines[i+1:], func(line string) bool { return !strings.HasPrefix(line, " ") })
		side := lines[i+1+context][0]
		var start int
		_, _ = fmt.Sscanf(line[strings.IndexByte(line, side)+1:], "%d", &start) // The header has that number.
		if path := fieldPath(sides[side], start-1+context); path != "" {
			lines[i] = strings.TrimSuffix(line, "\n") + " " + path + "\n"
		}
	}
	return strings.Join(lines, "")
}

// fieldPath returns the path of the map or list that a line of [encode]'s YAML is in. An item of a list goes by its name.
func fieldPath(lines []string, at int) string {
	var steps []string
	for depth := depthOf(lines[at]); at >= 0 && depth > 0; at-- {
		line := lines[at]
		content := strings.TrimLeft(line, " -")
		column := len(line) - len(content)
		if key, value, isKey := strings.Cut(content, ":"); isKey && column < depth && content != "" {
			if value != "" {
				steps = nil // The lines below are a text, whatever they look like.
			}
			steps, depth = append(steps, "."+key), column
		}
		if startsItem := strings.HasSuffix(line[:column], "- "); startsItem && column == depth && content != "" {
			steps, depth = append(steps, "["+nameOfItem(lines[at:], column)+"]"), column-1
		}
	}
	slices.Reverse(steps)
	return strings.TrimPrefix(strings.Join(steps, ""), ".")
}

// depthOf returns the column of a line's content. An empty line is in a text, and so deeper than any key.
func depthOf(line string) int {
	if line == "" {
		return math.MaxInt
	}
	return len(line) - len(strings.TrimLeft(line, " -"))
}

// nameOfItem takes the lines from the start of an item, whose keys are at a column.
func nameOfItem(lines []string, column int) string {
	for i, line := range lines {
		if i > 0 && line != "" && len(line)-len(strings.TrimLeft(line, " ")) < column {
			break
		}
		if name, isName := strings.CutPrefix(line[min(column, len(line)):], "name: "); isName {
			return name
		}
	}
	return ""
}
