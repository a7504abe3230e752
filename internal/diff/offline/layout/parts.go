package layout

import (
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
)

// Parts returns the manifests and kustomize directories of a directory that no Kustomization is known to sync.
// Unlike Flux it passes over charts, and it leaves to a Kustomization the directory that it names.
func (s *Scan) Parts(dir string) (parts []string) {
	var claimed []string
	for _, k := range s.kustomizations {
		if k.dir != dir && Contains(dir, k.dir) && Contains(dir, k.file) && !Contains(k.dir, k.file) {
			claimed = append(claimed, k.dir)
		}
	}
	for _, file := range s.files {
		if !Contains(dir, file) || isHidden(strings.TrimPrefix(file, dir+"/")) || s.ChartOf(file) != "" {
			continue
		}
		part := s.outermostKustomizeDir(dir, file)
		if part == "" && hasManifestSuffix(file) {
			part = file
		}
		if part != "" && !slices.ContainsFunc(claimed, func(claimedDir string) bool { return Contains(claimedDir, part) }) {
			parts = append(parts, part)
		}
	}
	slices.Sort(parts)
	parts = slices.Compact(parts)
	// A base, a component or a patch is rendered only by what builds on it.
	built := sets.New[string]()
	for _, part := range parts {
		if s.Disk.IsDir(s.Abs(part)) {
			built.Insert(slices.DeleteFunc(slices.Clone(s.tree.Build(s.Abs(part)).Paths), func(file string) bool { return fileset.Within(s.Abs(part), file) })...)
		}
	}
	return slices.DeleteFunc(parts, func(part string) bool { return built.HasAny(s.Abs(part), s.kustomizationFile(part)) })
}

func (s *Scan) outermostKustomizeDir(top, file string) (found string) {
	for dir := file; dir != top; {
		dir = path.Dir(dir)
		if slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool { return s.has(path.Join(dir, name)) }) {
			found = dir
		}
	}
	return found
}

// TwinsAround returns the two directories at which the paths of two files part, if most of their files have the same names.
// Those are environments of one thing. Other directories that share an object work together, and it returns none for them.
func (d *Directory) TwinsAround(file, other string) []string {
	outermost := func(file, other string) string {
		for !Contains(path.Dir(file), other) {
			file = path.Dir(file)
		}
		return file
	}
	namesIn := func(dir string) sets.Set[string] {
		names := sets.New[string]()
		for _, file := range d.files {
			if name, isInside := strings.CutPrefix(file, dir+"/"); isInside {
				names.Insert(name)
			}
		}
		return names
	}
	first, second := outermost(file, other), outermost(other, file)
	ofFirst, ofSecond := namesIn(first), namesIn(second)
	if 2*ofFirst.Intersection(ofSecond).Len() <= max(ofFirst.Len(), ofSecond.Len()) {
		return nil
	}
	return []string{first, second}
}
