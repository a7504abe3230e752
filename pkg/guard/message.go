package guard

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// sanitized makes every message of a verdict safe to hand to Flux and to a
// terminal, whatever users put into reasons and names.
func (v Verdict) sanitized() Verdict {
	v.Denial = sanitize(v.Denial)
	for i, warning := range v.Warnings {
		v.Warnings[i] = sanitize(warning)
	}
	return v
}

// sanitize replaces control characters. It also breaks up the two phrases that
// make Flux, under force, delete the object and create it anew.
func sanitize(message string) string {
	message = strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, message)
	message = strings.ReplaceAll(message, "is immutable", "is-immutable")
	return strings.ReplaceAll(message, "immutable field", "immutable-field")
}

// quote puts a user's text in quotes, so that it cannot be mistaken for ours, and limits its length.
func quote(text string) string {
	if runes := []rune(text); len(runes) > MaxReasonLength {
		text = string(runes[:MaxReasonLength]) + "…"
	}
	return strconv.Quote(text)
}

// quoteIfNeeded quotes a user or an image only if it could pass for our own words.
func quoteIfNeeded(text string) string {
	if len(text) > MaxReasonLength || strings.ContainsAny(text, ` ",[`) {
		return quote(text)
	}
	return text
}

const shownItems = 5

// firstFew lists the first few items, and counts the rest.
func firstFew(items []string, separator string) string {
	if len(items) <= shownItems {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shownItems], separator), len(items)-shownItems)
}

func transferCommand(id objmeta.ID, to string) string {
	return fmt.Sprintf("kubectl fluxguard transfer %s --to %s", id.Target(), to)
}

// objectsOf names the objects of some causes of holds.
func objectsOf(causes []flux.HoldCause) string {
	names := make([]string, len(causes))
	for i, cause := range causes {
		names[i] = cause.Object.String()
	}
	return firstFew(names, ", ")
}
