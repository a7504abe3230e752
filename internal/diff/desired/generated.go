package desired

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/internal/diff/desired/compare"
)

// GeneratedField is a field that a chart makes up anew each time, wholly or in part.
type GeneratedField struct {
	pointer string
	// shape has the lines that are not made up.
	shape    *regexp.Regexp
	inSecret bool
}

// generatedFields returns the fields that a chart generates. They are those that differ between
// a render with placeholders and a render with real random values.
func generatedFields(repeatable, random *Object) []GeneratedField {
	var fields []GeneratedField
	for _, d := range compare.Exact(repeatable.Wanted, random.Wanted) {
		field := GeneratedField{pointer: d.Pointer, inSecret: repeatable.IsSecret()}
		randomLines := strings.Split(field.text(d.Live), "\n")
		lines := strings.Split(field.text(d.Wanted), "\n")
		for i, line := range lines {
			lines[i] = ".*"
			if slices.Contains(randomLines, line) {
				lines[i] = regexp.QuoteMeta(line)
			}
		}
		// It does not compile if the text is not UTF-8; all of it then counts as made up.
		field.shape, _ = regexp.Compile("(?m)^" + strings.Join(lines, "\n") + "$")
		fields = append(fields, field)
	}
	return fields
}

func (f GeneratedField) text(value any) string {
	text, _ := value.(string)
	if decoded, err := base64.StdEncoding.DecodeString(text); f.inSecret && err == nil {
		return string(decoded)
	}
	return text
}

// IsGenerated reports whether a difference is in the made-up part of one of the fields, and nowhere else.
func IsGenerated(fields []GeneratedField, d compare.Difference) bool {
	return slices.ContainsFunc(fields, func(f GeneratedField) bool { return f.explains(d) })
}

func (f GeneratedField) explains(d compare.Difference) bool {
	if d.Pointer == f.pointer && f.shape != nil {
		return f.shape.MatchString(f.text(d.Live))
	}
	return under(d.Pointer, f.pointer)
}
