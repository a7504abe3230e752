// Package markdown writes a diff as a comment on a pull request. Users' text goes
// only into code, where it can neither format, link nor mention anyone.
package markdown

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/text"
)

// MaxComment leaves room under GitHub's limit of 65,536 characters for a comment.
const MaxComment = 60_000

const omissionNote = "_%d more did not fit in a comment; the output without `-o markdown` has all._\n\n"

// comment hands out the room in a comment. What asks first gets it.
type comment struct {
	room, omitted int
	// hasSections is true if there are several, so that each item says where it was found.
	hasSections bool
}

func (c *comment) fit(block string) string {
	if len(block) > c.room {
		c.omitted++
		return ""
	}
	c.room -= len(block)
	return block
}

// Comment has the findings and errors, a table of images and charts, and then each section's diffs.
// What is the same in several sections is shown once.
func Comment(sections []changeset.Section) string {
	c := &comment{room: MaxComment - 2*len(omissionNote), hasSections: len(sections) > 1}
	trouble := c.findings(sections) + c.errors(sections)
	bodies := make([]string, len(sections))
	for i, section := range sections {
		title := ""
		if section.Title != "" {
			title = code(section.Title) + ": "
		}
		bodies[i] = c.fit("### " + title + section.Outcome() + "\n\n")
	}
	table := c.versions(sections)
	for _, note := range gather(sections, func(s changeset.Section) []string { return s.Notes }, itself) {
		bodies[note.first] += c.fit("Note" + c.where(note.titles[1:], " (also in ", ")") + ": " + code(note.item) + "\n\n")
	}
	for i, section := range sections {
		bodies[i] += c.notPrinted(section)
	}
	for _, file := range gather(sections, printed, changedLines) {
		diff := strings.Join(file.item.Lines(), "\n")
		fence, also := backticks(diff, 3), c.where(file.titles[1:], ", also in ", "")
		bodies[file.first] += c.fit(fmt.Sprintf("%s %s%s\n\n%sdiff\n%s\n%s\n\n", code(file.item.Path), file.item.Outcome(), also, fence, diff, fence))
	}
	if c.omitted > 0 {
		bodies = append(bodies, fmt.Sprintf(omissionNote, c.omitted))
	}
	return strings.TrimSuffix(trouble+table+strings.Join(bodies, ""), "\n")
}

func (c *comment) findings(sections []changeset.Section) (out string) {
	found := gather(sections, func(s changeset.Section) []changeset.Finding { return s.Findings }, itself)
	slices.SortStableFunc(found, func(a, b shared[changeset.Finding]) int { return a.item.Compare(b.item) })
	for _, finding := range found {
		kind := strings.ReplaceAll(string(finding.item.Kind), "-", " ")
		out += c.fit(fmt.Sprintf("**%s:** %s: %s%s\n\n",
			strings.ToUpper(kind[:1])+kind[1:], code(finding.item.Path), code(finding.item.Message), c.where(finding.titles, " in ", "")))
	}
	return out
}

func (c *comment) errors(sections []changeset.Section) (out string) {
	for _, failure := range gather(sections, func(s changeset.Section) []string { return s.Errors }, itself) {
		out += c.fit("**Error:** " + code(failure.item) + c.where(failure.titles, " in ", "") + "\n\n")
	}
	return out
}

func (c *comment) versions(sections []changeset.Section) (out string) {
	changes := gather(sections, func(s changeset.Section) (all []changeset.VersionChange) {
		for _, file := range s.Changed() {
			all = append(all, file.Versions...)
		}
		return all
	}, itself)
	// The table must leave room for the diffs.
	const maxRows = 50
	c.omitted += max(0, len(changes)-maxRows)
	for _, change := range changes[:min(len(changes), maxRows)] {
		object := code(change.item.Object) + c.where(change.titles, " in ", "")
		out += c.fit(row(object, code(change.item.What), code(change.item.From), code(change.item.To)))
	}
	if out == "" {
		return ""
	}
	const header = "| Object | What | From | To |\n|---|---|---|---|\n"
	c.room -= len(header)
	return header + out + "\n"
}

// row escapes the bars, which end a cell even inside code.
func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.NewReplacer(`\`, `\\`, "|", `\|`).Replace(cell)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func printed(section changeset.Section) []changeset.File {
	return slices.DeleteFunc(section.Shown(), func(file changeset.File) bool { return !file.HasContentChange })
}

func (c *comment) notPrinted(section changeset.Section) (out string) {
	if count := len(section.Shown()) - len(printed(section)); count > 0 {
		out = c.fit("_Not printed: " + text.Count(count, "object") + " with only a new chart version in their labels._\n\n")
	}
	if untouched := section.NotLookedInto(); untouched != "" {
		out += c.fit("_N" + untouched[1:] + "._\n\n")
	}
	return out
}

// where names the first few sections that something was found in.
func (c *comment) where(titles []string, before, after string) string {
	const shown = 12
	var names []string
	for _, title := range titles[:min(len(titles), shown)] {
		if title != "" {
			names = append(names, code(title))
		}
	}
	if !c.hasSections || len(names) == 0 {
		return ""
	}
	if len(titles) > shown {
		after = fmt.Sprintf(" and %d more%s", len(titles)-shown, after)
	}
	return before + strings.Join(names, ", ") + after
}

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
