package markdown

import (
	"strings"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
)

// shared is an item that one or more sections have.
type shared[Item any] struct {
	item Item
	// first is the index of the first such section, and titles has them all.
	first  int
	titles []string
}

// gather returns the items of all sections, and those with the same key once.
func gather[Item any, Key comparable](sections []changeset.Section, itemsOf func(changeset.Section) []Item, keyOf func(Item) Key) []shared[Item] {
	var all []shared[Item]
	index := map[Key]int{}
	for i, section := range sections {
		for _, item := range itemsOf(section) {
			key := keyOf(item)
			if _, found := index[key]; !found {
				index[key], all = len(all), append(all, shared[Item]{item: item, first: i})
			}
			all[index[key]].titles = append(all[index[key]].titles, section.Title)
		}
	}
	return all
}

func itself[Item comparable](item Item) Item { return item }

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
