package manifests

import (
	"io/fs"
	"regexp"
	"testing"

	"github.com/fluxguard/fluxguard/test/must"
)

// Each time that kustomize writes a folded scalar with indented lines, it adds blank lines. What Flux applies would then differ from the file.
func TestNoScalarIsFolded(t *testing.T) {
	folded := regexp.MustCompile(`(?m)^.*: >[-+]?$`)
	must.Succeed(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if line := folded.Find(must.Value(files.ReadFile(name))); line != nil {
			t.Errorf("%s: write %q with |", name, line)
		}
		return nil
	}))
}
