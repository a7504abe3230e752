// Package text words lists and counts, and keeps what users wrote from acting on a terminal.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Line returns s on one line, with every character that a terminal would act
// on (escapes, line breaks, tabs, direction overrides) spelled out.
func Line(s string) string {
	var out strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Fold joins the lines of a message, with one space for each run of white space.
func Fold(message string) string { return strings.Join(strings.Fields(message), " ") }

// Join lists items with a separator.
func Join[Item fmt.Stringer](items []Item, separator string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = item.String()
	}
	return strings.Join(words, separator)
}

// FirstFew lists the first few items, and counts the rest.
func FirstFew[Item fmt.Stringer](items []Item) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item.String()
	}
	return FirstFewNames(names)
}

// FirstFewNames is [FirstFew] for texts.
func FirstFewNames(names []string) string {
	const shown = 4
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// Count returns "1 object" or "3 objects".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
