package markdown

import (
	"strings"

	"github.com/fluxguard/fluxguard/internal/text"
)

func code(content string) string {
	content = text.Line(text.Fold(content))
	delimiter := backticks(content, 1)
	switch {
	case content == "":
		return ""
	case len(delimiter) > 1:
		content = " " + content + " "
	}
	return delimiter + content + delimiter
}

// backticks returns a delimiter that is longer than any run of them in content.
func backticks(content string, least int) string {
	var run int
	for _, r := range content {
		run++
		if r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

// row escapes the bars, which end a cell even inside code.
func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.NewReplacer(`\`, `\\`, "|", `\|`).Replace(cell)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

// firstFew lists some names, and counts the rest.
func firstFew(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = code(name)
	}
	return text.FirstFewNames(quoted)
}

// fold hides a body behind a summary, which must have none of the users' text. It is empty for an empty body.
func fold(summary, body string) string {
	if body == "" {
		return ""
	}
	return "<details><summary>" + summary + "</summary>\n\n" + strings.TrimRight(body, "\n") + "\n\n</details>\n\n"
}
