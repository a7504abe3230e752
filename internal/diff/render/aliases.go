package render

import (
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
)

// checkAliases refuses YAML whose aliases expand without end, or nearly so. Kustomize would
// expand them until a worker's limit ends it, and then nothing tells which file it was.
func checkAliases(name string, data []byte) error {
	if !bytes.Contains(data, []byte("&")) || !bytes.Contains(data, []byte("*")) {
		return nil
	}
	err := syntaxError(name, data)
	if err != nil && (strings.HasSuffix(err.Error(), "contains itself") || strings.HasSuffix(err.Error(), "excessive aliasing")) {
		return err
	}
	return nil // Any other fault is for kustomize to find: the file need not be YAML at all.
}

// checkScannedAliases checks the files that Flux parses to generate a missing kustomization.yaml.
func (c Checkout) checkScannedAliases() error {
	return filepath.WalkDir(c.Dir, func(path string, entry fs.DirEntry, err error) error {
		switch extension := filepath.Ext(path); {
		case err != nil:
			return fs.SkipAll // The build reports it.
		case entry.IsDir() && KustomizationFile(path) != "":
			return fs.SkipDir
		case c.hides(path) || !entry.Type().IsRegular() || extension != ".yaml" && extension != ".yml":
			return nil
		}
		data, err := fileset.ReadBytes(path)
		if err != nil {
			return errors.New(c.relative(err.Error()))
		}
		return checkAliases(c.relative(path), data)
	})
}
