package changeset

import (
	"regexp"
	"slices"
)

// Shown returns the changed files as a person reads them. A generated ConfigMap or Secret has
// the hash of its content in its name, and is shown as a change of the one that it replaces.
func (s Section) Shown() []File {
	files := s.Changed()
	hashed := regexp.MustCompile(`^(.*/(?:ConfigMap|Secret)/[^/]+)-[245-9bcdfghkmt]{10}\.yaml$`)
	created, pruned := map[string][]int{}, map[string][]int{}
	for i, file := range files {
		switch match := hashed.FindStringSubmatch(file.Path); {
		case match == nil:
		case file.Action() == Created:
			created[match[1]] = append(created[match[1]], i)
		case file.Action() == Pruned:
			pruned[match[1]] = append(pruned[match[1]], i)
		}
	}
	for name, successors := range created {
		if len(successors) == 1 && len(pruned[name]) == 1 {
			successor, former := &files[successors[0]], &files[pruned[name][0]]
			successor.Before, successor.formerPath = former.Before, former.Path
			*former = File{}
		}
	}
	return slices.DeleteFunc(files, func(file File) bool { return file.Path == "" })
}
