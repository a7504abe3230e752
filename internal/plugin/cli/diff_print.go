package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/cli-runtime/pkg/printers"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/report/digest"
	"github.com/fluxguard/fluxguard/internal/text"
)

// mostListed is how many findings or sections are printed one by one. Past it, equal ones are put together.
const mostListed = 3

// printDiff writes a unified diff. What is no part of it starts with #, which patch and diff viewers pass over.
// Findings come first, then images and charts, then the diffs. Notes and errors go to standard error.
func printDiff(ctx context.Context, s *session, sections []changeset.Section) error {
	// The sections get a line of their own, since a message may end in a command to paste.
	where := func(write func(string, ...any), indent string, titles []string) {
		if len(sections) > 1 && len(titles) > 0 {
			write("%s in %s", indent, strings.Join(titles, ", "))
		}
	}
	if len(sections) == 1 {
		s.say("# %s", sections[0].Headline())
	}
	for _, group := range digest.Findings(sections) {
		printFindings(s, group.Items)
		where(s.say, "#  ", group.Titles)
	}
	for _, group := range digest.Versions(sections) {
		if first := group.Items[0]; first.From != "" {
			s.say("# %s, %s: %s -> %s", first.Object, first.What, first.From, first.To)
		}
	}
	for _, group := range digest.Sections(sections) {
		if len(sections) > mostListed && len(group.Items) > 1 {
			group.Items = group.Items[:1]
			group.Items[0].Title, group.Items[0].Untouched = strings.Join(group.Titles, ", "), nil
		}
		for _, section := range group.Items {
			if len(sections) > 1 && (section.Title != "" || len(section.Files) > 0) {
				s.say("# %s", section.Headline())
			}
			if err := printFiles(ctx, s, section); err != nil {
				return err
			}
		}
	}
	for _, note := range digest.Notes(sections) {
		s.warn("%s", text.Fold(note.Items[0]))
		where(s.tell, " ", note.Titles)
	}
	for _, failure := range digest.Errors(sections) {
		s.tell("error: %s", text.Fold(failure.Items[0]))
		where(s.tell, " ", failure.Titles)
	}
	return nil
}

// printFindings takes findings that differ only in their object.
func printFindings(s *session, findings []changeset.Finding) {
	var others []string
	if len(findings) > mostListed {
		for _, other := range findings[1:] {
			others = append(others, other.Subject())
		}
		findings = findings[:1]
	}
	for _, finding := range findings {
		label := string(finding.Kind)
		if finding.IsAccepted {
			label = "accepted " + label
		}
		s.say("# %s: %s: %s", label, finding.Path, text.Fold(finding.Message))
	}
	if len(others) > 0 {
		s.say("#   the same for %s", strings.Join(others, ", "))
	}
}

func printFiles(ctx context.Context, s *session, section changeset.Section) error {
	if untouched := section.NotLookedInto(); untouched != "" {
		s.say("# %s", untouched)
	}
	shown := digest.InOrder(section.Shown())
	printed := slices.DeleteFunc(slices.Clone(shown), func(file changeset.File) bool { return file.IsSkipped })
	if skipped := len(shown) - len(printed); skipped > 0 {
		s.say("# not printed: %s of the kinds in skipKinds", text.Count(skipped, "object"))
	}
	external := strings.Fields(os.Getenv("KUBECTL_EXTERNAL_DIFF"))
	if len(external) == 0 {
		printUnified(s.Out, printed)
	} else if len(printed) > 0 {
		if err := runExternalDiff(ctx, s, external, printed); err != nil {
			return fmt.Errorf("KUBECTL_EXTERNAL_DIFF: %w", err)
		}
	}
	return nil
}

func printUnified(out io.Writer, files []changeset.File) {
	const bold, red, green, cyan = "1", "31", "32", "36"
	colours := map[byte]string{'-': red, '+': green, '@': cyan}
	coloured := printers.AllowsColorOutput(out)
	for _, file := range files {
		var diff strings.Builder
		for i, line := range file.Lines() {
			colour := colours[line[0]]
			if i < 2 {
				colour = bold
			}
			if coloured && colour != "" {
				line = "\x1b[" + colour + "m" + line + "\x1b[0m"
			}
			diff.WriteString(line + "\n")
		}
		fmt.Fprint(out, diff.String())
	}
}

// runExternalDiff passes two flat directories and then the program's own
// arguments, as kubectl does, so that `diff -u -N` works without -r.
func runExternalDiff(ctx context.Context, s *session, program []string, files []changeset.File) error {
	dir, err := os.MkdirTemp("", "fluxguard-diff-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for i := range files {
		files[i].Path = strings.ReplaceAll(files[i].Path, "/", "_")
	}
	if err := changeset.WriteTrees(dir, files); err != nil {
		return err
	}
	args := append([]string{filepath.Join(dir, "from"), filepath.Join(dir, "to")}, program[1:]...)
	command := exec.CommandContext(ctx, program[0], args...)
	command.Stdin, command.Stdout, command.Stderr = s.In, s.Out, s.ErrOut
	err = command.Run()
	if exit, exited := errors.AsType[*exec.ExitError](err); exited && exit.ExitCode() == 1 {
		return nil // It found the differences.
	}
	return err
}
