package offline

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/diff/offline/layout"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/internal/diff/validate"
	"github.com/fluxguard/fluxguard/internal/diff/verdict"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// The words by which a manager's files show that it may apply some kind of object.
const (
	kustomizations = "kustomize.toolkit.fluxcd.io/v"
	releases       = "helm.toolkit.fluxcd.io/v"
	resourceSets   = "fluxcd.controlplane.io/v"
	generators     = "source.extensions.fluxcd.io/v"
	sources        = "source.toolkit.fluxcd.io/v"
	valuesFiles    = "valuesFiles"
	fluxguards     = "fluxguard.io/"
)

// needs says which managers must be rendered though the change does not touch them. A manager can apply
// an object only if its files or its spec have that object's kind, so a search stands in for a build.
type needs struct {
	specs      *specs
	everything bool
	// ofAll are looked for in builds and in the tree's charts, and ofBuilds only in builds.
	ofAll, ofBuilds sets.Set[string]
	// inputs are the names of the changed objects that a HelmRelease may refer to.
	inputs sets.Set[string]
}

// mayReferToInputs reports whether a manager may apply a HelmRelease that refers to one of some names.
// A variable or a replacement can put together a name that no file has.
func (c *comparison) mayReferToInputs(n *node, names []string) bool {
	if len(names) == 0 || !n.inputs.Mention(releases) {
		return false
	}
	if n.Kind != flux.Kustomization || n.inputs.Mention(append(names, "replacements", "nameReference")...) || n.inputs.MentionTogether(flux.HelmRelease, "${") {
		return true
	}
	patches := c.patchesOf(n.key)
	return slices.ContainsFunc(append(names, "${"), func(word string) bool { return strings.Contains(patches, word) })
}

// want adds to the wanted managers those that the change touches, and those that a finding may need.
func (c *comparison) want() {
	needed := c.needs()
	ofAll, ofBuilds := sets.List(needed.ofAll), sets.List(needed.ofAll.Union(needed.ofBuilds))
	inputs := slices.Clip(sets.List(needed.inputs))
	for _, k := range c.keys() {
		if c.wanted.Has(k) {
			continue
		}
		if needed.everything || c.isTouched(k) {
			c.wanted.Insert(k)
			continue
		}
		var isWanted bool
		switch n := c.after.state.nodes[k]; {
		case n.isPart() && k.Name == c.scope.dir, k.Kind == flux.ResourceSet, k.Kind == flux.ArtifactGenerator:
			isWanted = true
		case k.Kind == flux.HelmRelease:
			isWanted = errors.Is(n.stopped, limitError{}) || n.variant != c.before.state.nodes[k].variant || n.inputs.Mention(ofAll...)
		default:
			isWanted = n.stopped != nil || n.inputs.Mention(ofBuilds...) || c.specMentions(k, ofBuilds)
		}
		if isWanted || c.mayReferToInputs(c.after.state.nodes[k], inputs) {
			c.wanted.Insert(k)
		}
	}
}

// specMentions reports whether a Kustomization's patches may add valuesFiles or one of fluxguard's keys, which its files would not show.
func (c *comparison) specMentions(k key, words []string) bool {
	patches := c.patchesOf(k)
	return strings.Contains(patches, valuesFiles) || slices.Contains(words, fluxguards) && strings.Contains(patches, fluxguards)
}

// patchesOf returns a Kustomization's patches as text.
func (c *comparison) patchesOf(k key) string {
	definition := c.after.state.definitions[k]
	if definition == nil {
		return ""
	}
	patches, _, _ := unstructured.NestedFieldNoCopy(definition.Object, "spec", "patches")
	return fmt.Sprint(patches)
}

func (c *comparison) needs() needs {
	// Any file of the repository may be an input of these.
	n := needs{specs: &c.specs, everything: c.RendersAll, ofAll: sets.New(kustomizations, resourceSets, generators, valuesFiles), ofBuilds: sets.New[string](), inputs: sets.New[string]()}
	if c.mayChangeCharts() {
		n.ofAll.Insert(releases)
	}
	for _, k := range c.keys() {
		if c.isTouched(k) {
			n.ofAll.Insert(fluxguards)
		}
		for _, v := range c.views() {
			if node := v.state.nodes[k]; node != nil {
				n.addInputsOf(node, c.wanted.Has(k) || c.isTouched(k))
			}
		}
	}
	hashed := regexp.MustCompile(`-[245-9bcdfghkmt]{10}$`)
	for _, v := range c.views() {
		for k, claims := range v.state.claims {
			if n.addDifference(claims, v.other.state.claims[k], hashed) && c.validator.NeedsCRD(k.GroupKind()) {
				n.ofAll.Insert("group: " + k.Group)
			}
			if k.Kind == "HelmChart" && hasSpecField(claims[0].Content, valuesFiles) {
				n.ofAll.Insert(releases)
			}
			if k.Group == v1alpha1.GroupVersion().Group && hasNamespaceSelector(claims[0].Content) {
				n.ofBuilds.Insert("Namespace")
			}
		}
	}
	if slices.ContainsFunc(c.supplied, hasNamespaceSelector) {
		n.ofBuilds.Insert("Namespace")
	}
	return n
}

// addInputsOf adds the words that find a manager's missing inputs. A missing source is looked for even if
// the manager is not wanted: without the source, it cannot be told whether the change touches the manager.
func (n needs) addInputsOf(manager *node, isWanted bool) {
	for _, id := range manager.missing {
		mayBeThisRepository := manager.Kind != flux.HelmRelease || !isChartRepository(id.Kind)
		switch {
		case id.Group == verdict.SourceGroup && (isWanted || mayBeThisRepository):
			n.ofAll.Insert(sources)
		case id.Kind == "ConfigMap" && isWanted:
			n.ofAll.Insert("ConfigMap", "configMapGenerator")
		case id.Kind == "Secret" && isWanted:
			n.ofAll.Insert("Secret", "secretGenerator")
		}
	}
	if isWanted && manager.Kind == flux.HelmRelease && manager.stopped == nil && manager.mayAskForAPIs() {
		n.ofAll.Insert(objmeta.CRDKind().Kind)
	}
}

// addDifference adds what must be rendered because an object differs between the sides.
// claims are its versions on one side, and others those on the other side. It reports whether their content differs.
func (n *needs) addDifference(claims, others []*object, hashed *regexp.Regexp) bool {
	id := claims[0].ID
	hasSameManagers := slices.EqualFunc(claims, others, func(a, b *object) bool { return a.Manager == b.Manager })
	isSame := hasSameManagers && slices.EqualFunc(claims, others, func(a, b *object) bool { return a.Content == b.Content })
	if isSame {
		return false
	}
	row := kinds.Of(id.GroupKind())
	isCRD := id.GroupKind() == objmeta.CRDKind()
	switch {
	case hasSameManagers:
	case id.IsNamespace() || isCRD || isRendered(id):
		n.everything = true
	case !row.Generated || !hashed.MatchString(id.Name):
		n.ofBuilds.Insert(id.Kind) // Another manager may apply it too.
	}
	switch {
	case haveSameContent(claims, others):
		return false
	case isCRD:
		n.ofAll.Insert(releases)
		n.ofBuilds.Insert(validate.DefinedKind(claims[0].Content).Group + "/") // Its objects must fit the new schema.
	case id.Group == verdict.SourceGroup:
		n.inputs.Insert(id.Name)
		if id.Kind != "OCIRepository" {
			n.ofAll.Insert(releases) // A HelmRelease may refer to it through a HelmChart.
		}
	case row.Generated:
		n.inputs.Insert(hashed.ReplaceAllString(id.Name, ""))
	case id.Kind == flux.HelmRelease && len(others) > 0 && n.specs.relatesAlike(claims[0].Content, others[0].Content):
	case isRendered(id):
		n.ofAll.Insert(releases)
	}
	return true
}

// relatesAlike reports whether two versions of a HelmRelease have the same release and dependencies, by which it can clash with others.
func (s *specs) relatesAlike(a, b *unstructured.Unstructured) bool {
	first, second := s.manager(a), s.manager(b)
	return first.Target == second.Target && slices.Equal(first.DependsOn, second.DependsOn) && first.Source == second.Source && kubeConfigOf(a) == kubeConfigOf(b)
}

// mayChangeCharts reports whether a release may have another chart, though its HelmRelease is the same.
func (c *comparison) mayChangeCharts() bool {
	if c.changesCharts {
		return true
	}
	// The changed files are known only for the sides themselves, not for a directory above, another revision or a generated artifact.
	for k, n := range c.after.state.nodes {
		earlier := c.before.state.nodes[k]
		isCovered := n.tree == nil || fileset.Within(c.to.Dir, n.tree.Root) || earlier != nil && earlier.tree == n.tree
		if n.Kind == flux.ArtifactGenerator || !isCovered {
			return true
		}
	}
	// Without a Kustomization to say where the repository starts, a chart may be anywhere above.
	return len(c.after.roots) == 0 && c.to.Dir != c.to.Root
}

func hasNamespaceSelector(object *unstructured.Unstructured) bool {
	return hasSpecField(object, "namespaceSelector")
}

func hasSpecField(object *unstructured.Unstructured, name string) bool {
	_, found, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", name)
	return found
}

// isPartOfChart reports whether a file can change what a chart in the tree renders, other than as one of a release's valuesFiles.
func isPartOfChart(file string, from, to *layout.Directory) bool {
	return from.ChartOf(file) != "" || to.ChartOf(file) != "" || path.Ext(file) == ".tgz" || path.Base(file) == ".sourceignore"
}
