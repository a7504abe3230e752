package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"
)

// ExportChanged writes those files of a commit into a new directory that the working tree lacks or has changed, and every symbolic link.
// It returns the paths of the other files. The submodules that are checked out count too.
// It goes through an index of its own. `git archive` would leave out what has the attribute export-ignore.
func (r Repository) ExportChanged(ctx context.Context, commit, dir string) (unchanged []string, err error) {
	scratch, err := os.MkdirTemp("", "fluxguard-index-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	ownIndex := []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")}

	var entries string
	var trusted sets.Set[string]
	var group errgroup.Group
	group.Go(func() (err error) {
		trusted, err = r.unchangedSince(ctx, commit)
		return err
	})
	group.Go(func() (err error) {
		_, readErr := r.run(ctx, ownIndex, "read-tree", commit)
		entries, err = r.run(ctx, ownIndex, "ls-files", "-z", "--stage")
		return cmp.Or(readErr, err)
	})
	if err := cmp.Or(group.Wait(), os.MkdirAll(dir, 0o700)); err != nil {
		return nil, err
	}

	var changed strings.Builder
	for _, entry := range split(entries, 0) {
		info, file, _ := strings.Cut(entry, "\t")
		switch mode, object, _ := strings.Cut(strings.TrimSuffix(info, " 0"), " "); {
		case strings.HasPrefix(mode, regularFile) && trusted.Has(file):
			unchanged = append(unchanged, file)
		case mode == submodule:
			files, err := r.exportSubmodule(ctx, file, object, dir)
			if err != nil {
				return nil, fmt.Errorf("submodule %s: %w", file, err)
			}
			unchanged = append(unchanged, files...)
		default:
			changed.WriteString(file + "\x00")
		}
	}
	if changed.Len() > 0 {
		_, err = r.runOn(ctx, changed.String(), ownIndex, "checkout-index", "-z", "--stdin", "--prefix="+filepath.ToSlash(dir)+"/")
	}
	return unchanged, err
}

// These are the modes in Git's index. That of a regular file ends in its permissions.
const (
	regularFile = "100"
	submodule   = "160000"
)

// unchangedSince returns the tracked files that are in the working tree as they are in a commit.
// It leaves out those that Git was told not to look at, such as with --assume-unchanged.
func (r Repository) unchangedSince(ctx context.Context, commit string) (sets.Set[string], error) {
	tracked, listErr := r.run(ctx, nil, "ls-files", "-z", "-v")
	// Unlike --name-only, --numstat passes over a file of which only the time or the inode is new.
	changes, diffErr := r.run(ctx, nil, "diff-index", "-z", "--numstat", "--no-renames", "--ignore-submodules", commit, "--")
	unchanged := sets.New[string]()
	for _, entry := range split(tracked, 0) {
		if file, isWatched := strings.CutPrefix(entry, "H "); isWatched {
			unchanged.Insert(file)
		}
	}
	for _, change := range split(changes, 0) {
		fields := strings.SplitN(change, "\t", 3)
		unchanged.Delete(fields[len(fields)-1])
	}
	return unchanged, cmp.Or(listErr, diffErr)
}

// exportSubmodule leaves an empty directory for a submodule that is not checked out.
func (r Repository) exportSubmodule(ctx context.Context, name, commit, dir string) ([]string, error) {
	checkout := filepath.Join(string(r), name)
	if _, err := os.Stat(filepath.Join(checkout, ".git")); errors.Is(err, os.ErrNotExist) {
		return nil, os.MkdirAll(filepath.Join(dir, name), 0o700)
	}
	unchanged, err := Repository(checkout).ExportChanged(ctx, commit, filepath.Join(dir, name))
	for i, file := range unchanged {
		unchanged[i] = path.Join(name, file)
	}
	return unchanged, err
}
