package offline

import (
	"encoding/json"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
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
	everything bool
	// ofAll are looked for in builds and in the tree's charts, and ofBuilds only in builds.
	ofAll, ofBuilds sets.Set[string]
}

// want adds to the wanted managers those that the change touches, and those that a finding may need.
func (c *comparison) want() {
	needed := c.needs()
	ofAll, ofBuilds := sets.List(needed.ofAll), sets.List(needed.ofAll.Union(needed.ofBuilds))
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
		if isWanted {
			c.wanted.Insert(k)
		}
	}
}

// specMentions reports whether a Kustomization's patches may add valuesFiles or one of fluxguard's keys, which its files would not show.
func (c *comparison) specMentions(k key, words []string) bool {
	definition := c.after.state.definitions[k]
	if definition == nil {
		return false
	}
	spec, _ := definition.Object["spec"].(map[string]any)
	patches, _ := json.Marshal(spec["patches"]) // It was decoded from JSON.
	return strings.Contains(string(patches), valuesFiles) || slices.Contains(words, fluxguards) && strings.Contains(string(patches), fluxguards)
}

func (c *comparison) needs() needs {
	// Any file of the repository may be an input of these.
	n := needs{everything: c.RendersAll, ofAll: sets.New(kustomizations, resourceSets, generators, valuesFiles), ofBuilds: sets.New[string]()}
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
			n.addDifference(claims, v.other.state.claims[k], hashed)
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
	if isWanted && manager.Kind == flux.HelmRelease && manager.mayAskForAPIs() {
		n.ofAll.Insert(objmeta.CRDKind().Kind)
	}
}

// addDifference adds what must be rendered because an object differs between the sides.
// claims are its versions on one side, and others those on the other side.
func (n *needs) addDifference(claims, others []*object, hashed *regexp.Regexp) {
	id := claims[0].ID
	hasSameManagers := slices.EqualFunc(claims, others, func(a, b *object) bool { return a.Manager == b.Manager })
	isSame := hasSameManagers && slices.EqualFunc(claims, others, func(a, b *object) bool { return a.Content == b.Content })
	if isSame {
		return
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
	mayBeInputOfRelease := row.Generated || isCRD || id.Group == verdict.SourceGroup || isRendered(id)
	if mayBeInputOfRelease && !haveSameContent(claims, others) {
		n.ofAll.Insert(releases)
	}
}

// mayChangeCharts reports whether a release may have another chart, though its HelmRelease is the same.
func (c *comparison) mayChangeCharts() bool {
	if c.changesCharts {
		return true
	}
	// The changed files are known only for the sides themselves, not for a directory above, another revision or a generated artifact.
	for _, n := range c.after.state.nodes {
		if n.Kind == flux.ArtifactGenerator || n.tree != nil && n.tree.Root != c.to.Dir {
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
func (r *run) isPartOfChart(file string) bool {
	return r.from.ChartOf(file) != "" || r.to.ChartOf(file) != "" || path.Ext(file) == ".tgz" || path.Base(file) == ".sourceignore"
}
