package fileset

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Inputs are the files that one render reads. Nil has none.
type Inputs struct {
	// Digest is the same for the same files at the same paths, in any tree.
	Digest string
	// Paths are absolute and sorted.
	Paths []string
	// Hidden are the paths that the render would meet on disk, and that Flux would not.
	Hidden []string

	files []*file
	dirs  []string
}

// Mention reports whether any of the files has any of some words.
func (in *Inputs) Mention(words ...string) bool {
	return in != nil && slices.ContainsFunc(in.files, func(f *file) bool { return slices.ContainsFunc(words, f.mentions) })
}

// MentionTogether reports whether any one file has both of two words.
func (in *Inputs) MentionTogether(first, second string) bool {
	return in != nil && slices.ContainsFunc(in.files, func(f *file) bool { return f.mentions(first) && f.mentions(second) })
}

func (f *file) mentions(word string) bool { return bytes.Contains(f.content, []byte(word)) }

// Content returns one of the files.
func (in *Inputs) Content(path string) []byte {
	if i, found := slices.BinarySearch(in.Paths, path); found {
		return in.files[i].content
	}
	return nil
}

// collector gathers the inputs of one render.
type collector struct {
	*Tree
	found        map[string]*file
	dirs, hidden sets.Set[string]
}

// collect returns the inputs that gather finds, and gathers them only once. The first of the paths is what is rendered.
func (t *Tree) collect(kind string, paths []string, gather func(*collector)) *Inputs {
	in, _ := t.inputs.Get(kind+"\x00"+strings.Join(paths, "\x00"), func() (*Inputs, error) {
		c := &collector{t, map[string]*file{}, sets.New[string](), sets.New[string]()}
		gather(c)
		return c.result(kind, paths[0]), nil
	})
	return in
}

// result returns the files that were found, with a digest that also covers what is rendered, and how.
func (c *collector) result(kind, rendered string) *Inputs {
	in := &Inputs{Paths: slices.Sorted(maps.Keys(c.found)), Hidden: sets.List(c.hidden), dirs: sets.List(c.dirs)}
	sum := sha256.New()
	fmt.Fprintf(sum, "%s %q", kind, c.relative(rendered))
	for _, dir := range in.dirs {
		fmt.Fprintf(sum, "%q", c.relative(dir))
	}
	for _, path := range in.Paths {
		in.files = append(in.files, c.found[path])
		fmt.Fprintf(sum, "%q %x", c.relative(path), c.found[path].sum)
	}
	in.Digest = fmt.Sprintf("%x", sum.Sum(nil))

	return in
}

func (c *collector) relative(path string) string {
	relative, _ := filepath.Rel(c.Root, path) // Both are absolute.
	return relative
}

// sees reports whether Flux would get a path, and records the path as hidden if not.
// It also looks at the directories above, one of which may be a symbolic link.
func (c *collector) sees(path string) bool {
	for above := path; Within(c.Root, above) && above != c.Root && !c.dirs.Has(above); above = filepath.Dir(above) {
		if c.Hides(above) {
			c.hidden.Insert(above)
			return false
		}
	}
	return true
}

// addFile adds a file and returns its content, or nil if the file is missing or hidden.
func (c *collector) addFile(path string) []byte {
	if !c.sees(path) || c.disk.read(path) == nil {
		return nil
	}
	c.found[path] = c.disk.read(path)
	return c.found[path].content
}

// enter reports whether a path is a directory that has not been entered yet.
func (c *collector) enter(path string) bool {
	// Links can make a path without end. Kustomize and Helm refuse those too.
	const maxDepth = 64
	if !c.disk.IsDir(path) || c.dirs.Has(path) || !c.sees(path) || len(parts(path)) > maxDepth {
		return false
	}
	c.dirs.Insert(path)
	return true
}

// File returns the inputs of a manifest that is read by itself.
func (t *Tree) File(path string) *Inputs {
	return t.collect("file", []string{path}, func(c *collector) { c.addFile(path) })
}
