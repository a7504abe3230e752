package stories

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

var update = flag.Bool("update", false, "rewrite the output in the docs, and the README's picture, from a real run")

// page is a Markdown file whose commands are typed into bin/sandbox.
//
// A console block has commands after "$ ", each followed by its output. A comment that starts with
// "<!-- test" has one hidden command a line, which prepares or cleans up the cluster.
type page struct {
	path, text string
	steps      []step
}

// step is a command, and what the page says that it prints.
type step struct {
	command, output string
	// offset is where output starts in the page's text.
	offset int
	// A hidden step is repeated until it succeeds, so it can also wait for the webhook.
	hidden bool
}

var (
	blocks  = regexp.MustCompile("(?ms)^```console\n(.*?)^```|^<!-- test\n(.*?)^-->")
	prompts = regexp.MustCompile(`(?m)^\$ (.*)\n`)
	// reads are the commands that can be repeated while Kubernetes' controllers and the webhook catch up.
	reads = regexp.MustCompile(`^kubectl (get|fluxguard (status|locks|history|conflicts|owners|check|freeze (list|check)|(poison|gate) list))\b`)
	// volatile is what differs from run to run: times, durations and hashes.
	volatile = regexp.MustCompile(`\d{4}-\d\d-\d\d(T[\d:]+Z)?|\b(\d+[dhms])+\b|\b[0-9a-f]{12,}\b`)
	// noReplicas is true only of the sandbox, whose webhook runs outside its Deployment. The pages leave that line out.
	noReplicas = regexp.MustCompile(`(?m)^Guard: +replicas: 0 of 2 .*\n`)
	// longWait depends on the speed of the machine.
	longWait = regexp.MustCompile(`(?m)^waiting for .*\n`)
	// lacksARight is what … must never hide.
	lacksARight = regexp.MustCompile("Not seen|No preview|is forbidden")
)

func readPage(t *testing.T, path string) page {
	t.Helper()
	p := page{path: path, text: string(must.Value(os.ReadFile(path)))}
	for _, block := range blocks.FindAllStringSubmatchIndex(p.text, -1) {
		start, end := block[2], block[3]
		if start < 0 {
			for line := range strings.Lines(p.text[block[4]:block[5]]) {
				p.steps = append(p.steps, step{command: strings.TrimSpace(line), hidden: true})
			}
			continue
		}
		console := p.text[start:end]
		outputs := prompts.Split(console, -1)[1:]
		for i, prompt := range prompts.FindAllStringSubmatchIndex(console, -1) {
			p.steps = append(p.steps, step{command: console[prompt[2]:prompt[3]], output: outputs[i], offset: start + prompt[1]})
		}
	}
	return p
}

// shown returns the steps that a reader sees.
func (p page) shown() []step {
	return slices.DeleteFunc(slices.Clone(p.steps), func(s step) bool { return s.hidden })
}

// play runs the steps in order. With -update, it writes each output that differs to the page.
func (p page) play(t *testing.T, sh shell) {
	sh.run(t, `cd "$top"`)
	text, growth := p.text, 0
	for _, s := range p.steps {
		var output string
		attempt := func() error {
			var succeeded bool
			output, succeeded = sh.run(t, s.command)
			output = longWait.ReplaceAllString(noReplicas.ReplaceAllString(output, ""), "")
			if s.hidden && succeeded || !s.hidden && s.matches(output) {
				return nil
			}
			return fmt.Errorf("$ %s\n%s\nThe page has:\n%s", s.command, output, s.output)
		}
		repeatable := s.hidden || reads.MatchString(s.command)
		switch {
		case *update && !s.hidden:
			// There may be no right output to wait for, so a read gets only a few seconds to settle.
			_ = wait.PollUntilContextTimeout(t.Context(), 500*time.Millisecond, 3*time.Second, true, func(context.Context) (bool, error) {
				return attempt() == nil || !repeatable, nil
			})
			if !s.matches(output) {
				rewritten, at := s.rewrite(output), s.offset+growth
				text = text[:at] + rewritten + text[at+len(s.output):]
				growth += len(rewritten) - len(s.output)
			}
		case repeatable:
			sandbox.Eventually(t, attempt)
		default:
			must.Succeed(t, attempt())
		}
	}
	if text != p.text {
		must.Succeed(t, os.WriteFile(p.path, []byte(text), 0o600))
	}
}

func (s step) matches(output string) bool {
	return !lacksARight.MatchString(output) && describes(s.output, output)
}

// rewrite returns a real output for the page. It keeps each line of the page that still describes a line of that output.
func (s step) rewrite(output string) string {
	old := slices.DeleteFunc(strings.Split(s.output, "\n"), func(line string) bool { return strings.TrimSpace(line) == "…" })
	var rewritten strings.Builder
	for line := range strings.Lines(output) {
		if i := slices.IndexFunc(old, func(shown string) bool { return describes(shown, line) }); i >= 0 {
			line = old[i]
		}
		rewritten.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return rewritten.String()
}

// describes ignores what is volatile, and the amount of white space. In what is shown, … stands for any text.
func describes(shown, output string) bool {
	fold := func(text string) string {
		return strings.Join(strings.Fields(volatile.ReplaceAllString(text, "0")), " ")
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(fold(shown)), "…", ".*") + "$"
	return regexp.MustCompile(pattern).MatchString(fold(output))
}

// shell runs commands in one bin/sandbox. Its variable top is the top of the repository, and scratch is an empty directory.
type shell struct {
	input  io.Writer
	output *bufio.Reader
}

func startShell(t *testing.T) shell {
	if testing.Short() {
		t.Skip("it needs a cluster")
	}
	sandbox.Program(t, "flux")
	cmd := exec.Command(sandbox.Program(t, "sandbox"), "sh") //nolint:noctx // It must not be killed: it removes its cluster when its input ends.
	cmd.Dir, cmd.Stderr = "../..", t.Output()
	scratch := t.TempDir()
	input, output := must.Value(cmd.StdinPipe()), must.Value(cmd.StdoutPipe())
	must.Succeed(t, cmd.Start())
	t.Cleanup(func() {
		must.Succeed(t, input.Close())
		must.Succeed(t, cmd.Wait())
	})
	sh := shell{input, bufio.NewReader(output)}
	sh.run(t, fmt.Sprintf("export TZ=UTC; top=$PWD scratch=%q", scratch))
	return sh
}

// run returns what a command wrote to both its streams, and whether it exited 0.
func (sh shell) run(t *testing.T, command string) (output string, succeeded bool) {
	t.Helper()
	_, err := fmt.Fprintf(sh.input, "{ %s\n} </dev/null 2>&1; printf '\\0%%s\\n' $?\n", command)
	must.Succeed(t, err)
	output, err = sh.output.ReadString(0)
	must.Succeed(t, err)
	status, err := sh.output.ReadString('\n')
	must.Succeed(t, err)
	return strings.TrimSuffix(output, "\x00"), status == "0\n"
}
