package offline

import (
	"context"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/parallel"
)

// compareCharts compares each chart that changes, or whose file:// dependencies do, and that no section has rendered.
func (r *run) compareCharts(ctx context.Context) []*scope {
	read, _ := r.reached.files()
	wantsUnchanged := r.RendersAll && len(r.to.clusters) == 0
	dirs := slices.Concat(r.from.Charts(), r.to.Charts())
	slices.Sort(dirs)
	type changedChart struct{ scopes []*scope }
	var charts []*changedChart
	for _, dir := range slices.Compact(dirs) {
		isRendered := read.HasAny(r.from.Abs(dir+"/Chart.yaml"), r.to.Abs(dir+"/Chart.yaml"))
		if dir == "." || isRendered {
			continue
		}
		isChanged := r.from.files.Chart(r.from.Abs(dir)).Digest != r.to.files.Chart(r.to.Abs(dir)).Digest
		if (wantsUnchanged || isChanged) && !r.to.IsStarter(dir) {
			charts = append(charts, &changedChart{r.scopesOfChart(dir)})
		}
	}
	parallel.AtMost(runtime.GOMAXPROCS(0), charts, func(c *changedChart) { c.scopes = r.compareChart(ctx, c.scopes) })
	var compared []*scope
	for _, c := range charts {
		compared = append(compared, c.scopes...)
	}
	return compared
}

// scopesOfChart returns one scope with a chart's defaults, and then one for each of the files that chart-testing would install it with.
func (r *run) scopesOfChart(dir string) []*scope {
	scopes := []*scope{{title: dir, dir: dir}}
	for _, file := range r.to.TestValues(dir) {
		// A side without the file takes the other's, so that the diff shows the chart's change.
		files := map[*side]string{r.from: r.from.Abs(file), r.to: r.to.Abs(file)}
		if !r.reader.Exists(files[r.from]) {
			files[r.from] = files[r.to]
		}
		scopes = append(scopes, &scope{title: file, dir: dir, valuesFiles: files})
	}
	return scopes
}

// compareChart returns the scopes that say something of a chart. A chart need not render with its defaults alone.
// If no values at hand render it, it gets stand-ins. If even those fail, the change has not been checked at all.
func (r *run) compareChart(ctx context.Context, scopes []*scope) []*scope {
	defaults := scopes[0]
	rendersAny := func() bool {
		return slices.ContainsFunc(r.compareAll(ctx, scopes), func(s *scope) bool { return !s.neverRenders })
	}
	isRendered := rendersAny()
	if !isRendered {
		for _, s := range scopes {
			s.standsIn = true
		}
		isRendered = rendersAny()
	}
	if isRendered && defaults.neverRenders {
		scopes = scopes[1:]
	}
	switch {
	case isRendered && r.changesTemplatesOf(defaults.dir) && !slices.ContainsFunc(scopes, showsChange):
		first := &scopes[0].section
		first.IsPartial = true
		first.Notes = append(first.Notes, fmt.Sprintf("%s: its templates change, and render the same with the values at hand. %s", defaults.dir, toGiveValues(defaults.dir)))
	case !isRendered && len(defaults.section.Errors) == 0:
		defaults.section.Findings = append(defaults.section.Findings, changeset.Finding{
			Kind: changeset.Unrendered, Path: defaults.dir, Message: "the chart changes, and no values at hand render it. " + toGiveValues(defaults.dir),
		})
	}
	return scopes
}

func showsChange(s *scope) bool { return len(s.section.Changed())+len(s.section.Errors) > 0 }

func (r *run) changesTemplatesOf(chart string) bool {
	return r.reader.IsChart(r.to.Abs(chart)) && slices.ContainsFunc(r.changedFiles, func(file string) bool {
		return strings.HasPrefix(file, chart+"/") && strings.Contains(file[len(chart):], "/templates/") && path.Base(file) != "NOTES.txt"
	})
}

func toGiveValues(chart string) string {
	return fmt.Sprintf("Put values into %s/ci/test-values.yaml", chart)
}
