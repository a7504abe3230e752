package drift_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fluxguard/fluxguard/test/sandbox"
)

func TestOffline(t *testing.T) {
	plugin := sandbox.Program(t, "kubectl-fluxguard")
	sandbox.Program(t, "helm")
	playScripts(t, testscript.Params{Dir: "testdata/offline"}, "PATH="+filepath.Dir(plugin)+string(os.PathListSeparator)+os.Getenv("PATH"))
}

// playScripts adds the command `exits CODE ARGS...`, which runs the plugin.
func playScripts(t *testing.T, params testscript.Params, env ...string) {
	params.RequireExplicitExec = true
	params.Setup = func(e *testscript.Env) error {
		e.Vars = append(append(e.Vars, env...), "HOME="+e.WorkDir)
		return nil
	}
	params.Cmds = map[string]func(*testscript.TestScript, bool, []string){
		"exits": func(ts *testscript.TestScript, _ bool, args []string) {
			if code := exitCode(ts.Exec("kubectl-fluxguard", args[1:]...)); fmt.Sprint(code) != args[0] {
				ts.Fatalf("exit code %d, want %s", code, args[0])
			}
		},
	}
	testscript.Run(t, params)
}

func exitCode(err error) int {
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}
