package offline

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/diff/offline/layout"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/internal/diff/source/generator"
	"github.com/fluxguard/fluxguard/internal/text"
)

// reached has the files that any section's managers read. It is safe for concurrent use.
type reached struct {
	mu     sync.Mutex
	inputs []*fileset.Inputs
	// origins leads from a generated artifact back to the repository.
	origins []generator.Origins
	// deployed are the files that go into an artifact that could not be made whole.
	deployed []string
	// unmapped has, for a directory of this tree, a source of another repository that a manager takes that same path from.
	unmapped map[string]key
	// siblings are the OCI artifacts of other repositories, as far as is known, that lie beside a cluster's own.
	siblings []key
}

func (r *reached) addUnmapped(source key, own *side, path string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unmapped == nil {
		r.unmapped = map[string]key{}
	}
	if base := own.BaseOf(path); base != "" && layout.Join(base, path) != base {
		r.unmapped[layout.Join(base, path)] = source
	}
}

func (r *reached) addSibling(source key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.siblings, source) {
		r.siblings = append(r.siblings, source)
		slices.SortFunc(r.siblings, func(a, b key) int { return cmp.Compare(a.String(), b.String()) })
	}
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

// findUnrendered reports each changed manifest that nothing was seen to render. That is a finding only if someone may have meant to deploy it.
func (r *run) findUnrendered(scopes []*scope) {
	read, hidden := r.reached.files()
	foundNothing := !slices.ContainsFunc(scopes, func(s *scope) bool { return s.title != "" }) && read.Len() == 0 && len(r.to.Charts()) == 0
	readFiles := read.UnsortedList()
	isDeployed := func(dir string) bool {
		return slices.ContainsFunc(readFiles, func(file string) bool { return fileset.Within(dir, file) })
	}
	reasons := map[string][]string{}
	for _, file := range r.changedFiles {
		isAmong := func(paths sets.Set[string]) bool { return paths.HasAny(r.from.Abs(file), r.to.Abs(file)) }
		if isAmong(read) || r.ignores(r.to.Directory, file) || !slices.Contains(r.reached.deployed, r.to.Abs(file)) && !r.from.IsDeployable(file) && !r.to.IsDeployable(file) {
			continue
		}
		path := cmp.Or(r.to.ChartOf(file), r.from.ChartOf(file), file)
		switch reason := r.to.WhyNotForCluster(file, isDeployed); {
		case isAmong(hidden):
			r.general.Notes = append(r.general.Notes, file+" changes, and Flux does not get it: it is ignored, or a symbolic link")
		case reason != "" && !foundNothing:
			reasons[reason] = append(reasons[reason], path)
		case !foundNothing && r.wasSpareBeforeItMoved(file, read):
			r.general.IsPartial = true
			reason = "it only moves, and nothing rendered it before the change either"
			reasons[reason] = append(reasons[reason], path)
		case r.isInSpareOverlay(file, read):
			reason = "the change deploys its new base through another overlay"
			reasons[reason] = append(reasons[reason], path)
		case len(r.reached.siblings) > 0 && !isDeployed(filepath.Dir(r.to.Abs(file))):
			r.general.IsPartial = true
			reason = fmt.Sprintf("CI may put it into one of %s. To see it, name that source and the directory that it is made of, as %s", text.FirstFew(r.reached.siblings), toMap(r.reached.siblings[0], "DIR"))
			reasons[reason] = append(reasons[reason], path)
		case !foundNothing && r.isInDormantDir(file, isDeployed):
			r.general.IsPartial = true
			reason = fmt.Sprintf("nothing was seen to deploy %s before the change either. If something outside this repository syncs it: diff: {supply: [FILE]}", r.to.BuilderOf(file))
			reasons[reason] = append(reasons[reason], path)
		default:
			r.general.IsPartial = true
			r.general.Findings = append(r.general.Findings, changeset.Finding{Kind: changeset.Unrendered, Path: path, Message: "it changes, and nothing was seen to render it. " + r.remedy(file)})
		}
	}
	for reason, paths := range reasons {
		r.general.Notes = append(r.general.Notes, fmt.Sprintf("no cluster renders %s: %s", text.FirstFewNames(slices.Compact(paths)), reason))
	}
}

// wasSpareBeforeItMoved reports whether a new file has the content of deleted ones, of which nothing read any.
func (r *run) wasSpareBeforeItMoved(file string, read sets.Set[string]) bool {
	origins := layout.Origins(r.from.Directory, r.to.Directory, file)
	return len(origins) > 0 && !slices.ContainsFunc(origins, func(origin string) bool { return read.Has(r.from.Abs(origin)) })
}

// isInSpareOverlay reports whether a file is in an overlay of a new base that is deployed. A new app often comes with an overlay for each environment.
func (r *run) isInSpareOverlay(file string, read sets.Set[string]) bool {
	overlay := r.to.BuilderOf(file)
	return overlay != "" && r.to.IsOnlyOverlay(overlay) && slices.ContainsFunc(r.to.files.Build(r.to.Abs(overlay)).Paths, func(input string) bool {
		base, _ := filepath.Rel(r.to.Dir, filepath.Dir(input)) // Both are absolute.
		return render.IsKustomizationFile(input) && read.Has(input) && !r.to.IsComponent(base) && r.reader.KustomizationFile(r.from.Abs(base)) == ""
	})
}

// isInDormantDir reports whether a kustomize directory lists a file, is not new, and was not deployed before the change either.
// Nobody has then forgotten to list anything.
func (r *run) isInDormantDir(file string, isDeployed func(dir string) bool) bool {
	dir := r.to.BuilderOf(file)
	_, mayBeUnseen := r.unmappedSourceOf(file)
	// Clusters may take the directories that an unused kustomization.yaml lists one by one.
	isInUse := !render.IsKustomizationFile(file) && (isDeployed(r.from.Abs(dir)) || isDeployed(r.to.Abs(dir)))
	return dir != "" && !mayBeUnseen && r.reader.KustomizationFile(r.from.Abs(dir)) != "" && !isInUse
}

// unmappedSourceOf finds a source of another repository from which a manager takes a directory that has a file here.
func (r *run) unmappedSourceOf(file string) (key, bool) {
	for _, dir := range slices.Sorted(maps.Keys(r.reached.unmapped)) {
		if fileset.Within(dir, r.to.Abs(file)) {
			return r.reached.unmapped[dir], true
		}
	}
	return key{}, false
}

// remedy gives the line of configuration that would explain a file.
func (r *run) remedy(file string) string {
	if source, found := r.unmappedSourceOf(file); found {
		return fmt.Sprintf("If %s is this repository, add %s", source, toMap(source, "."))
	}
	pattern := r.to.FromTop(file)
	if dir := path.Dir(pattern); dir != "." {
		pattern = dir + "/**"
	}
	return fmt.Sprintf("To deploy it, list it in a kustomization.yaml, or --supply what syncs it. If it is not for Flux, add in %s, diff: {ignore: [%q]}", config.RepositoryFile, pattern)
}
