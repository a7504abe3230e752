package layout

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/internal/parallel"
)

// Reader opens the sides of one comparison. They have nearly all files in common, and it looks into each of those once.
// The zero value is ready for use, and is safe for concurrent use.
type Reader struct {
	fileset.Disk
	// entries are those of the YAML files, by content. unkept are those of the other files, by path.
	entries parallel.Memo[[sha256.Size]byte, entry]
	unkept  parallel.Memo[string, entry]
}

// entry is what is kept of a file. manifest is nil unless the file has the name of one.
type entry struct {
	// sum is the same for two files that Git takes to be the same.
	sum      [sha256.Size]byte
	manifest func() *manifest
}

// Open reads a directory, or takes a packaged chart.
func (r *Reader) Open(dir string, untracked []string) (*Directory, error) {
	checkout, err := render.LocalCheckout(dir)
	if err != nil {
		return nil, err
	}
	d := &Directory{Dir: checkout.Dir, Root: checkout.Root, Untracked: untracked, Disk: &r.Disk, tree: r.Plain(checkout.Dir), entries: map[string]entry{}}
	d.Top = r.topOf(checkout)
	switch {
	case r.IsDir(d.Dir):
		return d, r.list(d)
	case r.IsChart(d.Dir):
		return d, nil
	}
	return nil, fmt.Errorf("%s is neither a directory nor a packaged chart", dir)
}

func (r *Reader) topOf(checkout render.Checkout) string {
	switch {
	case r.Exists(filepath.Join(checkout.Root, ".git")):
		return checkout.Root
	case r.IsDir(checkout.Dir):
		return checkout.Dir
	}
	return filepath.Dir(checkout.Dir)
}

// list leaves out another checkout inside this one, such as the base that CI has put there. A submodule stays.
func (r *Reader) list(d *Directory) error {
	hasSubmodules, untracked := r.Exists(filepath.Join(d.Root, ".gitmodules")), sets.New(d.Untracked...)
	oldController := regexp.MustCompile(`kustomize-controller:v(0|1\.[0-8])\.`)
	var walk func(dir string) error
	walk = func(dir string) error {
		entries, err := r.List(dir)
		if err != nil || dir != d.Dir && !hasSubmodules && fileset.Find(entries, ".git") != nil {
			return err
		}
		for _, found := range entries {
			switch file := filepath.Join(dir, found.Name()); {
			case found.Name() == ".git" || untracked.Has(file):
			case found.IsDir():
				if err := walk(file); err != nil {
					return err
				}
			default:
				relative := d.relative(file)
				d.files, d.entries[relative] = append(d.files, relative), r.read(file, found.Type(), oldController)
			}
		}
		return nil
	}
	err := walk(d.Dir)
	slices.Sort(d.files)
	return err
}

// read takes a file as Git compares it, where a symbolic link is its target's name.
func (r *Reader) read(file string, kind fs.FileMode, oldController *regexp.Regexp) (e entry) {
	if hasManifestSuffix(file) && filepath.Ext(file) != ".json" {
		text, sum := r.Text(file) // The disk keeps it for the builds.
		e, _ = r.entries.Get(sum, func() (entry, error) {
			if len(text) > 0 {
				sum = sumOf(text)
			}
			return entry{sum, sync.OnceValue(func() *manifest { return readManifest(text, oldController) })}, nil
		})
	} else if kind.IsRegular() || kind == fs.ModeSymlink && hasManifestSuffix(file) {
		located := r.Locate(file)
		e, _ = r.unkept.Get(located, func() (entry, error) { return readWithoutKeeping(located, oldController), nil })
	}
	if kind == fs.ModeSymlink {
		target, _ := os.Readlink(file) // It was just listed.
		e.sum = sha256.Sum256([]byte(target))
	}
	return e
}

// readWithoutKeeping is for the files that builds seldom read. A repository may have gigabytes of them, JSON included.
func readWithoutKeeping(file string, oldController *regexp.Regexp) (e entry) {
	content, err := fileset.ReadBytes(file)
	if e.sum = sumOf(content); err != nil {
		e.sum, _ = fileset.Sum(file) // The render reports a file that cannot be read.
	}
	if hasManifestSuffix(file) {
		text, _ := fileset.ToUTF8(content) // What is not text says nothing of Flux.
		parsed := readManifest(text, oldController)
		e.manifest = func() *manifest { return parsed }
	}
	return e
}

// sumOf takes CRLF for LF, as Git does.
func sumOf(content []byte) [sha256.Size]byte {
	return sha256.Sum256(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")))
}
