package fileset

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"github.com/fluxguard/fluxguard/internal/parallel"
)

// ignoreFile has the patterns for a directory, whose path is relative.
type ignoreFile struct{ dir, patterns string }

// ignoreFiles returns each .sourceignore at or below a directory of the tree, in the order in which source-controller reads them.
func (t *Tree) ignoreFiles(dir string) (files []ignoreFile, err error) {
	entries, err := t.disk.List(filepath.Join(t.Root, dir))
	if err != nil {
		return nil, err
	}
	if Find(entries, sourceignore.IgnoreFile) != nil {
		patterns, err := ReadBytes(t.disk.Locate(filepath.Join(t.Root, dir, sourceignore.IgnoreFile)))
		if err != nil && !os.IsNotExist(err) { // It may be a link that leads nowhere.
			return nil, err
		}
		files = append(files, ignoreFile{dir, string(patterns)})
	}
	for _, entry := range entries {
		if below := filepath.Join(dir, entry.Name()); entry.IsDir() && entry.Name() != ".git" && !t.isUntracked(filepath.Join(t.Root, below)) {
			found, err := t.ignoreFiles(below)
			if err != nil {
				return nil, err
			}
			files = append(files, found...)
		}
	}
	return files, nil
}

// ignore tells which files an artifact lacks. Trees with the same patterns share one, since matching is slow.
type ignore struct {
	matcher gitignore.Matcher
	matched parallel.Memo[string, bool]
}

// ignoreOf puts some patterns together. Any pattern switches the default ones off.
func (d *Disk) ignoreOf(files []ignoreFile) *ignore {
	shared, _ := d.ignores.Get(fmt.Sprintf("%q", files), func() (*ignore, error) {
		var patterns []gitignore.Pattern
		for _, file := range files {
			var domain []string
			if file.dir != "." {
				domain = parts(file.dir)
			}
			patterns = append(patterns, sourceignore.ReadPatterns(strings.NewReader(file.patterns), domain)...)
		}
		if len(patterns) == 0 {
			patterns = sourceignore.DefaultPatterns(nil)
		}
		return &ignore{matcher: sourceignore.NewMatcher(append(sourceignore.VCSPatterns(nil), patterns...))}, nil
	})
	return shared
}

// matches takes the path of a file from the root of its tree.
func (i *ignore) matches(file string) bool {
	isMatched, _ := i.matched.Get(file, func() (bool, error) {
		return i.matcher.Match(parts(strings.TrimPrefix(file, string(filepath.Separator))), false), nil
	})
	return isMatched
}
