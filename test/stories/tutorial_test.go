package stories

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// step is a command of the tutorial, and what the page says that it prints.
type step struct{ command, output string }

// TestTutorial types each command of the page into bin/sandbox, and expects the output that the page shows.
func TestTutorial(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs a cluster")
	}
	t.Parallel()
	sandbox.Program(t, "flux")
	page, err := os.ReadFile("../../docs/tutorial.md")
	must.Succeed(t, err)
	steps := stepsOf(string(page))
	if len(steps) < 10 {
		t.Fatalf("found only %d commands on the page", len(steps))
	}

	run := startShell(t)
	for _, step := range steps {
		if strings.HasPrefix(step.command, "kubectl fluxguard ") && !strings.HasSuffix(step.command, " --as alice") {
			t.Errorf("%s runs as a cluster admin", step.command)
		}
		// Kubernetes' controllers need a moment, which a reader gives them. Only reads can be repeated.
		isRead := strings.HasPrefix(step.command, "kubectl get ")
		if isRead {
			sandbox.Eventually(t, func() error { return step.check(run(step.command)) })
		} else {
			must.Succeed(t, step.check(run(step.command)))
		}
	}
}

func stepsOf(page string) []step {
	var steps []step
	for _, block := range regexp.MustCompile("(?s)```console(\n.*?)```").FindAllStringSubmatch(page, -1) {
		for _, text := range strings.Split(block[1], "\n$ ")[1:] {
			command, output, _ := strings.Cut(text, "\n")
			steps = append(steps, step{command, output})
		}
	}
	return steps
}

// check ignores the amount of white space. On the page, … stands for any text.
func (s step) check(output string) error {
	fold := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(fold(s.output)), "…", ".*") + "$"
	lacksARight := regexp.MustCompile("Not seen|No preview|is forbidden").MatchString(output) // … must not hide that
	if lacksARight || !regexp.MustCompile(pattern).MatchString(fold(output)) {
		return fmt.Errorf("$ %s\n%s\nThe page has:\n%s", s.command, output, s.output)
	}
	return nil
}

// startShell returns a function that runs a command in one bin/sandbox, at the top of the repository.
func startShell(t *testing.T) func(command string) string {
	shell := exec.Command(sandbox.Program(t, "sandbox"), "sh") //nolint:noctx // It must not be killed: it removes its cluster when its input ends.
	shell.Dir, shell.Stderr = "../..", t.Output()
	input, err := shell.StdinPipe()
	must.Succeed(t, err)
	output, err := shell.StdoutPipe()
	must.Succeed(t, err)
	must.Succeed(t, shell.Start())
	t.Cleanup(func() {
		must.Succeed(t, input.Close())
		must.Succeed(t, shell.Wait())
	})

	reader := bufio.NewReader(output)
	return func(command string) string {
		_, err := io.WriteString(input, command+" </dev/null 2>&1; printf '\\0'\n")
		must.Succeed(t, err)
		printed, err := reader.ReadString(0)
		must.Succeed(t, err)
		return strings.TrimSuffix(printed, "\x00")
	}
}
