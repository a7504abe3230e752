package offline

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/Masterminds/semver/v3"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/internal/diff/source/git"
	"github.com/fluxguard/fluxguard/internal/parallel"
)

// repository is what Git knows of the two sides. They need not be clones at all.
type repository struct {
	clones []git.Repository
	// identities are those of the remotes.
	identities sets.Set[string]

	scratch   string
	disk      *fileset.Disk
	revisions parallel.Memo[gitReference, string]
	exports   parallel.Memo[string, string]
}

// gitReference is a GitRepository's spec.ref.
type gitReference struct{ Branch, Tag, Semver, Name, Commit string }

// pin returns the tag, range or commit that a source stays at. It is empty for one that follows a branch.
func (ref gitReference) pin() string {
	if ref.Commit == "" && strings.HasPrefix(ref.Name, "refs/heads/") {
		return ""
	}
	return cmp.Or(ref.Commit, ref.Name, ref.Semver, ref.Tag)
}

// branch returns the branch that a source follows, or "" if it names none.
func (ref gitReference) branch() string {
	return cmp.Or(strings.TrimPrefix(ref.Name, "refs/heads/"), ref.Branch)
}

func (r *run) openRepository(ctx context.Context, roots ...string) *repository {
	opened := &repository{scratch: r.scratch, disk: &r.reader.Disk, identities: sets.New[string]()}
	for _, root := range roots {
		if !r.reader.Exists(filepath.Join(root, ".git")) {
			continue
		}
		opened.clones = append(opened.clones, git.Repository(root))
		for _, url := range git.Repository(root).RemoteURLs(ctx) {
			opened.identities.Insert(git.Identity(url))
		}
	}
	return opened
}

func (r *repository) isRemote(url string) bool { return r.identities.Has(git.Identity(url)) }

// pinned returns a directory with the revision that a source is pinned to. It is empty if no clone has that.
func (r *repository) pinned(ctx context.Context, ref gitReference) (string, error) {
	return r.revisions.Get(ref, func() (string, error) {
		for _, clone := range r.clones {
			revision := cmp.Or(ref.Commit, ref.Name, "refs/tags/"+ref.Tag)
			if ref.Semver != "" && ref.pin() == ref.Semver {
				versions, err := semver.NewConstraint(ref.Semver)
				if err != nil {
					return "", err
				}
				revision = "refs/tags/" + clone.HighestTag(ctx, versions)
			}
			if commit, found := clone.Commit(ctx, revision); found {
				return r.export(ctx, clone, commit)
			}
		}
		return "", nil
	})
}

// export returns a directory with the files of a commit. An empty .git marks it as the top of a repository.
func (r *repository) export(ctx context.Context, clone git.Repository, commit string) (string, error) {
	return r.exports.Get(commit, func() (string, error) {
		dir := filepath.Join(r.scratch, commit)
		unchanged, err := clone.ExportChanged(ctx, commit, dir)
		if err != nil {
			return "", err
		}
		return dir, cmp.Or(r.disk.Share(dir, string(clone), unchanged), os.Mkdir(filepath.Join(dir, ".git"), 0o700))
	})
}
