// Package fileset tells which files a build or a chart reads, without rendering it.
// Two renders of the same files give the same objects, so only one of them need be made.
package fileset

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/types"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"github.com/fluxguard/fluxguard/internal/parallel"
)

// Tree is a directory, without the files that Flux would not see. It reads each file once, and is safe for concurrent use.
type Tree struct {
	// Root is where the paths of a Kustomization start.
	Root string
	// ignore is nil unless the tree is an artifact.
	ignore gitignore.Matcher
	// sparse, if set, are the only directories that are checked out.
	sparse []string
	// untracked are the files and directories that never reach Git.
	untracked []string

	files  parallel.Memo[string, *file]
	hidden parallel.Memo[string, bool]
	inputs parallel.Memo[string, *Inputs]
}

type file struct {
	content []byte
	sum     [sha256.Size]byte
	// kustomization parses the file once. The build of a malformed one reads nothing more.
	kustomization func() types.Kustomization
}

func newFile(content []byte, sum [sha256.Size]byte) *file {
	return &file{content, sum, sync.OnceValue(func() (k types.Kustomization) {
		_ = kubeyaml.Unmarshal(content, &k)
		return k
	})}
}

// Plain returns a tree with every file in a directory, but for some untracked ones.
func Plain(root string, untracked ...string) *Tree {
	return &Tree{Root: root, untracked: untracked}
}

// Source is what a source's spec says of its files.
type Source struct {
	Ignore         string
	SparseCheckout []string
}

// Artifact returns a directory as source-controller would pack it.
// Any pattern, in the spec or in a .sourceignore, switches the default ones off.
func Artifact(root string, source Source, untracked []string) (*Tree, error) {
	domain := parts(root)
	patterns, err := sourceignore.LoadIgnorePatterns(root, domain)
	patterns = append(patterns, sourceignore.ReadPatterns(strings.NewReader(source.Ignore), domain)...)
	if len(patterns) == 0 {
		patterns = sourceignore.DefaultPatterns(domain)
	}
	t := Plain(root, untracked...)
	t.ignore, t.sparse = sourceignore.NewMatcher(append(sourceignore.VCSPatterns(domain), patterns...)), source.SparseCheckout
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
	if slices.ContainsFunc(t.untracked, func(untracked string) bool { return Within(untracked, path) }) {
		return true
	}
	if t.ignore == nil {
		return false
	}
	info, err := os.Lstat(path)
	switch {
	case filepath.Base(path) == ".git":
		return true
	case err == nil && info.IsDir():
		return false
	case err == nil && !info.Mode().IsRegular():
		return true
	}
	isCheckedOut := len(t.sparse) == 0 || slices.ContainsFunc(t.sparse, func(dir string) bool { return Within(filepath.Join(t.Root, dir), path) })
	return !isCheckedOut || t.ignore.Match(parts(path), false)
}

// Files returns the files at or below a path that the tree does not hide, in lexical order.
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

// read returns the content of a regular file, and nil for any other path.
func (t *Tree) read(path string) *file {
	found, _ := t.files.Get(path, func() (*file, error) { // The render reports a file that cannot be read.
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return nil, err
		}
		content, err := ReadBytes(path)
		if _, isTooLarge := errors.AsType[*TooLargeError](err); isTooLarge {
			sum, err := Sum(path)
			return newFile(nil, sum), err
		}
		text, _ := toUTF8(content) // What is not text mentions nothing.
		return newFile(text, sha256.Sum256(content)), err
	})
	return found
}

// Within reports whether a path is a directory, or is below it. Both must be clean and absolute.
func Within(dir, path string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return found && (rest == "" || os.IsPathSeparator(rest[0]) || os.IsPathSeparator(dir[len(dir)-1]))
}
