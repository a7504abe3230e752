package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/cli-runtime/pkg/printers"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/text"
)

// printDiff writes a unified diff. What is no part of it starts with #, which
// patch and diff viewers pass over.
func printDiff(ctx context.Context, s *session, sections []changeset.Section) error {
	external := strings.Fields(os.Getenv("KUBECTL_EXTERNAL_DIFF"))
	for _, section := range sections {
		changed := section.Shown()
		s.say("# %s", section.Headline())
		for _, finding := range section.Findings {
			s.say("# %s: %s: %s", finding.Kind, finding.Path, text.Fold(finding.Message))
		}
		if untouched := section.NotLookedInto(); untouched != "" {
			s.say("# %s", untouched)
		}
		if len(external) == 0 {
			printUnified(s.Out, changed)
		} else if len(changed) > 0 {
			if err := runExternalDiff(ctx, s, external, changed); err != nil {
				return fmt.Errorf("KUBECTL_EXTERNAL_DIFF: %w", err)
			}
		}
		for _, note := range section.Notes {
			s.warn("%s", text.Fold(note))
		}
		for _, failure := range section.Errors {
			s.tell("error: %s", text.Fold(failure))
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
