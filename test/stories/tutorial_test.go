package stories

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/test/must"
)

// TestTutorial types each command of the page into bin/sandbox, and expects the output that the page shows.
func TestTutorial(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	tutorial := readPage(t, "../../docs/tutorial.md")
	if len(tutorial.steps) < 10 {
		t.Fatalf("found only %d commands on the page", len(tutorial.steps))
	}
	for _, step := range tutorial.steps {
		if strings.HasPrefix(step.command, "kubectl fluxguard ") && !strings.HasSuffix(step.command, " --as alice") {
			t.Errorf("%s runs as a cluster admin", step.command)
		}
	}
	tutorial.play(t, sh)
}

// TestHowTo does the same for every how-to page. The pages share one cluster, so each page lifts
// the locks, bans and freezes that it has set.
func TestHowTo(t *testing.T) {
	t.Parallel()
	sh := startShell(t)
	// This page turns the webhook off, so it goes last.
	const breakGlass = "../../docs/how-to/break-glass.md"
	paths := slices.DeleteFunc(must.Value(filepath.Glob("../../docs/how-to/*.md")), func(path string) bool { return path == breakGlass })
	for _, path := range append(paths, breakGlass) {
		passed := t.Run(strings.TrimSuffix(filepath.Base(path), ".md"), func(t *testing.T) {
			howTo := readPage(t, path)
			if len(howTo.shown()) == 0 {
				t.Fatal("the page shows no command with its output")
			}
			howTo.play(t, sh)
		})
		if !passed && !*update {
			return
		}
	}
	if *update {
		writePicture(t)
	}
}
