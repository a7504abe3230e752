package offline

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/fluxguard/fluxguard/internal/diff/offline/layout"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
)

// scope is what one section compares: a cluster, a chart with one values file, or a plain directory.
type scope struct {
	title string
	// dir is relative to each side.
	dir string
	// valuesFiles has each side's file of values for a chart.
	valuesFiles map[*side]string
	// without are the parts that belong to other scopes.
	without []string

	// These are the result. overlays are the parts that must not be compared together.
	section          changeset.Section
	overlays         []string
	failsOnBothSides bool
}

// scopes returns one scope for each values file, or without any, one for each cluster.
func (r *run) scopes() ([]*scope, error) {
	if len(r.ValuesFiles) > 0 {
		return r.valuesScopes()
	}
	var dirs []string
	for _, cluster := range slices.Concat(r.from.clusters, r.to.clusters) {
		dirs = append(dirs, cluster.Dir)
	}
	for _, former := range r.from.clusters {
		successor, hasMoved := r.to.successorOf(former)
		if earlier, _ := r.from.cluster(successor.Dir); hasMoved && len(earlier.Sync) == 0 {
			dirs = slices.DeleteFunc(dirs, func(dir string) bool { return dir == successor.Dir })
		}
	}
	if len(dirs) == 0 {
		dirs = []string{"."}
	}
	slices.Sort(dirs)
	return scopesOf(slices.Compact(dirs)), nil
}

func scopesOf(dirs []string) (scopes []*scope) {
	for _, dir := range dirs {
		s := &scope{title: dir, dir: dir}
		if dir == "." {
			s.title = ""
		}
		scopes = append(scopes, s)
	}
	return scopes
}

// chartScopes returns the scopes of each chart that changes, or whose file:// dependencies do, and that no section has rendered.
// A chart gets one scope with its defaults, and one for each of the files that chart-testing would install it with.
func (r *run) chartScopes() (scopes []*scope) {
	read, _ := r.reached.files()
	wantsUnchanged := r.RendersAll && len(r.to.clusters) == 0
	dirs := slices.Concat(r.from.Charts(), r.to.Charts())
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		isRendered := read.HasAny(r.from.Abs(dir+"/Chart.yaml"), r.to.Abs(dir+"/Chart.yaml"))
		if dir == "." || isRendered || !wantsUnchanged && r.from.files.Chart(r.from.Abs(dir)).Digest == r.to.files.Chart(r.to.Abs(dir)).Digest {
			continue
		}
		scopes = append(scopes, &scope{title: dir, dir: dir})
		for _, file := range r.to.TestValues(dir) {
			// A side without the file takes the other's, so that the diff shows the chart's change.
			files := map[*side]string{r.from: r.from.Abs(file), r.to: r.to.Abs(file)}
			if !layout.Exists(files[r.from]) {
				files[r.from] = files[r.to]
			}
			scopes = append(scopes, &scope{title: file, dir: dir, valuesFiles: files})
		}
	}
	return scopes
}

// settleCharts is for the charts that failed with their defaults before the change too. If one of its files of values
// renders such a chart, the scope of its defaults goes. If nothing does, the change has not been checked at all.
func settleCharts(scopes []*scope) []*scope {
	return slices.DeleteFunc(slices.Clone(scopes), func(s *scope) bool {
		if !s.failsOnBothSides || s.valuesFiles != nil {
			return false
		}
		if slices.ContainsFunc(scopes, func(other *scope) bool { return other.dir == s.dir && !other.failsOnBothSides }) {
			return true
		}
		if len(s.section.Errors) == 0 {
			s.section.Findings = append(s.section.Findings, changeset.Finding{
				Kind: changeset.Unrendered, Path: s.dir, Message: fmt.Sprintf("the chart changes, and no values at hand render it. Put some into %s/ci/test-values.yaml", s.dir),
			})
		}
		return false
	})
}

func (r *run) valuesScopes() (scopes []*scope, err error) {
	if !layout.IsChart(r.from.Dir) && !layout.IsChart(r.to.Dir) {
		return nil, errors.New("values files are for charts, and neither side has a Chart.yaml")
	}
	for _, file := range r.ValuesFiles {
		s := &scope{title: file, dir: ".", valuesFiles: map[*side]string{}}
		for own, other := range map[*side]*side{r.from: r.to, r.to: r.from} {
			if found := copyOf(file, own, other); found != "" {
				s.valuesFiles[own] = found
			}
		}
		if len(s.valuesFiles) == 0 {
			return nil, fmt.Errorf("values file %s is in neither chart, nor in the working directory", file)
		}
		scopes = append(scopes, s)
	}
	return scopes, nil
}

// copyOf returns the path of a side's own copy of a values file, so that a change to the file shows.
// A side without a copy reads the file as it was named. The path is empty if there is no such file.
func copyOf(file string, own, other *side) string {
	named, _ := render.LocalCheckout(file) // Its Dir stays empty if there is no such file.
	candidates := []string{filepath.Join(own.Dir, file)}
	for _, base := range [][2]string{{other.Dir, own.Dir}, {other.Root, own.Root}} {
		if relative, err := filepath.Rel(base[0], named.Dir); err == nil && filepath.IsLocal(relative) && !fileset.Within(own.Dir, named.Dir) {
			candidates = append(candidates, filepath.Join(base[1], relative))
		}
	}
	candidates = append(candidates, file)
	if i := slices.IndexFunc(candidates, layout.Exists); i >= 0 {
		return candidates[i]
	}
	return ""
}
