// Package changeset has the result of a diff, whatever was compared.
package changeset

import (
	"cmp"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Section is one comparison: of a values file, a cluster or a manager.
type Section struct {
	// Title is empty when there is only one way to compare.
	Title    string
	Files    []File
	Findings []Finding
	// Notes say what was not compared, and Errors what could not be.
	Notes, Errors []string
	// IsPartial is true if a note tells of something that may change unseen.
	IsPartial bool
	// Untouched counts the managers of each kind that were not rendered, since the change cannot affect them.
	Untouched map[string]int
}

// Changed returns the files that differ.
func (s Section) Changed() []File {
	return slices.DeleteFunc(slices.Clone(s.Files), func(file File) bool { return file.Before == file.After })
}

// AnyFound reports whether there is a finding of some kinds. With no kinds, any finding or change counts.
// An accepted finding never does.
func AnyFound(sections []Section, kinds ...FindingKind) bool {
	return slices.ContainsFunc(sections, func(s Section) bool {
		counts := func(f Finding) bool { return !f.IsAccepted && (len(kinds) == 0 || slices.Contains(kinds, f.Kind)) }
		return slices.ContainsFunc(s.Findings, counts) || len(kinds) == 0 && len(s.Changed()) > 0
	})
}

// AnyFailed reports whether any section has something that could not be compared.
func AnyFailed(sections []Section) bool {
	return slices.ContainsFunc(sections, func(s Section) bool { return len(s.Errors) > 0 })
}

// Find returns the file of an object, if it differs.
func (s Section) Find(id objmeta.ID) (File, bool) {
	for _, file := range s.Changed() {
		if file.Path == PathOf(id) {
			return file, true
		}
	}
	return File{}, false
}

// File is the YAML of an object before and after, with secrets already hidden.
// The side on which it does not exist is empty.
type File struct {
	Path          string
	Before, After string
	// IsOrphaned is true if the object leaves Git, and stays in the cluster.
	IsOrphaned bool
	// Versions are the images and the chart version that change.
	Versions []VersionChange
	// HasContentChange is false if nothing changes but the labels that carry a chart's version.
	HasContentChange bool
	// IsSkipped is true for a kind that the user wants counted, and not printed.
	IsSkipped bool
	// formerPath is set for a generated object that is shown against its predecessor.
	formerPath string
}

// PathOf returns NAMESPACE/KIND/NAME.yaml, with _cluster for no namespace. Each
// part is escaped, so that no name can lead out of its directory.
func PathOf(id objmeta.ID) string {
	parts := []string{cmp.Or(id.Namespace, "_cluster"), id.Kind, id.Name}
	for i, part := range parts {
		parts[i] = url.PathEscape(part)
		if strings.Trim(part, ".") == "" {
			parts[i] = strings.Repeat("%2E", len(part))
		}
	}
	return strings.Join(parts, "/") + ".yaml"
}

// idAt is the inverse of [PathOf], but for the group. It passes over the directory of a release.
func idAt(path string) objmeta.ID {
	parts := strings.Split("//"+strings.TrimSuffix(path, ".yaml"), "/")
	parts = parts[len(parts)-3:]
	for i, part := range parts {
		parts[i], _ = url.PathUnescape(part) // PathOf has escaped it.
	}
	return objmeta.ID{Namespace: strings.TrimPrefix(parts[0], "_cluster"), Kind: parts[1], Name: parts[2]}
}

// Kind returns the kind of the file's object.
func (f File) Kind() string { return idAt(f.Path).Kind }

// Action is what happens to an object.
type Action string

// The actions.
const (
	Created Action = "created"
	Changed Action = "changed"
	Pruned  Action = "pruned"
)

// Outcome is the action as a person reads it: an orphan is not pruned.
func (f File) Outcome() string {
	if f.IsOrphaned {
		return "orphaned"
	}
	return string(f.Action())
}

// Action returns what happens to the file's object.
func (f File) Action() Action {
	switch {
	case f.Before == "":
		return Created
	case f.After == "":
		return Pruned
	}
	return Changed
}

// Append adds a document to each side whose object is not nil. secrets are hidden in both.
func (f *File) Append(before, after *unstructured.Unstructured, secrets *redact.Values) error {
	differs := !reflect.DeepEqual(before, after)
	f.HasContentChange = f.HasContentChange || !isSameButForVersionLabels(before, after)
	before, after = secrets.Pair(before, after)
	f.Versions = append(f.Versions, versionChanges(before, after)...)
	was, wasErr := encode(before)
	is, isErr := encode(after)
	if err := cmp.Or(wasErr, isErr); err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	if differs && was == is && !secrets.Empty() {
		is += "# a hidden value changes\n"
	}
	f.Before, f.After = joinDocuments(f.Before, was), joinDocuments(f.After, is)
	return nil
}

func joinDocuments(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "---\n" + second
}

// Unified returns the change as a unified diff.
func (f File) Unified() string {
	from, to := "a/"+cmp.Or(f.formerPath, f.Path), "b/"+f.Path
	switch f.Action() {
	case Created:
		from = "/dev/null"
	case Pruned:
		to = "/dev/null"
	case Changed:
	}
	return withFieldPaths(udiff.Unified(from, to, f.Before, f.After), f.Before, f.After)
}

// Lines returns the unified diff as lines that are safe to show. None is empty.
func (f File) Lines() []string {
	var lines []string
	for line := range strings.Lines(f.Unified()) {
		lines = append(lines, text.Line(strings.TrimSuffix(line, "\n")))
	}
	return lines
}
