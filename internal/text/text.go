// Package text keeps what users wrote from acting on a terminal.
package text

import (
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

// Count returns "1 object" or "3 objects".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
