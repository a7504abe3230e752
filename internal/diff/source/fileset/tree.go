// Package fileset tells which files a build or a chart reads, without rendering it.
// Two renders of the same files give the same objects, so only one of them need be made.
package fileset

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/internal/parallel"
)

// Tree is a directory, without the files that Flux would not see. It is safe for concurrent use.
type Tree struct {
	// Root is where the paths of a Kustomization start.
	Root string
	// ignore is nil unless the tree is an artifact.
	ignore *ignore
	// sparse, if set, are the only directories that are checked out.
	sparse []string
	// untracked are the files and directories that never reach Git.
	untracked []string

	disk   *Disk
	hidden parallel.Memo[string, bool]
	inputs parallel.Memo[string, *Inputs]
}

// Plain returns a tree with every file in a directory, but for some untracked ones.
func (d *Disk) Plain(root string, untracked ...string) *Tree {
	return &Tree{Root: root, untracked: untracked, disk: d}
}

// Source is what a source's spec says of its files.
type Source struct {
	Ignore         string
	SparseCheckout []string
}

// Artifact returns a directory as source-controller would pack it.
func (d *Disk) Artifact(root string, source Source, untracked []string) (*Tree, error) {
	t := d.Plain(root, untracked...)
	files, err := t.ignoreFiles(".")
	t.ignore, t.sparse = d.ignoreOf(append(files, ignoreFile{".", source.Ignore})), source.SparseCheckout
	return t, err
}

func parts(path string) []string { return strings.Split(path, string(filepath.Separator)) }

// Hides reports whether a path is missing from the artifact. That has no symbolic links.
// A pattern hides no directory, since another may bring back a file in it.
func (t *Tree) Hides(path string) bool {
	isHidden, _ := t.hidden.Get(path, func() (bool, error) { return t.hides(path), nil })
	return isHidden
}

func (t *Tree) hides(path string) bool {
	if t.isUntracked(path) {
		return true
	}
	if t.ignore == nil {
		return false
	}
	kind, err := t.disk.typeOf(path)
	switch {
	case filepath.Base(path) == ".git":
		return true
	case err == nil && kind.IsDir():
		return false
	case err == nil && !kind.IsRegular():
		return true
	}
	isCheckedOut := len(t.sparse) == 0 || slices.ContainsFunc(t.sparse, func(dir string) bool { return Within(filepath.Join(t.Root, dir), path) })
	return !isCheckedOut || Within(t.Root, path) && t.ignore.matches(path[len(t.Root):])
}

func (t *Tree) isUntracked(path string) bool {
	return slices.ContainsFunc(t.untracked, func(untracked string) bool { return Within(untracked, path) })
}

// Files returns the files at or below a path that the tree does not hide, in lexical order. They must have been written out.
func (t *Tree) Files(start string) []string {
	var files []string
	_ = filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return nil //nolint:nilerr // What cannot be read is not there.
		case entry.IsDir() && (t.Hides(path) || entry.Name() == ".git"):
			return fs.SkipDir
		case !entry.IsDir() && !t.Hides(path):
			files = append(files, path)
		}
		return nil
	})
	return files
}

// Within reports whether a path is a directory, or is below it. Both must be clean and absolute.
func Within(dir, path string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return found && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(dir[len(dir)-1]))
}
