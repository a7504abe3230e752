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

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/internal/parallel"
)

// Reader opens the sides of one comparison. They have nearly all files in common, and it looks into each of those once.
// The zero value is ready for use, and is safe for concurrent use.
type Reader struct {
	fileset.Disk
	manifests parallel.Memo[[sha256.Size]byte, *manifest]
}

// entry is what is kept of a file. manifest is nil unless the file has the name of one.
type entry struct {
	// sum is the same for two files that Git takes to be the same.
	sum      [sha256.Size]byte
	manifest *manifest
}

// Open reads a directory, or takes a packaged chart.
func (r *Reader) Open(dir string, untracked []string) (*Directory, error) {
	checkout, err := render.LocalCheckout(dir)
	if err != nil {
		return nil, err
	}
	d := &Directory{Dir: checkout.Dir, Root: checkout.Root, Untracked: untracked, tree: r.Plain(checkout.Dir), entries: map[string]entry{}}
	d.Top = topOf(checkout)
	switch {
	case render.IsDir(d.Dir):
		return d, r.list(d)
	case IsChart(d.Dir):
		return d, nil
	}
	return nil, fmt.Errorf("%s is neither a directory nor a packaged chart", dir)
}

func topOf(checkout render.Checkout) string {
	switch {
	case Exists(filepath.Join(checkout.Root, ".git")):
		return checkout.Root
	case render.IsDir(checkout.Dir):
		return checkout.Dir
	}
	return filepath.Dir(checkout.Dir)
}

// list leaves out another checkout inside this one, such as the base that CI has put there. A submodule stays.
func (r *Reader) list(d *Directory) error {
	hasSubmodules, untracked := Exists(filepath.Join(d.Root, ".gitmodules")), sets.New(d.Untracked...)
	oldController := regexp.MustCompile(`kustomize-controller:v(0|1\.[0-8])\.`)
	err := filepath.WalkDir(d.Dir, func(file string, found fs.DirEntry, err error) error {
		isLeftOut := err == nil && (found.Name() == ".git" || untracked.Has(file))
		switch {
		case err != nil || file == d.Dir:
			return err
		case found.IsDir() && (isLeftOut || !hasSubmodules && Exists(filepath.Join(file, ".git"))):
			return fs.SkipDir
		case !found.IsDir() && !isLeftOut:
			relative := d.relative(file)
			d.files, d.entries[relative] = append(d.files, relative), r.read(file, found.Type(), oldController)
		}
		return nil
	})
	slices.Sort(d.files)
	return err
}

// read takes a file as Git compares it: a symbolic link is its target's name, and CRLF is LF.
func (r *Reader) read(file string, kind fs.FileMode, oldController *regexp.Regexp) (e entry) {
	var content []byte
	var err error
	if kind.IsRegular() || kind == fs.ModeSymlink && hasManifestSuffix(file) {
		content, err = fileset.ReadBytes(file)
	}
	if e.sum = sha256.Sum256(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))); err != nil {
		e.sum, _ = fileset.Sum(file) // The render reports a file that cannot be read.
	}
	if hasManifestSuffix(file) {
		e.manifest, _ = r.manifests.Get(e.sum, func() (*manifest, error) { return readManifest(content, oldController), nil })
	}
	if kind == fs.ModeSymlink {
		target, _ := os.Readlink(file) // It was just listed.
		e.sum = sha256.Sum256([]byte(target))
	}
	return e
}
