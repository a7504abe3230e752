package layout

import (
	"bytes"
	"os"
	"path"
	"regexp"
	"slices"

	"github.com/fluxguard/fluxguard/internal/diff/render"
)

// ChangedFiles returns the relative paths that differ, or are on one side only.
func ChangedFiles(from, to *Directory) []string {
	files := slices.Concat(from.files, to.files)
	slices.Sort(files)
	return slices.DeleteFunc(slices.Compact(files), func(file string) bool {
		return from.has(file) && to.has(file) && bytes.Equal(contentOf(from.Abs(file)), contentOf(to.Abs(file)))
	})
}

// contentOf returns a file as Git compares it: a symbolic link is its target's name, and CRLF is LF.
func contentOf(file string) []byte {
	if target, err := os.Readlink(file); err == nil {
		return []byte(target)
	}
	content, _ := os.ReadFile(file) // The render reports it.
	return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
}

// IsDeployable reports whether a file is meant for a cluster: a manifest, a part of a chart, or an input of a kustomization.yaml.
func (d *Directory) IsDeployable(file string) bool {
	switch {
	case !d.has(file) || isOfCI(file):
		return false
	case d.ChartOf(file) != "":
		return path.Ext(file) != ".md"
	}
	return d.isManifest(file) || path.Ext(file) == ".tgz" || d.isInputOfKustomize(file)
}

// isManifest tells a manifest from another tool's settings. It goes by the text, since a broken file may be one.
func (d *Directory) isManifest(file string) bool {
	if !hasManifestSuffix(file) || isHidden(path.Base(file)) {
		return false
	}
	content, _ := render.ReadFile(d.Abs(file)) // What cannot be read is no manifest.
	hasKey := func(key string) bool { return regexp.MustCompile(`\b` + key + `["']?\s*:`).Match(content) }
	return render.IsKustomizationFile(file) || hasKey("apiVersion") && hasKey("kind") && hasKey("metadata")
}

// isOfCI reports whether a file is in a directory of workflows, whose scripts may have manifests in them.
func isOfCI(file string) bool {
	return slices.ContainsFunc([]string{".github", ".gitlab", ".circleci", ".forgejo", ".gitea"}, func(dir string) bool { return contains(dir, file) })
}

func (d *Directory) isInputOfKustomize(file string) bool {
	for dir := file; dir != "."; {
		dir = path.Dir(dir)
		if render.KustomizationFile(d.Abs(dir)) != "" && d.builds(dir, file) {
			return true
		}
	}
	return false
}

// builds reports whether the build of a directory reads a file.
func (d *Directory) builds(dir, file string) bool {
	_, found := slices.BinarySearch(d.tree.Build(d.Abs(dir)).Paths, d.Abs(file))
	return found
}
