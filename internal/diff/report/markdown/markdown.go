// Package markdown writes a diff as a comment on a pull request. Users' text goes
// only into code, where it can neither format, link nor mention anyone.
package markdown

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/report/digest"
	"github.com/fluxguard/fluxguard/internal/text"
)

// MaxComment leaves room under GitHub's limit of 65,536 characters for a comment.
const MaxComment = 60_000

// What is past these is folded, so that a comment fits on one screen.
const (
	openFindings  = 5
	openRows      = 6
	openDiffLines = 30
)

// frameSize is more than the heading, the summaries of the folds and the last line take.
const frameSize = 3000

// comment hands out the room in a comment. What asks first gets it.
type comment struct {
	sections      []changeset.Section
	room, omitted int
}

func (c *comment) fit(block string) string {
	if len(block) > c.room {
		c.omitted++
		return ""
	}
	c.room -= len(block)
	return block
}

// Comment has a heading, the findings and errors, a table of images and charts, and the diffs of the workloads.
// All else is folded. What is the same in several sections is shown once.
func Comment(sections []changeset.Section) string {
	c := &comment{sections: sections, room: MaxComment - frameSize}
	files := digest.Files(sections)
	top := c.heading(files) + c.findings() + c.errors() + c.versions()
	bottom := c.notes() + c.outcomes()
	whole := top + c.diffs(files) + bottom
	if c.omitted > 0 {
		whole += fmt.Sprintf("_%d more did not fit in a comment; the output without `-o markdown` has all._\n", c.omitted)
	}
	return strings.TrimRight(whole, "\n") + "\n"
}

// heading counts once what several sections share.
func (c *comment) heading(files []digest.Group[changeset.File]) string {
	var all changeset.Section
	for _, group := range files {
		all.Files = append(all.Files, group.Items[0])
	}
	var titles []string
	for _, section := range c.sections {
		all.Findings, all.Errors = append(all.Findings, section.Findings...), append(all.Errors, section.Errors...)
		all.IsPartial = all.IsPartial || section.IsPartial
		isAffected := len(section.Changed())+len(section.Findings)+len(section.Errors) > 0
		if section.Title != "" && (isAffected || len(c.sections) == 1) {
			titles = append(titles, section.Title)
		}
	}
	all.Sort()
	if len(titles) == 0 {
		return "### " + all.Outcome() + "\n\n"
	}
	return "### " + firstFew(titles) + ": " + all.Outcome() + "\n\n"
}

// where names the sections that something was found in.
func (c *comment) where(titles []string) string {
	switch {
	case len(c.sections) == 1 || len(titles) == 0:
		return ""
	case len(titles) == len(c.sections) && len(titles) > 2:
		return fmt.Sprintf(" in all %d", len(titles))
	}
	return " in " + firstFew(titles)
}

func (c *comment) findings() string {
	var open, folded, toAccept string
	for i, group := range digest.Findings(c.sections) {
		first := group.Items[0]
		label := strings.ReplaceAll(string(first.Kind), "-", " ")
		if first.IsAccepted {
			label = "accepted " + label
		}
		block := fmt.Sprintf("**%s:** %s: %s%s\n\n", strings.ToUpper(label[:1])+label[1:], code(first.Path), code(first.Message), c.where(group.Titles))
		var others string
		for _, other := range group.Items[1:] {
			others += c.fit("- " + code(other.Subject()) + "\n")
		}
		if block = c.fit(block + fold(fmt.Sprintf("The same for %d more", len(group.Items)-1), others)); i < openFindings {
			open += block
		} else {
			folded += block
		}
		if isOftenIntended := first.Kind == changeset.DataLoss || first.Kind == changeset.Unrendered; isOftenIntended && !first.IsAccepted && toAccept == "" {
			trailer := changeset.AcceptTrailer + ": " + changeset.Acceptance{Kind: first.Kind, Subject: first.Subject()}.String()
			toAccept = c.fit("If a finding is intended, end a commit message with a line such as " + code(trailer) + "\n\n")
		}
	}
	return open + fold("More findings", folded) + toAccept
}

func (c *comment) errors() string {
	var open, folded string
	for i, group := range digest.Errors(c.sections) {
		if block := c.fit("**Error:** " + code(group.Items[0]) + c.where(group.Titles) + "\n\n"); i < openFindings {
			open += block
		} else {
			folded += block
		}
	}
	return open + fold("More errors", folded)
}

func (c *comment) versions() string {
	const maxRows = 50 // The table must leave room for the diffs.
	groups := digest.Versions(c.sections)
	c.omitted += max(0, len(groups)-maxRows)
	open := min(len(groups), openRows)
	return c.table(groups[:open]) + fold(fmt.Sprintf("%d more images and charts", len(groups)-open), c.table(groups[open:min(len(groups), maxRows)]))
}

func (c *comment) table(groups []digest.Group[changeset.VersionChange]) (rows string) {
	for _, group := range groups {
		first := group.Items[0]
		objects := code(first.Object)
		if len(group.Items) > 1 {
			objects += fmt.Sprintf(" and %d more", len(group.Items)-1)
		}
		rows += c.fit(row(objects+c.where(group.Titles), code(first.What), code(withShortDigest(first.From)), code(withShortDigest(first.To))))
	}
	if rows == "" {
		return ""
	}
	return "| Object | What | From | To |\n|---|---|---|---|\n" + rows + "\n"
}

// withShortDigest keeps a table narrow. The diff has the whole digest.
func withShortDigest(version string) string {
	return regexp.MustCompile(`(sha256:[0-9a-f]{8})[0-9a-f]{56}`).ReplaceAllString(version, "$1…")
}

// diffs leaves the first short ones open.
func (c *comment) diffs(files []digest.Group[changeset.File]) string {
	var open, others, crds []string
	var onlyRelabelled, skipped int
	lines := openDiffLines
	for _, group := range files {
		switch file := group.Items[0]; {
		case file.IsSkipped:
			skipped++
		case !file.HasContentChange:
			onlyRelabelled++
		case digest.IsCRD(file):
			crds = append(crds, c.diff(group))
		case len(file.Lines()) <= lines:
			open, lines = append(open, c.diff(group)), lines-len(file.Lines())
		default:
			others = append(others, c.diff(group))
		}
	}
	summary := "Diffs of " + text.Count(len(others), "object")
	if len(open) > 0 {
		summary = "Diffs of " + text.Count(len(others), "more object")
	}
	out := strings.Join(open, "") + fold(summary, strings.Join(others, "")) + fold("Diffs of "+text.Count(len(crds), "CRD"), strings.Join(crds, ""))
	if onlyRelabelled > 0 {
		out += "_Not printed: " + text.Count(onlyRelabelled, "object") + " with only a new chart version in their labels._\n\n"
	}
	if skipped > 0 {
		out += "_Not printed: " + text.Count(skipped, "object") + " of the kinds in `skipKinds`._\n\n"
	}
	return out
}

// diff leaves out the two lines that repeat the path.
func (c *comment) diff(group digest.Group[changeset.File]) string {
	file := group.Items[0]
	diff := strings.Join(file.Lines()[2:], "\n")
	fence := backticks(diff, 3)
	return c.fit(fmt.Sprintf("%s %s%s\n\n%sdiff\n%s\n%s\n\n", code(file.Path), file.Outcome(), c.where(group.Titles), fence, diff, fence))
}

func (c *comment) notes() string {
	groups := digest.Notes(c.sections)
	var list string
	for _, group := range groups {
		list += c.fit("- " + code(group.Items[0]) + c.where(group.Titles) + "\n")
	}
	summary := text.Count(len(groups), "note")
	if slices.ContainsFunc(c.sections, func(s changeset.Section) bool { return s.IsPartial }) {
		summary += ". <b>Not everything could be compared</b>"
	}
	return fold(summary, list)
}

// outcomes says what became of each section, and what it did not look into.
func (c *comment) outcomes() string {
	var list string
	for _, section := range c.sections {
		untouched := section.NotLookedInto()
		if len(c.sections) == 1 && untouched == "" {
			return ""
		}
		list += c.fit("- " + strings.TrimPrefix(code(section.Title)+": ", ": ") + strings.TrimSuffix(section.Outcome()+"; "+untouched, "; ") + "\n")
	}
	return fold("What was compared", list)
}
