package guard

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

func deny(format string, args ...any) Verdict { return Verdict{Denial: fmt.Sprintf(format, args...)} }

// defused makes every message of a verdict safe to hand to Flux and to a
// terminal, whatever users put into reasons and names.
func (v Verdict) defused() Verdict {
	v.Denial = defuse(v.Denial)
	for i, warning := range v.Warnings {
		v.Warnings[i] = defuse(warning)
	}
	for i, event := range v.Events {
		v.Events[i].Message = defuse(event.Message)
	}
	return v
}

// defuse breaks up the two phrases that make Flux, under force, delete the
// object and create it anew.
func defuse(message string) string {
	message = strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, message)
	message = strings.ReplaceAll(message, "is immutable", "is-immutable")
	return strings.ReplaceAll(message, "immutable field", "immutable-field")
}

// quote sets users' text apart from ours.
func quote(text string) string {
	if runes := []rune(text); len(runes) > MaxReasonLength {
		text = string(runes[:MaxReasonLength]) + "…"
	}
	return strconv.Quote(text)
}

// name quotes a user or an image only if it could pass for our own words.
func name(text string) string {
	if len(text) > MaxReasonLength || strings.ContainsAny(text, ` ",`) {
		return quote(text)
	}
	return text
}

// unquoted removes what quote has set apart.
func unquoted(message string) string {
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).ReplaceAllString(message, `""`)
}

// some lists the first few items, and counts the rest.
func some(items []string, separator string) string {
	const shown = 5
	if len(items) <= shown {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], separator), len(items)-shown)
}
