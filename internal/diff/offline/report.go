package offline

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
	"github.com/fluxguard/fluxguard/internal/diff/verdict"
	"github.com/fluxguard/fluxguard/pkg/flux"
)

// report fills the section, once every wanted manager is rendered.
func (c *comparison) report(ctx context.Context) {
	all := &redact.Values{}
	for _, v := range c.views() {
		for _, n := range v.state.nodes {
			if n.rendering != nil {
				all.Merge(n.rendering.Secrets)
			}
			c.reached.add(n.inputs)
		}
	}
	// A short secret is hidden only where it went: elsewhere, it is a coincidence.
	everywhere := all.Distinctive()
	c.applyCRDPolicies()
	found := c.judge(ctx)
	before, after, hidden := c.before.state.files(), c.after.state.files(), c.newSecrets(everywhere)
	c.reportFiles(before, after, hidden, found.Orphans)
	c.reportManagers()

	s := &c.section
	s.Findings, s.Notes, s.IsPartial = found.Findings, append(s.Notes, found.Notes...), s.IsPartial || found.IsPartial
	if c.ChecksImages {
		c.findMissingImages(ctx)
	}
	for i, finding := range s.Findings {
		secrets := hidden(slices.Concat(before[finding.Path], after[finding.Path]))
		s.Findings[i].Path, s.Findings[i].Message = secrets.Text(finding.Path), secrets.Text(finding.Message)
	}
	shorten := c.withoutRoots()
	for i, note := range s.Notes {
		s.Notes[i] = all.Text(shorten(note))
	}
	for i, failure := range s.Errors {
		s.Errors[i] = all.Text(shorten(failure))
	}
	s.Sort()
}

// withoutRoots makes the paths in a message relative: the directory of the base is a temporary one.
func (r *run) withoutRoots() func(string) string {
	var pairs []string
	for _, root := range []string{r.from.Root, r.to.Root, r.scratch} {
		if filepath.Dir(root) != root {
			pairs = append(pairs, root+string(filepath.Separator), "")
		}
	}
	return strings.NewReplacer(pairs...).Replace
}

func (c *comparison) judge(ctx context.Context) verdict.Result {
	if c.after.isAbsent {
		if c.before.cluster.Dir == "" {
			return verdict.Result{}
		}
		return verdict.Result{Notes: []string{c.scope.dir + " is gone: Flux fails on a missing path, so a cluster that still syncs it keeps all these objects"}}
	}
	change := verdict.Change{
		Before: c.before.asJudged(), After: c.after.asJudged(), Unseen: sets.New[key](), Guessed: sets.New[key](), IsWhole: c.after.isSynced(),
		InCluster:     func(k key) *unstructured.Unstructured { return c.after.inCluster[k] },
		WithVariables: sets.New(key{}), Validator: c.validator, ImageKinds: c.imageKinds,
	}
	for k, n := range c.before.state.nodes {
		if n.rendering == nil {
			change.Unseen.Insert(k)
		}
	}
	for k, n := range c.after.state.nodes {
		if len(n.lacks) > 0 {
			change.Guessed.Insert(k)
		}
		if n.mayHaveVariables() {
			change.WithVariables.Insert(k)
		}
		// What is missing may be among what could not be rendered.
		latest := c.after.renderings[k]
		change.IsWhole = change.IsWhole && (latest == nil || latest.err == nil || !c.mayHideReferences(k))
	}
	found, err := verdict.JudgeWithoutCluster(ctx, change, c.supplied)
	if err != nil {
		c.section.Errors = append(c.section.Errors, err.Error())
	}
	return found
}

func (v *view) asJudged() verdict.State {
	judged := verdict.State{Managers: v.state.definitions, Charts: map[key]string{}}
	for k, n := range v.state.nodes {
		if n.rendering != nil {
			judged.Charts[k] = n.rendering.chartName
		}
	}
	for _, claims := range v.state.claims {
		for _, o := range claims {
			judged.Objects = append(judged.Objects, &o.Object)
		}
	}
	slices.SortStableFunc(judged.Objects, func(a, b *verdict.Object) int { return strings.Compare(a.Path, b.Path) })
	return judged
}

// files returns the objects by path. Two managers' versions of one object share a file, unless they are the same.
func (s *state) files() map[string][]*object {
	files := map[string][]*object{}
	for _, claims := range s.claims {
		for _, o := range claims {
			if !slices.ContainsFunc(files[o.Path], func(other *object) bool { return reflect.DeepEqual(other.Content, o.Content) }) {
				files[o.Path] = append(files[o.Path], o)
			}
		}
	}
	for _, objects := range files {
		slices.SortStableFunc(objects, func(a, b *object) int { return strings.Compare(a.Group+" "+a.Cluster, b.Group+" "+b.Cluster) })
	}
	return files
}

// secretsOf returns what must be hidden in all that is said of some objects.
type secretsOf func([]*object) *redact.Values

func (c *comparison) newSecrets(everywhere *redact.Values) secretsOf {
	// Merging is costly, and all the files of the same managers have the same secrets.
	secretsByNodes := map[string]*redact.Values{}
	return func(objects []*object) *redact.Values {
		var nodes []*node
		for _, o := range objects {
			nodes = append(nodes, o.node)
			if o.Kind == flux.ResourceSet { // It has its Secrets in its own spec.
				nodes = append(nodes, c.before.state.nodes[o.Key], c.after.state.nodes[o.Key])
			}
		}
		var addresses string
		for _, n := range nodes {
			addresses += fmt.Sprintf("%p", n)
		}
		if secretsByNodes[addresses] == nil {
			secretsByNodes[addresses] = &redact.Values{}
			secretsByNodes[addresses].Merge(everywhere)
			for _, n := range nodes {
				secretsByNodes[addresses].Merge(n.secrets())
			}
		}
		return secretsByNodes[addresses]
	}
}

func (c *comparison) reportFiles(before, after map[string][]*object, hidden secretsOf, orphans sets.Set[string]) {
	for path := range sets.KeySet(before).Insert(slices.Collect(maps.Keys(after))...) {
		was, is := before[path], after[path]
		if !c.RendersAll && haveSameContent(was, is) {
			continue
		}
		secrets := hidden(slices.Concat(was, is))
		file := changeset.File{Path: secrets.Text(path), IsOrphaned: len(is) == 0 && orphans.Has(path)}
		file.IsSkipped = slices.Contains(c.skipKinds, file.Kind())
		for i := range max(len(was), len(is)) {
			if err := file.Append(contentAt(was, i), contentAt(is, i), secrets); err != nil {
				c.section.Errors = append(c.section.Errors, err.Error())
			}
		}
		c.section.Files = append(c.section.Files, file)
	}
}

func contentAt(objects []*object, i int) *unstructured.Unstructured {
	if i < len(objects) {
		return objects[i].Content
	}
	return nil
}
