package offline

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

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
	// without are the directories that belong to other scopes.
	without []string
	// standsIn gives a chart a ${NAME} for each value that it requires and lacks.
	standsIn bool

	// These are the result. overlays are the directories that must not be compared together.
	section  changeset.Section
	overlays []string
	// neverRenders is true for a chart that fails, and that did not render before the change either.
	neverRenders bool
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

func (r *run) valuesScopes() (scopes []*scope, err error) {
	if !r.reader.IsChart(r.from.Dir) && !r.reader.IsChart(r.to.Dir) {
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
	if i := slices.IndexFunc(candidates, func(path string) bool {
		_, err := os.Stat(own.Disk.Locate(path)) // It may be a pipe.
		return err == nil
	}); i >= 0 {
		return candidates[i]
	}
	return ""
}
