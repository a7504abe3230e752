package chartrepo

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fluxguard/fluxguard/test/must"
)

// A ref that is taken for pinned is cached for ever. Downloads are tested in package offline.
func TestOnlyAnExactVersionIsPinned(t *testing.T) {
	for version, want := range map[string]bool{
		"1.2.3": true, "v1.2.3-rc.1": true, "sha256:abc": true,
		"": false, "1.2": false, "1.x": false, ">=1.2.3": false, "latest": false,
	} {
		if got := (Ref{Version: version}).pinned(); got != want {
			t.Errorf("%q: got %t", version, got)
		}
	}
}

func TestAChartThatDependsOnItselfEnds(t *testing.T) {
	dir := t.TempDir()
	const chart = "{apiVersion: v2, name: loop, version: 1.0.0, dependencies: [{name: again, version: 1.0.0, repository: 'file://.'}]}"
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte(chart), 0o600))
	_, err := New("").LoadAsHelm(t.Context(), dir)
	must.Error(t, err, "dependencies nest more than 10 deep")
}
