package offline

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/render/worker"
	"github.com/fluxguard/fluxguard/internal/diff/verdict"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// remarks has the managers that each note is about, so that one cause is told once.
type remarks map[string][]key

// reportManagers says what could not be rendered, and what the diff alone does not tell.
// Only what the change touches or breaks is an error.
func (c *comparison) reportManagers() {
	notes := remarks{}
	c.section.Untouched = map[string]int{}
	for _, k := range c.keys() {
		said := c.explainAmbiguity(k)
		// A manager of another repository that the change does not touch is only counted.
		isBeside := !c.isTouched(k) && c.after.state.nodes[k].isElsewhere
		if c.wanted.Has(k) && !isBeside {
			said = slices.Concat(said, c.explainFailures(k), c.explainChange(k))
		} else if k.Kind != "" {
			c.section.Untouched[k.Kind]++
		}
		for _, note := range said {
			notes[note] = append(notes[note], k)
		}
	}
	for note, keys := range notes {
		c.section.Notes = append(c.section.Notes, about(keys)+note)
	}
}

// about starts a note with the names of some managers and parts. The directory that is compared needs none.
func about(keys []key) string {
	var names []string
	for _, k := range keys {
		if k.Kind != "" {
			names = append(names, k.String())
		} else if k.Name != "." {
			names = append(names, k.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return text.FirstFewNames(names) + ": "
}

// outcome returns the rendering that a side made of a manager, or nil if the side does not have the manager.
func (v *view) outcome(k key) *rendering {
	if v.state.nodes[k] == nil {
		return nil
	}
	return v.renderings[k]
}

func (c *comparison) fail(v *view, k key, problem any) {
	if k.Kind == "" { // A part's error names its file.
		c.section.Errors = append(c.section.Errors, fmt.Sprintf("%s: %v", v.name(), problem))
	} else {
		c.section.Errors = append(c.section.Errors, fmt.Sprintf("%s: %s: %v", v.name(), k, problem))
	}
}

// explainFailures adds the errors about a manager, and returns the notes.
func (c *comparison) explainFailures(k key) (notes []string) {
	before, after := c.before.outcome(k), c.after.outcome(k)
	workedBefore, isTouched := before != nil && before.err == nil, c.isTouched(k)
	// Without a manager or a cluster, the part is all that the user has asked for. Nothing then excuses its failure.
	isAskedFor := k.Kind == "" && c.scope.dir == "."
	// A limit is no fault of the tree, and the change may touch any manager that this one applies.
	hidesManagers := after != nil && (errors.Is(after.err, limitError{}) || k.Kind != flux.HelmRelease && worker.WasCutShort(after.err))
	switch {
	case after == nil || after.err == nil:
	case isAskedFor && isTouched:
		c.fail(c.after, k, withAdvice(after.err))
	case after.isSkipped():
		c.section.IsPartial = c.section.IsPartial || isTouched
		if workedBefore && !c.losesSource(k) {
			c.fail(c.after, k, "its source is no longer in the tree")
		}
		return []string{"not rendered: " + after.err.Error()}
	case after.needsCluster() && (!workedBefore || !slices.Equal(before.unknowns, after.unknowns)):
		c.section.IsPartial = c.section.IsPartial || isTouched
		return []string{fmt.Sprintf("not rendered, for lack of %s: %v. To add what only the cluster has: diff: {supply: [FILE]}", strings.Join(after.unknowns, ", "), after.err)}
	case isTouched && !after.isUnfetched() && c.failsAlike(before, after) && !c.startsToSync(k):
		c.section.IsPartial = true
		return []string{"it fails as it did before the change: " + after.err.Error()}
	case isTouched || workedBefore || hidesManagers || c.startsToSync(k):
		c.fail(c.after, k, withAdvice(after.err))
		return c.after.state.nodes[k].notes // They may have the cause.
	default:
		if host := after.unreachableHost(); host != "" {
			return []string{"not rendered, and not touched by the change: " + host + " cannot be reached"}
		}
		return []string{"it fails as it did before the change: " + after.err.Error()}
	}
	switch {
	case before == nil || before.err == nil:
	case after == nil && before.unreachableHost() != "":
		c.fail(c.before, k, before.err) // The chart may be sound, and its release is deleted with any volume that it has.
	case before.isSkipped() || before.needsCluster() || after == nil:
		c.section.IsPartial = true
		notes = append(notes, "not rendered before the change: "+before.err.Error())
	default:
		// What the old chart had and the new one lacks will be deleted, and that may be data.
		c.section.IsPartial = c.section.IsPartial || before.isUnfetched() || worker.WasCutShort(before.err)
		notes = append(notes, "it failed before the change, so all its objects show as created: "+before.err.Error())
	}
	return notes
}

// failsAlike reports whether a manager fails for the same reason on both sides. A limit is no fault of the manager's.
func (c *comparison) failsAlike(before, after *rendering) bool {
	if before == nil || before.err == nil || errors.Is(after.err, limitError{}) || worker.WasCutShort(after.err) {
		return false
	}
	positions, shorten := regexp.MustCompile(`(:|line )\d+`), c.withoutRoots()
	return positions.ReplaceAllString(shorten(before.err.Error()), "") == positions.ReplaceAllString(shorten(after.err.Error()), "")
}

// startsToSync reports whether a manager syncs a cluster, and only the change says so. No cluster has then met its failure before.
func (c *comparison) startsToSync(k key) bool {
	earlier, _ := c.from.cluster(c.scope.dir)
	return slices.Contains(c.after.roots, k) && len(earlier.Sync) == 0
}

func withAdvice(err error) error {
	if errors.Is(err, worker.ErrTimeLimit) {
		return fmt.Errorf("%w. --render-timeout raises it", err)
	}
	return err
}

// losesSource reports whether the change deletes a manager's source from the tree. That is a finding, and no error.
func (c *comparison) losesSource(k key) bool {
	return slices.ContainsFunc(c.after.state.nodes[k].missing, func(id objmeta.ID) bool {
		return id.Group == verdict.SourceGroup && len(c.before.state.claims[key{Cluster: k.Cluster, ID: id}]) > 0
	})
}

// mayHideReferences reports whether a manager that could not be rendered may apply objects that others refer to.
// A HelmRelease seldom does. Nor does a manager that the change leaves without a source.
func (c *comparison) mayHideReferences(k key) bool {
	lacksSource := slices.ContainsFunc(c.after.state.nodes[k].missing, func(id objmeta.ID) bool { return id.Group == verdict.SourceGroup })
	isDangling := lacksSource && c.isTouched(k)
	return k.Kind != flux.HelmRelease && !isDangling
}

func (c *comparison) explainAmbiguity(k key) []string {
	const twice = "it is defined in more than one way, and only one is rendered: compare one cluster or overlay at a time"
	if !c.after.state.ambiguous.Has(k) {
		return nil
	}
	before, after := c.before.state.claims[k], c.after.state.claims[k]
	if after[0].node.isPart() && !haveSameContent(before, after) {
		c.fail(c.after, k, twice)
		return nil
	}
	c.section.IsPartial = true
	return []string{twice}
}

// explainChange returns the notes about a manager that the change touches, and that could be rendered.
func (c *comparison) explainChange(k key) []string {
	n, after := c.after.state.nodes[k], c.after.outcome(k)
	if after == nil || after.err != nil || !c.isTouched(k) {
		return nil
	}
	before := cmp.Or(c.before.outcome(k), &rendering{})
	notes := slices.Concat(n.notes, after.notes, c.explainUndefined(k, before, after))
	if after.LacksSchema {
		notes = append(notes, "its values are not validated, since the chart's schema refers to a host that cannot be reached")
	}
	for _, failure := range after.withoutBases {
		notes = append(notes, "it is built without one base, whose objects do not show: "+failure)
	}
	if before.Objects != nil && len(before.withoutBases) != len(after.withoutBases) {
		c.fail(c.after, k, "a remote base could be fetched for only one side. Run the check again")
	}
	c.section.IsPartial = c.section.IsPartial || n.isPartial || after.LacksSchema || len(after.withoutBases) > 0
	changesObjects := !reflect.DeepEqual(before.Objects, after.Objects)
	if definition := c.after.state.definitions[k]; definition != nil && changesObjects && flux.IsPaused(definition) {
		notes = append(notes, "it is suspended, so this happens only once it resumes")
	}

	earlier := c.before.state.nodes[k]
	if isChangedChart := after.chartVersion != "" && before.isLocal && after.isLocal && earlier.inputs.Digest != n.inputs.Digest; !isChangedChart {
		return notes
	}
	if n.waitsForVersion && changesObjects && before.chartVersion == after.chartVersion {
		notes = append(notes, "its chart changes and keeps its version, so Flux deploys that only with a new version, or with reconcileStrategy: Revision")
	}
	if !changesObjects && c.changesTemplateThatAsksCluster(n) {
		c.section.IsPartial = true
		notes = append(notes, "a template that asks the cluster changes, and renders the same here: --api-versions and --kube-version say more of the cluster")
	}
	return notes
}

func (c *comparison) changesTemplateThatAsksCluster(n *node) bool {
	return slices.ContainsFunc(c.changedFiles, func(file string) bool {
		template := string(n.inputs.Content(c.to.Abs(file)))
		return strings.Contains(template, ".Capabilities") || strings.Contains(template, "lookup ") || strings.Contains(template, ".IsUpgrade")
	})
}

func (c *comparison) explainUndefined(k key, before, after *rendering) (notes []string) {
	for _, name := range after.Undefined {
		if c.to.AllowsUndefined || slices.Contains(before.Undefined, name) {
			notes = append(notes, render.ExplainUndefined(name))
		} else {
			c.fail(c.after, k, fmt.Sprintf("the variable %[1]s has no value: give it one, or a default with ${%[1]s:=VALUE}, or escape it as $${%[1]s}", name))
		}
	}
	return notes
}
