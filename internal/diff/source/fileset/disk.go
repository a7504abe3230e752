package fileset

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/internal/parallel"
)

// Disk is what some trees share. It looks at each path once, and keeps and parses equal files once,
// so no file may change after it was asked for. The zero value is ready for use.
type Disk struct {
	listings parallel.Memo[string, []fs.DirEntry]
	types    parallel.Memo[string, fs.FileMode]
	files    parallel.Memo[string, *file]
	contents parallel.Memo[[sha256.Size]byte, *file]
	// ignores are keyed by the text of their patterns.
	ignores parallel.Memo[string, *ignore]

	mu        sync.RWMutex
	revisions []*revision
}

type file struct {
	content []byte
	sum     [sha256.Size]byte
	// kustomization parses the file once. The build of a malformed one reads nothing more.
	kustomization func() types.Kustomization
}

// List returns the entries of a directory, sorted by name. The caller must not change them.
func (d *Disk) List(dir string) ([]fs.DirEntry, error) {
	return d.listings.Get(dir, func() ([]fs.DirEntry, error) { return d.revisionOf(dir).list(dir) })
}

// Find returns the entry with a name from the result of [Disk.List], or nil.
func Find(entries []fs.DirEntry, name string) fs.DirEntry {
	if i, found := slices.BinarySearchFunc(entries, name, func(entry fs.DirEntry, name string) int { return cmp.Compare(entry.Name(), name) }); found {
		return entries[i]
	}
	return nil
}

// typeOf returns the type of a path itself, and not that of a link's target.
func (d *Disk) typeOf(path string) (fs.FileMode, error) {
	// A path that is not listed may still exist, on a disk that ignores case.
	siblings, _ := d.listings.Known(filepath.Dir(path))
	if entry := Find(siblings, filepath.Base(path)); entry != nil {
		return entry.Type(), nil
	}
	return d.types.Get(path, func() (fs.FileMode, error) {
		info, err := os.Lstat(d.Locate(path))
		if err != nil {
			return 0, err
		}
		return info.Mode().Type(), nil
	})
}

// leadsTo reports whether a path has a type, or is a link to something of that type. The type of a regular file is zero.
func (d *Disk) leadsTo(path string, wanted fs.FileMode) bool {
	found, err := d.typeOf(path)
	if found == fs.ModeSymlink {
		info, err := os.Stat(path)
		return err == nil && info.Mode().Type() == wanted
	}
	return err == nil && found == wanted
}

// Exists reports whether a path leads to a file or a directory.
func (d *Disk) Exists(path string) bool { return d.leadsTo(path, 0) || d.IsDir(path) }

// IsDir reports whether a path is a directory, or a link to one.
func (d *Disk) IsDir(path string) bool { return d.leadsTo(path, fs.ModeDir) }

// IsChart reports whether a path is a chart's directory or archive.
func (d *Disk) IsChart(path string) bool {
	return d.Exists(filepath.Join(path, "Chart.yaml")) || filepath.Ext(path) == ".tgz"
}

// KustomizationFile returns the path of a directory's kustomization.yaml, or "".
func (d *Disk) KustomizationFile(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if path := filepath.Join(dir, name); d.leadsTo(path, 0) {
			return path
		}
	}
	return ""
}

// Resolved returns a path without symbolic links. A path that leads nowhere stays as it is.
func (d *Disk) Resolved(path string) string {
	for above := path; above != filepath.Dir(above); above = filepath.Dir(above) {
		if found, _ := d.typeOf(above); found == fs.ModeSymlink {
			target, _ := filepath.EvalSymlinks(path)
			return cmp.Or(target, path)
		}
	}
	return path
}

// Text returns a regular file as UTF-8, and the SHA-256 of its bytes. The text is empty if the file cannot be read.
func (d *Disk) Text(path string) (text []byte, sum [sha256.Size]byte) {
	if found := d.read(path); found != nil {
		return found.content, found.sum
	}
	return nil, sum
}

// read returns the content of a regular file, and nil for any other path.
func (d *Disk) read(path string) *file {
	if !d.leadsTo(path, 0) {
		return nil
	}
	path = d.Locate(path)
	found, _ := d.files.Get(path, func() (*file, error) { // The render reports a file that cannot be read.
		content, err := ReadBytes(path)
		sum := sha256.Sum256(content)
		if _, isTooLarge := errors.AsType[*TooLargeError](err); isTooLarge {
			sum, _ = Sum(path)
		}
		return d.contents.Get(sum, func() (*file, error) { return newFile(content, sum), nil })
	})
	return found
}

func newFile(content []byte, sum [sha256.Size]byte) *file {
	text, _ := ToUTF8(content) // What is not text mentions nothing.
	return &file{text, sum, sync.OnceValue(func() (k types.Kustomization) {
		_ = kubeyaml.Unmarshal(text, &k)
		return k
	})}
}
