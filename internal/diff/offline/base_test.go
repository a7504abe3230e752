package offline_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/fluxguard/fluxguard/internal/diff/offline"
	"github.com/fluxguard/fluxguard/test/must"
)

// The base takes its unchanged files from the working tree. Each case is a way to take a wrong one, or to miss one.
func TestBaseIsTheCommitWhateverTheWorkingTreeHas(t *testing.T) {
	const changed = "\n[]\nchanged shop/ConfigMap/a.yaml | k: new"
	edit := func(t *testing.T, dir, file string) {
		must.Succeed(t, os.WriteFile(filepath.Join(dir, file), []byte(configMap("a", "k: new")), 0o600))
	}
	commit := func(t *testing.T, dir string) {
		git(t, dir, "add", "--all")
		git(t, dir, "commit", "--message", "base")
	}
	tree := "-- app/kustomization.yaml --\nresources: [a.yaml, ../.lib/b.yaml]\n-- app/a.yaml --\n" + configMap("a", "k: old") + "-- .lib/b.yaml --\n" + configMap("b", "")
	for name, prepare := range map[string]func(t *testing.T, dir string){
		"an edit that Git assumes away": func(t *testing.T, dir string) {
			commit(t, dir)
			git(t, dir, "update-index", "--assume-unchanged", "app/a.yaml")
		},
		"an edit that Git skips": func(t *testing.T, dir string) {
			commit(t, dir)
			git(t, dir, "update-index", "--skip-worktree", "app/a.yaml")
		},
		"a file that is no longer tracked": func(t *testing.T, dir string) {
			commit(t, dir)
			git(t, dir, "rm", "--cached", "app/a.yaml", ".lib/b.yaml")
		},
		"a link to a link to an unchanged file": func(t *testing.T, dir string) {
			must.Succeed(t, os.Rename(filepath.Join(dir, ".lib"), filepath.Join(dir, ".real")))
			must.Succeed(t, os.Symlink(".real", filepath.Join(dir, ".between")))
			must.Succeed(t, os.Symlink(".between", filepath.Join(dir, ".lib")))
			commit(t, dir)
		},
		"a link that passes through an unchanged directory": func(t *testing.T, dir string) {
			must.Succeed(t, os.Rename(filepath.Join(dir, ".lib"), filepath.Join(dir, ".real")))
			must.Succeed(t, os.Symlink(".other/../.real", filepath.Join(dir, ".lib")))
			must.Succeed(t, os.CopyFS(filepath.Join(dir, ".other"), os.DirFS(filepath.Join(dir, ".real"))))
			commit(t, dir)
		},
		"a submodule without .gitmodules": func(t *testing.T, dir string) {
			git(t, filepath.Join(dir, ".lib"), "init", "--template=")
			commit(t, filepath.Join(dir, ".lib"))
			commit(t, dir)
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := write(t, tree)
			git(t, dir, "init", "--template=")
			prepare(t, dir)
			edit(t, dir, "app/a.yaml")
			sections, err := offline.CompareWithBase(t.Context(), "HEAD", dir, newOptions(t, t.TempDir()))
			must.Succeed(t, err)
			expect(t, describe(sections), changed)
		})
	}
}

func TestOfTwoRepositoriesThatSyncOnePathTheRemoteIsThisOne(t *testing.T) {
	syncs := func(name string) string {
		source := "GitRepository, name: " + name
		return "-- prod/" + name + ".yaml --\n" + gitRepository(name, "url: 'https://git.example/acme/"+name+"'") +
			kustomizationOf(name, source, "path: ./prod") + kustomizationOf(name+"-apps", source, "path: ./apps")
	}
	dir := write(t, syncs("a-private")+syncs("fleet"))
	git(t, dir, "init", "--template=")
	git(t, dir, "remote", "add", "origin", "git@git.example:acme/fleet.git")
	must.Succeed(t, txtar.Write(txtar.Parse([]byte("-- apps/a.yaml --\n"+configMap("a", ""))), dir))
	git(t, dir, "add", "--all")
	git(t, dir, "commit", "--message", "base")
	must.Succeed(t, txtar.Write(txtar.Parse([]byte("-- apps/b.yaml --\n"+configMap("b", ""))), dir))
	sections, err := offline.CompareWithBase(t.Context(), "HEAD", dir, newOptions(t, t.TempDir()))
	must.Succeed(t, err)
	expect(t, describe(sections), "\n[prod]\ncreated shop/ConfigMap/b.yaml")
}
