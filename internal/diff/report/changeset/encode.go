package changeset

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
)

// The YAML encoder puts a whole text on one quoted line if it has an emoji, a space at the end of
// a line, or a carriage return. Marks stand in for those while it works. They are Unicode's
// non-characters, which no text is meant to have.
const (
	// runeMark is on both sides of the number of a character.
	runeMark = "\ufdd0"
	// breakMark follows a line break in a text that has to be quoted.
	breakMark = "\ufdd1"
	// orderMark stands for a byte-order mark, after which the encoder would escape every character.
	orderMark = "\ufdd2"
)

// encode returns YAML in which each line of a text is a line. It changes the object, which may be nil.
func encode(object *unstructured.Unstructured) (string, error) {
	if object == nil {
		return "", nil
	}
	if redact.AnyScalar(object.Object, func(text string) bool { return strings.ContainsAny(text, runeMark+breakMark+orderMark) }) {
		return marshal(object.Object)
	}
	encoded, err := marshal(mark(object.Object))
	return unmark(encoded), err
}

func marshal(value any) (string, error) {
	var document strings.Builder
	encoder := yaml.NewEncoder(&document)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err := encoder.Encode(value)
	return document.String(), err
}

func mark(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			value[key] = mark(field)
		}
	case []any:
		for i, item := range value {
			value[i] = mark(item)
		}
	case string:
		if strings.Contains(value, "\n") && utf8.ValidString(value) {
			return markText(value)
		}
	}
	return value
}

func markText(text string) any {
	if !fitsInBlock(text) {
		marked := strings.NewReplacer("\n", "\n"+breakMark, "\ufeff", orderMark).Replace(text)
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: marked}
	}
	var marked strings.Builder
	for i, r := range text {
		endsLine := r == ' ' && (i+1 == len(text) || text[i+1] == '\n')
		if endsLine || r > 0xffff {
			fmt.Fprint(&marked, runeMark, strconv.Itoa(int(r)), runeMark)
		} else {
			marked.WriteRune(r)
		}
	}
	return marked.String()
}

// fitsInBlock reports whether a literal block can have a text exactly as it is.
func fitsInBlock(text string) bool {
	firstLine, _, _ := strings.Cut(strings.TrimLeft(text, "\n"), "\n")
	hidesIndent := strings.TrimSpace(firstLine) == "" || firstLine[0] == '\t'
	return !hidesIndent && !strings.ContainsFunc(text, func(r rune) bool {
		return unicode.IsControl(r) && r != '\n' && r != '\t' || strings.ContainsRune("\u2028\u2029\ufeff\ufffe\uffff", r)
	})
}

func unmark(encoded string) string {
	if !strings.ContainsAny(encoded, runeMark+breakMark) {
		return encoded
	}
	var out strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(encoded, orderMark, `\uFEFF`)) {
		// In a quoted text, a backslash at the end of a line joins it to the next, and one before a space keeps the space.
		indent := strings.Repeat(" ", len(line)-len(strings.TrimLeft(line, " -"))+2)
		line = strings.ReplaceAll(line, breakMark+" ", breakMark+`\ `)
		line = strings.ReplaceAll(line, breakMark+"\"\n", "\"\n")
		out.WriteString(strings.ReplaceAll(line, breakMark, "\\\n"+indent))
	}
	return regexp.MustCompile(runeMark+`\d+`+runeMark).ReplaceAllStringFunc(out.String(), func(marked string) string {
		number, _ := strconv.Atoi(strings.Trim(marked, runeMark)) // It has only digits.
		return string(rune(number))
	})
}
