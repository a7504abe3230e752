package offline

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/diff/offline/layout"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/internal/diff/validate"
	"github.com/fluxguard/fluxguard/pkg/kinds"
)

// settings are the configuration file with the flags laid over it.
type settings struct {
	// root is the directory that a cluster's artifact is made of, from the top of the repository. It is empty if the user has not said.
	root              string
	ignore, skipKinds []string
	sources           sourceMap
	imageKinds        kinds.Extra
}

// configure reads the settings, and the files that they name.
func (r *run) configure(from, to *layout.Directory) (err error) {
	file, err := r.configuration(from, to)
	if err != nil {
		return err
	}
	r.settings = settings{root: file.Diff.Root, ignore: slices.Concat(file.Diff.Ignore, r.Flags.Ignore), skipKinds: file.Diff.SkipKinds, imageKinds: file.ImageKinds}
	if r.root != "" && !render.IsDir(layout.Join(to.Top, r.root)) {
		return fmt.Errorf("diff.root: %s is no directory of the repository", r.root)
	}
	if i := slices.IndexFunc(r.ignore, func(pattern string) bool { return !doublestar.ValidatePattern(pattern) }); i >= 0 {
		return fmt.Errorf("%q is no pattern for paths to ignore, such as bootstrap/**", r.ignore[i])
	}
	if err := cmp.Or(r.sources.add(file.Diff.Sources, to.Top, to.Top), r.sources.add(r.Flags.Sources, ".", to.Top)); err != nil {
		return err
	}
	r.Charts.Mirrors = r.sources.mirrors()

	var supply []string
	for _, name := range file.Diff.Supply {
		supply = append(supply, resolve(to.Top, name))
	}
	if r.supplied, err = readSupplied(append(supply, r.Flags.Supply...), r.Namespace); err != nil {
		return err
	}
	r.capabilities, err = newCapabilities(cmp.Or(r.Flags.KubeVersion, file.Diff.KubeVersion), slices.Concat(file.Diff.APIVersions, r.Flags.APIVersions))
	r.validator = validate.New(r.capabilities.givenVersion)
	return err
}

// configuration returns the file as the change leaves it. A pull request may be anyone's, so its edit of the file is a finding.
func (r *run) configuration(from, to *layout.Directory) (config.Config, error) {
	if r.Config != nil {
		return *r.Config, nil
	}
	after, err := readConfiguration(to)
	if err != nil {
		return after, fmt.Errorf("%s: %w", config.RepositoryFile, err)
	}
	before, _ := readConfiguration(from) // The change may be its repair.
	if edit := describeEdit(before.Content, after.Content); edit != "" {
		r.general.Findings = append(r.general.Findings, changeset.Finding{
			Kind: changeset.Configuration, Path: config.RepositoryFile, Message: "the change edits the configuration of this check, which may hide findings: " + edit,
		})
	}

	// What is outside the checkout is read only if the file named it before the change, or a flag does.
	trusted := slices.Concat(before.Diff.Supply, slices.Collect(maps.Values(before.Diff.Sources)))
	isForbidden := func(place string) bool {
		if isURL(place) || slices.Contains(trusted, place) || fileset.Within(to.Top, resolve(to.Top, place)) {
			return false
		}
		r.general.IsPartial = true
		r.general.Notes = append(r.general.Notes, fmt.Sprintf("%s is not read: it is outside the checkout, and only this change names it. Name it with --source or --supply", place))
		return true
	}
	after.Diff.Supply = slices.DeleteFunc(after.Diff.Supply, isForbidden)
	maps.DeleteFunc(after.Diff.Sources, func(name, place string) bool { return r.Flags.Sources[name] != "" || isForbidden(place) })
	return after, nil
}

func readConfiguration(side *layout.Directory) (config.Config, error) {
	file := resolve(side.Top, config.RepositoryFile)
	if !fileset.Within(side.Top, file) {
		return config.Builtin(), errors.New("it links to a file outside the repository")
	}
	content, err := fileset.ReadText(side.Disk.Locate(file))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return config.Builtin(), nil
	case err != nil:
		return config.Builtin(), err
	}
	return config.Parse(content)
}

// describeEdit lists the lines that differ. It is empty if none do.
func describeEdit(before, after []byte) string {
	linesOf := func(content []byte) string { return strings.ReplaceAll(string(content), "\r\n", "\n") }
	var changed []string
	for i, line := range strings.Split(udiff.Unified("a", "b", linesOf(before), linesOf(after)), "\n") {
		if i > 1 && strings.TrimSpace(line[min(1, len(line)):]) != "" && (line[0] == '+' || line[0] == '-') {
			changed = append(changed, line[:1]+" "+strings.TrimSpace(line[1:]))
		}
	}
	return strings.Join(changed, "; ")
}

// resolve returns the absolute form of a path that starts at a directory. It follows symbolic links, if the path exists.
func resolve(dir, place string) string {
	if !filepath.IsAbs(place) {
		place, _ = filepath.Abs(filepath.Join(dir, place)) // It fails only without a working directory, and so does the read.
	}
	if target, err := filepath.EvalSymlinks(place); err == nil {
		return target
	}
	return place
}

// ignores reports whether a pattern matches a file of one side, or a directory above that file.
func (s *settings) ignores(side *layout.Directory, file string) bool {
	return slices.ContainsFunc(s.ignore, func(pattern string) bool {
		return doublestar.MatchUnvalidated(path.Join(strings.TrimPrefix(pattern, "/"), "**"), side.FromTop(file))
	})
}
