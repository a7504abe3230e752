// Package generator makes the artifacts of an ArtifactGenerator from directories, as source-watcher would.
package generator

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Spec is what is read of an ArtifactGenerator.
type Spec struct {
	Sources     []Source
	PathPattern string
	Artifacts   []Artifact
}

// Source is one that the copies name by its alias.
type Source struct {
	Alias string
	objmeta.Ref
}

// Artifact is one ExternalArtifact, and the copies that make it, in their order.
type Artifact struct {
	Name string
	Copy []Copy
}

// Copy takes files from @ALIAS/PATTERN to @artifact/PATH.
type Copy struct {
	From, To, Strategy string
	Exclude            []string
}

// SplitAlias splits @ALIAS/PATH.
func SplitAlias(reference string) (alias, path string) {
	alias, path, _ = strings.Cut(strings.TrimPrefix(reference, "@"), "/")
	return alias, path
}

// Expand returns the artifacts of a spec with a pathPattern: a set for each directory of the source that matches.
func (s Spec) Expand(source *fileset.Tree) ([]Artifact, error) {
	_, pattern := SplitAlias(strings.TrimSuffix(s.PathPattern, "/"))
	capture := regexp.MustCompile(`\{[^{}/]+\}`)
	literals := capture.Split(pattern, -1)
	for i, literal := range literals {
		literals[i] = regexp.QuoteMeta(literal)
	}
	matcher := regexp.MustCompile("^" + strings.Join(literals, "([^/]+)") + "$")
	dirs, err := fs.Glob(os.DirFS(source.Root), capture.ReplaceAllString(pattern, "*"))
	if err != nil {
		return nil, fmt.Errorf("pathPattern %s: %w", s.PathPattern, err)
	}

	var artifacts []Artifact
	for _, dir := range dirs {
		values, path := matcher.FindStringSubmatch(dir), filepath.Join(source.Root, dir)
		if files := source.Files(path); values == nil || len(files) == 0 || files[0] == path {
			continue
		}
		var pairs []string
		for i, name := range capture.FindAllString(pattern, -1) {
			pairs = append(pairs, name, values[i+1])
		}
		fill := strings.NewReplacer(pairs...).Replace
		for _, template := range s.Artifacts {
			artifact := Artifact{Name: strings.ToLower(fill(template.Name))}
			for _, c := range template.Copy {
				artifact.Copy = append(artifact.Copy, Copy{From: fill(c.From), To: fill(c.To), Strategy: c.Strategy, Exclude: c.Exclude})
			}
			artifacts = append(artifacts, artifact)
		}
	}
	return artifacts, nil
}
