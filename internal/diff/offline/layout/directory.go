// Package layout tells what a directory holds, without rendering it: clusters, charts, or plain manifests.
package layout

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
)

// Directory is one side of a comparison. Its relative paths have slashes, and start at Dir.
type Directory struct {
	// Dir is the directory, or a packaged chart. Root bounds what a build may read. Both are absolute.
	Dir, Root string
	// Top is the top of the repository. Outside of one, that is the directory itself.
	Top string
	// Untracked are the absolute paths that do not count as part of it.
	Untracked []string

	// Disk is the only way to its files: see [fileset.Disk.Share].
	Disk *fileset.Disk

	// files are relative and sorted.
	files   []string
	entries map[string]entry
	// artifactRoot, if set, is the directory that the cluster's artifact is made of. It is absolute.
	artifactRoot string
	tree         *fileset.Tree
}

// Forget drops some files from the listing, so that nothing is discovered in them. A build still reads them.
func (d *Directory) Forget(isIgnored func(file string) bool) {
	d.files = slices.DeleteFunc(d.files, isIgnored)
}

// FromTop returns a relative path as it is from the top of the repository.
func (d *Directory) FromTop(file string) string {
	relative, _ := filepath.Rel(d.Top, d.Abs(file)) // Both are absolute.
	return filepath.ToSlash(relative)
}

// Abs returns the absolute form of a relative path.
func (d *Directory) Abs(relative string) string { return filepath.Join(d.Dir, relative) }

func (d *Directory) relative(file string) string {
	relative, _ := filepath.Rel(d.Dir, file) // Both are absolute.
	return filepath.ToSlash(relative)
}

// BaseOf returns the directory from which a path of the repository starts, or "" if the path is nowhere.
// That is the root of the artifact, or Dir, or one above it: Dir may be a part of the repository, such as clusters/prod.
func (d *Directory) BaseOf(file string) string {
	if d.artifactRoot != "" && d.Disk.Exists(Join(d.artifactRoot, file)) {
		return d.artifactRoot
	}
	for base := d.Dir; ; base = filepath.Dir(base) {
		if found := Join(base, file); d.Disk.Exists(found) && fileset.Within(d.Root, d.Disk.Resolved(found)) {
			return base
		}
		if base == d.Root || filepath.Dir(filepath.Dir(base)) == filepath.Dir(base) {
			return ""
		}
	}
}

// Join returns a path that a Flux object names, which cannot lead out of base.
func Join(base, file string) string { return filepath.Join(base, filepath.Clean("/"+file)) }

// kustomizationFile returns the absolute path of a directory's kustomization.yaml, or "".
func (d *Directory) kustomizationFile(dir string) string { return d.Disk.KustomizationFile(d.Abs(dir)) }

// Charts returns the directories of the charts, without their subcharts.
func (d *Directory) Charts() (dirs []string) {
	for _, file := range d.files {
		if dir := path.Dir(file); path.Base(file) == "Chart.yaml" && !isOfCI(file) && d.ChartOf(file) == dir {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// IsStarter reports whether a chart, which may be "", is a pattern for `helm create`. That has a placeholder for its name.
func (d *Directory) IsStarter(chart string) bool {
	return chart != "" && d.tree.Chart(d.Abs(path.Join(chart, "templates"))).Mention("<CHARTNAME>")
}

// TestValues returns the files that chart-testing installs a chart with.
func (d *Directory) TestValues(chart string) (files []string) {
	for _, file := range d.files {
		if path.Dir(file) == path.Join(chart, "ci") && strings.HasSuffix(file, "-values.yaml") {
			files = append(files, file)
		}
	}
	return files
}

// ChartOf returns the outermost chart that a file is in, or "".
func (d *Directory) ChartOf(file string) (chart string) {
	for dir := file; dir != "."; {
		if dir = path.Dir(dir); d.has(path.Join(dir, "Chart.yaml")) {
			chart = dir
		}
	}
	return chart
}

func (d *Directory) has(file string) bool {
	_, found := slices.BinarySearch(d.files, file)
	return found
}

func isHidden(relative string) bool { return relative != "." && strings.Contains("/"+relative, "/.") }

func hasManifestSuffix(file string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(file))
}

// Contains reports whether a relative path is a directory, or is below it.
func Contains(dir, file string) bool {
	return dir == "." || file == dir || strings.HasPrefix(file, dir+"/")
}

// ArtifactRoot returns the directory that the cluster's artifact is made of.
func (d *Directory) ArtifactRoot() string { return cmp.Or(d.artifactRoot, d.Dir) }
