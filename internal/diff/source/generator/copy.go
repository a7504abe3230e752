package generator

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/fluxcd/pkg/tar"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
)

// maxExtracted is the limit on one archive, as on a source's artifact.
const maxExtracted = 512 << 20

// Origins has, for each path in an artifact, the files that went into it or into what is below it. All are absolute.
type Origins map[string][]string

// Make writes an artifact into an empty directory. sources are by alias.
func (a Artifact) Make(dir string, sources map[string]*fileset.Tree) (Origins, error) {
	origins := Origins{}
	for _, c := range a.Copy {
		alias, from := SplitAlias(c.From)
		to, isForArtifact := strings.CutPrefix(c.To, "@artifact/")
		run := copying{Copy: c, source: sources[alias], dir: dir, origins: origins}
		var err error
		switch {
		case run.source == nil:
			err = fmt.Errorf("no source has the alias %s", alias)
		case !isForArtifact || !filepath.IsLocal(cmp.Or(to, ".")) || !filepath.IsLocal(cmp.Or(from, ".")):
			err = errors.New("it must go from inside a source to inside @artifact/")
		case strings.ContainsAny(from, "*?[]"):
			err = run.matches(from, to)
		default:
			err = run.one(path.Clean(from), to)
		}
		if err != nil {
			return nil, fmt.Errorf("copying %s to %s: %w", c.From, c.To, err)
		}
	}
	return origins, nil
}

// copying is one Copy at work. Its paths have slashes, and start at the source's root or the artifact's.
type copying struct {
	Copy
	source  *fileset.Tree
	dir     string
	origins Origins
	// base is the directory from which exclusions may also start.
	base string
}

func (c *copying) extracts() bool { return c.Strategy == "Extract" }

// filesAt returns the file at a path, or those below it.
func (c *copying) filesAt(from string) (files []string, isDir bool) {
	for _, file := range c.source.Files(filepath.Join(c.source.Root, from)) {
		relative, _ := filepath.Rel(c.source.Root, file) // It is below the root.
		files = append(files, filepath.ToSlash(relative))
	}
	return files, len(files) > 0 && files[0] != from
}

// one copies a file or a directory as cp does.
func (c *copying) one(from, to string) error {
	files, isDir := c.filesAt(from)
	existing, err := os.Stat(filepath.Join(c.dir, to))
	isIntoDir := strings.HasSuffix(c.To, "/") || err == nil && existing.IsDir()
	switch {
	case len(files) == 0:
		return errors.New("the source has no such path")
	case !isDir && c.excludes(from):
		return nil
	case c.extracts() && (isDir || !isArchive(from)):
		return errors.New("only a .tar.gz or .tgz file can be extracted")
	case c.extracts():
		return c.extract(from, to)
	case isDir:
		c.base = from
		return c.copy(from, path.Join(to, path.Base(from)))
	case isIntoDir:
		to = path.Join(to, path.Base(from))
	}
	return c.copy(from, to)
}

// matches copies what a pattern matches. Only DIR/** drops its directory from the paths.
// Except in an extraction, ** matches one level, and takes the directories there whole.
func (c *copying) matches(pattern, to string) error {
	c.base = path.Dir(pattern[:strings.IndexAny(pattern, "*?[]")])
	found, err := fs.Glob(os.DirFS(c.source.Root), pattern)
	if c.extracts() {
		found, err = doublestar.Glob(os.DirFS(c.source.Root), pattern, doublestar.WithNoFollow())
	}
	found = slices.DeleteFunc(found, func(match string) bool {
		files, _ := c.filesAt(match)
		return len(files) == 0 || c.excludes(match)
	})
	if err == nil && len(found) == 0 {
		err = errors.New("no file matches, or all that do are excluded")
	}
	for _, match := range found {
		switch prefix, dropsPrefix := strings.CutSuffix(pattern, "/**"); {
		case err != nil || c.extracts() && !isArchive(match):
		case c.extracts():
			err = c.extract(match, to)
		case dropsPrefix:
			err = c.copy(match, path.Join(to, strings.TrimPrefix(match, prefix+"/")))
		default:
			err = c.copy(match, path.Join(to, match))
		}
	}
	return err
}

func (c *copying) excludes(file string) bool {
	return slices.ContainsFunc(c.Exclude, func(pattern string) bool {
		names := []string{file, strings.TrimPrefix(file, c.base+"/")}
		if !strings.Contains(pattern, "/") {
			names = append(names, path.Base(file))
		}
		return slices.ContainsFunc(names, func(name string) bool { return doublestar.MatchUnvalidated(pattern, name) })
	})
}

// copy merges only a file that is named or matched itself. Those in a directory overwrite.
func (c *copying) copy(from, to string) error {
	files, isDir := c.filesAt(from)
	for _, file := range files {
		var isExcluded bool
		for above := file; above != from && above != "."; above = path.Dir(above) {
			isExcluded = isExcluded || c.excludes(above)
		}
		if isExcluded {
			continue
		}
		inside, _ := filepath.Rel(from, file) // It is at or below from.
		if err := c.write(file, filepath.Join(c.dir, to, inside), c.Strategy == "Merge" && !isDir); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}

func (c *copying) write(from, target string, merges bool) error {
	origin := filepath.Join(c.source.Root, from)
	content, err := os.ReadFile(origin)
	if earlier, readErr := os.ReadFile(target); merges && cmp.Or(err, readErr) == nil {
		content, err = merge(earlier, content)
	}
	if err := cmp.Or(err, os.MkdirAll(filepath.Dir(target), 0o700)); err != nil {
		return err
	}
	c.origins[target] = append(c.origins[target], origin)
	return os.WriteFile(target, content, 0o600) //nolint:gosec // Make has checked that it is inside the artifact.
}

// merge goes by Helm's rule for values files.
func merge(base, overlay []byte) ([]byte, error) {
	below, belowErr := loader.LoadValues(bytes.NewReader(base))
	above, aboveErr := loader.LoadValues(bytes.NewReader(overlay))
	if err := cmp.Or(belowErr, aboveErr); err != nil {
		return nil, err
	}
	return yaml.Marshal(loader.MergeMaps(below, above))
}

func isArchive(file string) bool {
	return strings.HasSuffix(strings.ToLower(file), ".tgz") || strings.HasSuffix(strings.ToLower(file), ".tar.gz")
}

func (c *copying) extract(from, to string) error {
	origin, target := filepath.Join(c.source.Root, from), filepath.Join(c.dir, to)
	archive, err := os.Open(origin)
	if err != nil {
		return err
	}
	defer archive.Close()
	c.origins[target] = append(c.origins[target], origin)
	return cmp.Or(os.MkdirAll(target, 0o700), tar.Untar(archive, target, tar.WithMaxUntarSize(maxExtracted), tar.WithSkipSymlinks()))
}
