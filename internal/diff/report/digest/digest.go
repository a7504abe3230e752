// Package digest puts a diff into the order in which a reviewer reads it, and says once what several sections share.
package digest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Group is some items that say the same, and the sections that have them. It has at least one item.
type Group[Item any] struct {
	Items  []Item
	Titles []string
}

// gather groups the items of all sections by a key. An item that several sections have is in its group once.
func gather[Item any, Key comparable](
	sections []changeset.Section, itemsOf func(changeset.Section) []Item, keyOf func(Item) Key, isSame func(a, b Item) bool,
) (groups []Group[Item]) {
	index := map[Key]int{}
	for _, section := range sections {
		for _, item := range itemsOf(section) {
			key := keyOf(item)
			if _, found := index[key]; !found {
				index[key], groups = len(groups), append(groups, Group[Item]{})
			}
			group := &groups[index[key]]
			if !slices.ContainsFunc(group.Items, func(other Item) bool { return isSame(item, other) }) {
				group.Items = append(group.Items, item)
			}
			if section.Title != "" && !slices.Contains(group.Titles, section.Title) {
				group.Titles = append(group.Titles, section.Title)
			}
		}
	}
	return groups
}

func itself[Item any](item Item) Item       { return item }
func equal[Item comparable](a, b Item) bool { return a == b }

// Findings groups the findings that differ only in their object. The worst come first.
func Findings(sections []changeset.Section) []Group[changeset.Finding] {
	groups := gather(sections, func(s changeset.Section) []changeset.Finding { return s.Findings }, withoutSubject, equal)
	slices.SortStableFunc(groups, func(a, b Group[changeset.Finding]) int { return a.Items[0].Compare(b.Items[0]) })
	return groups
}

func withoutSubject(finding changeset.Finding) changeset.Finding {
	subject := finding.Subject()
	name := subject[strings.LastIndex(subject, "/")+1:]
	finding.Path, finding.Message = "", strings.NewReplacer(subject, "", "/"+name+" ", "").Replace(finding.Message+" ")
	return finding
}

// Errors returns each error once.
func Errors(sections []changeset.Section) []Group[string] {
	return gather(sections, func(s changeset.Section) []string { return s.Errors }, itself, equal)
}

// Notes returns each note once.
func Notes(sections []changeset.Section) []Group[string] {
	return gather(sections, func(s changeset.Section) []string { return s.Notes }, itself, equal)
}

// Versions groups the objects that get the same image or chart in place of the same one.
func Versions(sections []changeset.Section) []Group[changeset.VersionChange] {
	changesOf := func(s changeset.Section) (all []changeset.VersionChange) {
		for _, file := range InOrder(s.Changed()) {
			all = append(all, file.Versions...)
		}
		return all
	}
	return gather(sections, changesOf, func(v changeset.VersionChange) [2]string { return [2]string{v.From, v.To} }, equal)
}

// Files groups the files that change in the same way, whatever their context. Workloads come first.
func Files(sections []changeset.Section) []Group[changeset.File] {
	groups := gather(sections, changeset.Section.Shown, changedLines, func(_, _ changeset.File) bool { return true })
	slices.SortStableFunc(groups, func(a, b Group[changeset.File]) int { return compareFiles(a.Items[0], b.Items[0]) })
	return groups
}

// Sections groups the sections with the same outcome and the same changes. Those without changes come last.
func Sections(sections []changeset.Section) []Group[changeset.Section] {
	resultOf := func(s changeset.Section) string {
		result := []string{s.Outcome(), fmt.Sprint(s.Title == "")}
		for _, file := range s.Shown() {
			result = append(result, changedLines(file))
		}
		return strings.Join(result, "\n")
	}
	groups := gather(sections, func(s changeset.Section) []changeset.Section { return []changeset.Section{s} }, resultOf, func(_, _ changeset.Section) bool { return false })
	slices.SortStableFunc(groups, func(a, b Group[changeset.Section]) int {
		return cmp.Compare(min(1, len(b.Items[0].Changed())), min(1, len(a.Items[0].Changed())))
	})
	return groups
}

// InOrder sorts files: workloads first, and CRDs last.
func InOrder(files []changeset.File) []changeset.File {
	slices.SortStableFunc(files, compareFiles)
	return files
}

func compareFiles(a, b changeset.File) int { return cmp.Compare(rank(a), rank(b)) }

func rank(file changeset.File) int {
	switch {
	case slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet", "CronJob", "Job", "Pod"}, file.Kind()):
		return 0
	case IsCRD(file):
		return 2
	}
	return 1
}

// IsCRD reports whether a file has a CRD, whose diff is long and seldom read.
func IsCRD(file changeset.File) bool { return file.Kind() == objmeta.CRDKind().Kind }

// changedLines leaves out the context, in which clusters differ.
func changedLines(file changeset.File) string {
	key := []string{file.Outcome()}
	for _, line := range file.Lines() {
		if line[0] == '+' || line[0] == '-' {
			key = append(key, line)
		}
	}
	return strings.Join(key, "\n")
}
