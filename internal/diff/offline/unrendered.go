package offline

import (
	"cmp"
	"path/filepath"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/internal/diff/source/generator"
)

// reached has the files that any section's managers read. It is safe for concurrent use.
type reached struct {
	mu     sync.Mutex
	inputs []*fileset.Inputs
	// origins leads from a generated artifact back to the repository.
	origins []generator.Origins
	// deployed are the files that go into an artifact that could not be made whole.
	deployed []string
}

func (r *reached) add(inputs *fileset.Inputs) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if inputs != nil {
		r.inputs = append(r.inputs, inputs)
	}
}

func (r *reached) addOrigins(origins generator.Origins, isIncomplete bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.origins = append(r.origins, origins)
	for _, files := range origins {
		if isIncomplete {
			r.deployed = append(r.deployed, files...)
		}
	}
}

// files returns the paths that were read, and those that would have been if Flux got them.
func (r *reached) files() (read, hidden sets.Set[string]) {
	read, hidden = sets.New[string](), sets.New[string]()
	for _, inputs := range r.inputs {
		read.Insert(inputs.Paths...)
		hidden.Insert(inputs.Hidden...)
	}
	// An artifact is made after those that it is made from.
	for _, origins := range slices.Backward(r.origins) {
		for target, files := range origins {
			isExtracted := filepath.Ext(files[0]) == ".tgz" || filepath.Ext(files[0]) == ".gz"
			if read.Has(target) || isExtracted && slices.ContainsFunc(read.UnsortedList(), func(file string) bool { return fileset.Within(target, file) }) {
				read.Insert(files...)
			}
		}
	}
	return read, hidden
}

// withUnrendered reports each changed manifest and chart that nothing was seen to render.
func (r *run) withUnrendered(sections []changeset.Section) []changeset.Section {
	var extra changeset.Section
	read, hidden := r.reached.files()
	for _, file := range r.changedFiles {
		isAmong := func(paths sets.Set[string]) bool { return paths.HasAny(r.from.Abs(file), r.to.Abs(file)) }
		switch {
		case isAmong(read):
		case !slices.Contains(r.reached.deployed, r.to.Abs(file)) && !r.from.IsDeployable(file) && !r.to.IsDeployable(file):
		case isAmong(hidden):
			extra.Notes = append(extra.Notes, file+" changes, and Flux does not get it: it is ignored, or a symbolic link")
		default:
			path := cmp.Or(r.to.ChartOf(file), r.from.ChartOf(file), file)
			extra.Findings = append(extra.Findings, changeset.Finding{
				Kind: changeset.Unrendered, Path: path,
				Message: "it changes, and nothing was seen to render it. If it is deployed, check the kustomization.yaml that should list it, or --supply what syncs it",
			})
		}
	}
	if len(extra.Findings)+len(extra.Notes) == 0 {
		return sections
	}
	for i := range sections {
		sections[i].IsPartial = sections[i].IsPartial || len(extra.Findings) > 0
	}
	if len(sections) > 1 && sections[0].Title != "" && len(extra.Findings) > 0 {
		sections = slices.Insert(sections, 0, changeset.Section{})
	}
	first := &sections[0]
	first.Findings, first.Notes = append(first.Findings, extra.Findings...), append(first.Notes, extra.Notes...)
	first.Sort()
	return sections
}
