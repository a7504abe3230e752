package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// New starts a sandbox that lasts as long as the test and its subtests. If the test fails, the end
// of each replica's log is printed.
func New(t testing.TB, opts Options) *Sandbox {
	t.Helper()
	s, err := Start(t.Context(), opts)
	Require(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			for i, replica := range s.Replicas {
				t.Logf("log of webhook replica %d:\n%s", i, tail(replica.Log()))
			}
		}
		if err := s.Stop(); err != nil {
			t.Errorf("stopping the sandbox: %v", err)
		}
	})
	return s
}

// Require ends the test if err, from Start, is not nil. A missing program only skips it, unless CI=true.
func Require(t testing.TB, err error) {
	t.Helper()
	if _, missing := errors.AsType[*MissingError](err); missing && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Program returns the path of something in bin/, and treats its absence as Require does.
func Program(t testing.TB, name string) string {
	t.Helper()
	bin, err := findBin()
	Require(t, err)
	Require(t, lookUp(bin, name))
	return filepath.Join(bin, name)
}

// Run runs a program of bin/ and returns what it wrote to standard output and standard error.
func (s *Sandbox) Run(t testing.TB, stdin, program string, args ...string) (string, error) {
	t.Helper()
	Require(t, lookUp(s.opts.Bin, program))
	cmd := s.Command(t.Context(), program, args...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// Kubectl runs kubectl, which must succeed, and returns its output.
func (s *Sandbox) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	out, err := s.Run(t, "", "kubectl", args...)
	if err != nil {
		t.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return out
}

// Eventually calls check until it returns nil, and fails the test with its last error if that takes too long.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	if err := await(t.Context(), func(context.Context) error { return check() }); err != nil {
		t.Fatal(err)
	}
}
