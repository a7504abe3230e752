package offline

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/verdict"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// maxWaves ends managers that keep changing each other's inputs. A repository needs about two for each level of nesting.
const maxWaves = 100

type key = verdict.Key

// comparison renders one scope of both sides in waves. Both sides always render the same managers.
type comparison struct {
	*run
	scope         *scope
	before, after *view
	// wanted are the managers that are rendered. None ever leaves the set.
	wanted sets.Set[key]
	// renderings are by fingerprint, so that the sides share those that are the same.
	renderings map[string]*rendering
	specs      specs
	section    changeset.Section
}

func newComparison(r *run, s *scope) *comparison {
	c := &comparison{run: r, scope: s, wanted: sets.New[key](), renderings: map[string]*rendering{}, section: changeset.Section{Title: s.title}}
	c.before, c.after = newView(c, r.from, r.to), newView(c, r.to, r.from)
	c.before.other, c.after.other = c.after, c.before
	return c
}

func (c *comparison) views() []*view { return []*view{c.before, c.after} }

// compare fills in the result of the scope.
func (c *comparison) compare(ctx context.Context) {
	for _, v := range c.views() {
		v.start(ctx)
	}
	for wave := 0; ctx.Err() == nil; wave++ {
		for _, v := range c.views() {
			v.assemble()
		}
		parallel.Each(c.views(), func(v *view) { v.plan(ctx) })
		c.want()
		due := c.due()
		if len(due) == 0 {
			c.report(ctx)
			break
		}
		if wave == maxWaves {
			c.section.Errors = []string{fmt.Sprintf("%s and another manager keep changing each other's spec or inputs", due[0])}
			break
		}
		c.render(ctx, due)
	}
	c.scope.section, c.scope.overlays = c.section, c.clashingParts()
	whole := key{ID: objmeta.ID{Name: c.scope.dir}}
	c.scope.neverRenders = c.after.fails(whole) && (c.before.isAbsent || c.before.fails(whole))
}

// keys returns the managers and parts of both sides, parents first.
func (c *comparison) keys() []key {
	keys := slices.Clone(c.after.state.order)
	for _, k := range c.before.state.order {
		if c.after.state.nodes[k] == nil {
			keys = append(keys, k)
		}
	}
	return keys
}

// isTouched reports whether the change alters what a manager is rendered from.
func (c *comparison) isTouched(k key) bool {
	before, after := c.before.state.nodes[k], c.after.state.nodes[k]
	return before == nil || after == nil || before.identity != after.identity
}

// due returns the managers to render in the next wave. They are wanted, their rendering
// is out of date, and no other manager that is due may still produce one of their inputs.
func (c *comparison) due() []key {
	byRank := map[int][]key{}
	for _, k := range c.keys() {
		if !c.wanted.Has(k) || !c.before.isStale(k) && !c.after.isStale(k) {
			continue
		}
		var rank int
		if k.Kind == flux.HelmRelease {
			rank = 2 // Any build may bring its source, its values or a CRD.
		} else if c.before.lacksInput(k) || c.after.lacksInput(k) {
			rank = 1
		}
		byRank[rank] = append(byRank[rank], k)
	}
	if len(byRank) == 0 {
		return nil
	}
	return byRank[slices.Min(slices.Collect(maps.Keys(byRank)))]
}

func (c *comparison) render(ctx context.Context, due []key) {
	type task struct {
		*node
		result *rendering
	}
	var tasks []task
	var managers int
	for _, k := range due {
		for _, v := range []*view{c.after, c.before} { // What the sides share is built from the working tree.
			n := v.state.nodes[k]
			if n == nil {
				continue
			}
			if c.renderings[n.fingerprint()] == nil {
				c.renderings[n.fingerprint()] = &rendering{fingerprint: n.fingerprint()}
				tasks = append(tasks, task{n, c.renderings[n.fingerprint()]})
				managers += n.count()
			}
			v.renderings[k] = c.renderings[n.fingerprint()]
		}
	}
	c.progress.add(0, managers)
	c.firstRender.Do(func() { c.preparing.Go(func() { c.prepare(ctx) }) })
	parallel.Each(tasks, func(t task) {
		t.result.fill(ctx, t.recipe)
		c.progress.add(t.count(), 0)
	})
}
