package drift_test

import (
	"bufio"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// TestUnlock has the sources move under an unlock.
func TestUnlock(t *testing.T) {
	t.Parallel()
	sandbox.Program(t, "flux")
	c := newCluster(t, sandbox.Options{})
	for name, test := range map[string]func(*testing.T, cluster){
		"AsksAgain":   testUnlockAsksAgain,
		"Revision":    testUnlockAtARevision,
		"AnotherLock": testUnlockSparesAnotherLock,
	} {
		t.Run(name, func(t *testing.T) { test(t, c) })
	}
}

// lockedBehindGit returns a tenant whose Deployment web is locked, while Git has moved on to the image 1.3.0.
func lockedBehindGit(t *testing.T, c cluster, name string) tenant {
	n := c.tenant(t, name)
	n.deploy("-- app.yaml --\n"+app(), "")
	n.plugin("lock deploy/web", 0)
	n.commit("1.3.0", "main@sha1:1300000000")
	return n
}

func (n tenant) commit(tag, revision string) {
	n.t.Helper()
	n.publish("gitrepo/repo", n.files("-- app.yaml --\n"+strings.Replace(app(), "1.0.0", tag, 1)), revision)
}

// dialogue is the plugin at a terminal.
type dialogue struct {
	tenant
	keyboard io.Writer
	screen   *bufio.Reader
	wait     func() error
}

func (n tenant) atTerminal(args ...string) dialogue {
	n.t.Helper()
	keyboard, terminal, err := pty.Open()
	if err != nil {
		n.t.Skipf("it needs a pseudo-terminal: %v", err)
	}
	n.t.Cleanup(func() { _, _ = keyboard.Close(), terminal.Close() })
	cmd := n.Command(n.t.Context(), "kubectl-fluxguard", append(args, "--namespace="+n.name)...)
	cmd.Stdin = terminal
	screen := must.Value(cmd.StderrPipe())
	must.Succeed(n.t, cmd.Start())
	return dialogue{n, keyboard, bufio.NewReader(screen), cmd.Wait}
}

// read reads up to the next question, or to the end, and wants a pattern in that.
func (d dialogue) read(pattern string) {
	d.t.Helper()
	var shown []byte
	for !strings.HasSuffix(string(shown), "[y/N] ") {
		next, err := d.screen.ReadByte()
		if err != nil {
			break
		}
		shown = append(shown, next)
	}
	if !regexp.MustCompile("(?s)" + d.expand(pattern)).Match(shown) {
		d.t.Fatalf("no match for %s in:\n%s", pattern, shown)
	}
}

func (d dialogue) agree() {
	d.t.Helper()
	_, err := io.WriteString(d.keyboard, "y\n")
	must.Succeed(d.t, err)
}

func testUnlockAsksAgain(t *testing.T, c cluster) {
	n := lockedBehindGit(t, c, "asks-again")
	d := n.atTerminal("unlock", "deploy/web")
	d.read(`web:1.3.0.*\[y/N\]`)
	n.commit("1.4.0", "main@sha1:1400000000")
	d.agree()
	d.read(`GitRepository/NS/repo has moved to main@sha1:1400000000 .*is at revision main@sha1:1400000000.*web:1.4.0.*\[y/N\]`)
	n.plugin("locks", 0, "deployment/web")
	d.agree()
	must.Succeed(t, d.wait())
	n.await("at revision main@sha1:1400000000", "kubectl fluxguard history deploy/web")
	if left := n.run("kubectl get deploy/web -o yaml"); strings.Contains(left, "fluxguard.io") {
		t.Errorf("the unlock has left a key behind:\n%s", left)
	}
}

func testUnlockAtARevision(t *testing.T, c cluster) {
	n := lockedBehindGit(t, c, "revision")
	n.plugin("unlock deploy/web --dry-run", 0, "^GitRepository/NS/repo is at revision main@sha1:1300000000$")
	n.commit("1.4.0", "main@sha1:1400000000")
	n.plugin("unlock deploy/web --yes --revision 1300000", 1, `left locked, because no source is at --revision "1300000": GitRepository/NS/repo is at main@sha1:1400000000$`)
	n.plugin("unlock deploy/web --revision 1400000", 0, "web unlocked")
}

func testUnlockSparesAnotherLock(t *testing.T, c cluster) {
	n := lockedBehindGit(t, c, "another-lock")
	d := n.atTerminal("unlock", "deploy/web")
	d.read(`\[y/N\]`)
	n.plugin("lock deploy/web -m INC-2", 0)
	d.agree()
	d.read("left locked, because its lock has changed since the preview.*INC-2")
	must.Error(t, d.wait(), "exit status 1")
}
