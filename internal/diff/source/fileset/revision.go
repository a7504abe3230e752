package fileset

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/fluxguard/fluxguard/internal/parallel"
)

// revision is a commit's directory, which lacks the files that the working tree has too. Writing and
// removing all of those would take longer than the few renders that a pull request needs.
type revision struct {
	dir, workingTree string
	// shared has the type of each such file, and of each directory above one. children lists them by directory.
	shared   map[string]fs.FileMode
	children map[string][]fs.DirEntry
	written  parallel.Memo[string, struct{}]
}

// Share makes some regular files of a working tree count as files of another directory too. Their paths are relative.
// Only the Disk sees them there. For any other reader, call [Tree.WriteOut] or [Disk.WriteOutAll] first.
func (d *Disk) Share(dir, workingTree string, files []string) error {
	r := &revision{dir: dir, workingTree: workingTree, shared: map[string]fs.FileMode{}, children: map[string][]fs.DirEntry{}}
	for _, file := range files {
		r.add(filepath.Join(dir, file), 0)
	}
	d.mu.Lock()
	d.revisions = append(d.revisions, r)
	d.mu.Unlock()
	return r.writeTargetsOfLinks()
}

func (r *revision) add(path string, kind fs.FileMode) {
	if _, isKnown := r.shared[path]; isKnown || path == r.dir {
		return
	}
	parent := filepath.Dir(path)
	r.shared[path], r.children[parent] = kind, append(r.children[parent], sharedEntry{r, path, kind})
	r.add(parent, fs.ModeDir)
}

// writeTargetsOfLinks lets the operating system follow each symbolic link.
func (r *revision) writeTargetsOfLinks() error {
	return filepath.WalkDir(r.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		target, start := filepath.FromSlash(target), filepath.Join(filepath.Dir(path), target)
		if filepath.Clean(target) != target || Within(start, r.dir) { // Where a/../b leads depends on what a is.
			start = r.dir
		}
		return r.writeAll(start)
	})
}

// revisionOf returns the revision that a path is in, or nil.
func (d *Disk) revisionOf(path string) *revision {
	d.mu.RLock()
	defer d.mu.RUnlock()
	for _, r := range d.revisions {
		if Within(r.dir, path) {
			return r
		}
	}
	return nil
}

// Locate returns the path at which the operating system has a file.
func (d *Disk) Locate(path string) string { return d.revisionOf(path).locate(path) }

// locate, like the methods below, takes a nil revision for one that shares nothing.
func (r *revision) locate(path string) string {
	if r != nil {
		if _, isShared := r.shared[path]; isShared {
			return r.workingTree + path[len(r.dir):]
		}
	}
	return path
}

func (r *revision) list(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if r == nil || len(r.children[dir]) == 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return entries, err
	}
	entries = append(entries, r.children[dir]...)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(a.Name(), b.Name()) })
	return slices.CompactFunc(entries, func(a, b fs.DirEntry) bool { return a.Name() == b.Name() }), nil
}

// write makes a shared file, or a shared directory without its files.
func (r *revision) write(path string) error {
	if r.locate(path) == path {
		return nil
	}
	_, err := r.written.Get(path, func() (none struct{}, err error) {
		if r.shared[path].IsDir() {
			return none, os.MkdirAll(path, 0o700)
		}
		return none, cmp.Or(r.write(filepath.Dir(path)), copyFile(r.locate(path), path))
	})
	return err
}

func (r *revision) writeAll(path string) error {
	if err := r.write(path); r == nil || err != nil {
		return err
	}
	for _, child := range r.children[path] {
		if err := r.writeAll(filepath.Join(path, child.Name())); err != nil {
			return err
		}
	}
	return nil
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = target.ReadFrom(source)
	return cmp.Or(err, target.Close())
}

// WriteOut puts the inputs of a render where kustomize and Helm find them.
func (t *Tree) WriteOut(in *Inputs) error {
	r := t.disk.revisionOf(t.Root)
	for _, path := range slices.Concat(in.dirs, in.Paths, in.Hidden) {
		if err := r.write(path); err != nil {
			return err
		}
	}
	return nil
}

// WriteOutAll puts all the files at or below a path where any reader finds them.
func (d *Disk) WriteOutAll(path string) error { return d.revisionOf(path).writeAll(path) }

// Completer returns a function that writes out the whole revision that a path is in. It is nil for any other path.
func (d *Disk) Completer(path string) func() error {
	r := d.revisionOf(path)
	if r == nil {
		return nil
	}
	return func() error { return r.writeAll(r.dir) }
}

// sharedEntry is a shared file or directory in a listing.
type sharedEntry struct {
	revision *revision
	path     string
	kind     fs.FileMode
}

func (e sharedEntry) Name() string               { return filepath.Base(e.path) }
func (e sharedEntry) IsDir() bool                { return e.kind.IsDir() }
func (e sharedEntry) Type() fs.FileMode          { return e.kind }
func (e sharedEntry) Info() (fs.FileInfo, error) { return os.Lstat(e.revision.locate(e.path)) }
