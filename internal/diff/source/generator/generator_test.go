package generator_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/tar"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/internal/diff/source/generator"
	"github.com/fluxguard/fluxguard/test/must"
)

func source(t *testing.T) *fileset.Tree {
	dir := t.TempDir()
	must.Succeed(t, txtar.Write(txtar.Parse([]byte("-- apps/Web/a.yaml --\na: 1\n-- apps/Web/b.md --\n-- apps/api/a.yaml --\nb: 2\n-- apps/loose.yaml --\n")), dir))
	archive := must.Value(os.Create(filepath.Join(dir, "web.tgz")))
	defer archive.Close()
	must.Value(tar.Tar(filepath.Join(dir, "apps/Web"), archive))
	return new(fileset.Disk).Plain(dir)
}

func TestCopies(t *testing.T) {
	sources := map[string]*fileset.Tree{"repo": source(t)}
	for name, tc := range map[string]struct {
		copy        generator.Copy
		want, fails string
	}{
		"a directory goes into the target": {copy: generator.Copy{From: "@repo/apps/api/", To: "@artifact/x/"}, want: "x/api/a.yaml"},
		"its contents":                     {copy: generator.Copy{From: "@repo/apps/Web/**", To: "@artifact/", Exclude: []string{"*.md"}}, want: "a.yaml"},
		"a file under another name":        {copy: generator.Copy{From: "@repo/apps/loose.yaml", To: "@artifact/x.yaml"}, want: "x.yaml"},
		"a pattern keeps the paths":        {copy: generator.Copy{From: "@repo/apps/*/a.yaml", To: "@artifact/"}, want: "apps/Web/a.yaml apps/api/a.yaml"},
		"an archive":                       {copy: generator.Copy{From: "@repo/web.tgz", To: "@artifact/x/", Strategy: "Extract"}, want: "x/a.yaml x/b.md"},
		"no archive":                       {copy: generator.Copy{From: "@repo/apps/loose.yaml", To: "@artifact/", Strategy: "Extract"}, fails: "can be extracted"},
		"out of the artifact":              {copy: generator.Copy{From: "@repo/apps/", To: "@artifact/../x"}, fails: "inside @artifact/"},
		"an unknown source":                {copy: generator.Copy{From: "@other/a", To: "@artifact/"}, fails: "no source has the alias other"},
	} {
		dir := t.TempDir()
		_, err := generator.Artifact{Copy: []generator.Copy{tc.copy}}.Make(dir, sources)
		must.Error(t, err, tc.fails)
		if got := strings.ReplaceAll(strings.Join(new(fileset.Disk).Plain(dir).Files(dir), " "), dir+"/", ""); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestPathPattern(t *testing.T) {
	spec := generator.Spec{PathPattern: "@repo/apps/{app}", Artifacts: []generator.Artifact{{Name: "{app}", Copy: []generator.Copy{{From: "@repo/apps/{app}/**"}}}}}
	var got []string
	for _, artifact := range must.Value(spec.Expand(source(t))) {
		got = append(got, artifact.Name+" "+artifact.Copy[0].From)
	}
	must.Match(t, got, "web @repo/apps/Web/**", "api @repo/apps/api/**")
}
