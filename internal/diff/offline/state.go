package offline

import (
	"cmp"
	"path"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
	"github.com/fluxguard/fluxguard/internal/diff/verdict"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// state is what the renderings of one side amount to.
type state struct {
	// nodes are the managers and parts, and order has their keys, parents first.
	nodes map[key]*node
	order []key
	// definitions has the object of each manager.
	definitions map[key]*unstructured.Unstructured
	// claims has each manager's version of an object.
	claims map[key][]*object
	// ambiguous are the managers that have several specs, of which one is rendered.
	ambiguous sets.Set[key]

	// sourcesOfRoot sync the cluster, and apis are those of each cluster's CRDs. Planning fills in both.
	sourcesOfRoot []key
	apis          map[string][]string
}

// node is a manager, or a part of a directory that no Kustomization syncs. A part's key has only a name, which is its path.
type node struct {
	key
	parent *node
	depth  int
	// dir is the directory of the release that its objects' files go into, if any.
	dir string
	// rendering is nil while its objects are unknown.
	rendering *rendering
	recipe
}

// object is a rendered object, and what rendered it.
type object struct {
	verdict.Object
	node *node
}

// haveSameContent reports whether two lists have equal objects, whoever renders them.
func haveSameContent(some, others []*object) bool {
	return slices.EqualFunc(some, others, func(a, b *object) bool { return reflect.DeepEqual(a.Content, b.Content) })
}

func (n *node) isPart() bool { return n.Kind == "" }

// count is 1 for a manager, and 0 for a part.
func (n *node) count() int {
	if n.isPart() {
		return 0
	}
	return 1
}

// mayHaveVariables reports whether a ${NAME} in a node's objects may stand for a value that is not known. n may be nil.
func (n *node) mayHaveVariables() bool {
	return n != nil && (n.isPart() || len(n.lacks) > 0 || n.parent.mayHaveVariables())
}

// secrets returns the secret values that went into the rendering of a node, or of a node above it. n may be nil.
func (n *node) secrets() *redact.Values {
	secrets := &redact.Values{}
	for ; n != nil; n = n.parent {
		if n.rendering != nil {
			secrets.Merge(n.rendering.Secrets)
		}
	}
	return secrets
}

// isRendered reports whether an object is of a kind of manager that can be rendered without a cluster.
func isRendered(id objmeta.ID) bool {
	return slices.Contains([]string{flux.Kustomization, flux.HelmRelease, flux.ResourceSet, flux.ArtifactGenerator}, id.Kind) && flux.IsManager(id)
}

// assemble walks from the roots through the latest renderings.
func (v *view) assemble() {
	v.state = state{nodes: map[key]*node{}, definitions: map[key]*unstructured.Unstructured{}, claims: map[key][]*object{}, ambiguous: sets.New[key]()}
	for _, part := range v.parts {
		v.state.add(&node{key: key{ID: objmeta.ID{Name: part}}})
	}
	for _, root := range v.roots {
		v.state.add(&node{key: root})
		v.state.definitions[root] = v.inCluster[root]
	}
	for i := 0; i < len(v.state.order); i++ { //nolint:intrange // The loop adds to the order.
		n := v.state.nodes[v.state.order[i]]
		if n.rendering = v.renderingOf(n.key); n.rendering != nil {
			v.state.addObjects(n)
		}
	}
}

func (s *state) add(n *node) { s.nodes[n.key], s.order = n, append(s.order, n.key) }

func (s *state) addObjects(n *node) {
	var manager key
	if !n.isPart() {
		manager = n.key
	}
	cluster := cmp.Or(kubeConfigOf(s.definitions[n.key]), n.Cluster)
	for _, rendered := range n.rendering.objects {
		o := &object{rendered, n}
		o.Cluster, o.Manager, o.Path = cluster, manager, path.Join(n.dir, rendered.Path)
		earlier := s.claims[o.Key]
		// An object that was read from a part gives way to the same one as a manager renders it.
		if !n.isPart() {
			earlier = slices.DeleteFunc(earlier, func(e *object) bool { return e.node.isPart() })
		}
		s.claims[o.Key] = append(earlier, o)
		if isRendered(o.ID) {
			s.addManager(o, earlier)
		}
	}
}

func (s *state) addManager(o *object, earlier []*object) {
	if slices.ContainsFunc(earlier, func(e *object) bool { return !reflect.DeepEqual(e.Content.Object["spec"], o.Content.Object["spec"]) }) {
		s.ambiguous.Insert(o.Key)
	}
	if o.node.key == o.Key && o.node.parent != nil {
		return // It replaces itself, until its parent puts it back.
	}
	definition := o.Content
	if definition.GetNamespace() != o.Namespace {
		definition = definition.DeepCopy()
		definition.SetNamespace(o.Namespace)
	}
	s.definitions[o.Key] = definition
	if s.nodes[o.Key] != nil {
		return
	}
	child := &node{key: o.Key, parent: o.node, depth: o.node.depth + 1, dir: o.node.dir}
	if o.Kind == flux.HelmRelease {
		child.dir = path.Join(child.dir, strings.TrimSuffix(changeset.PathOf(o.ID), ".yaml"))
	}
	s.add(child)
}

// kubeConfigOf names the other cluster that a manager deploys to, if any. manager may be nil.
func kubeConfigOf(manager *unstructured.Unstructured) string {
	if manager == nil {
		return ""
	}
	secret, _, _ := unstructured.NestedString(manager.Object, "spec", "kubeConfig", "secretRef", "name")
	configMap, _, _ := unstructured.NestedString(manager.Object, "spec", "kubeConfig", "configMapRef", "name")
	if name := cmp.Or(secret, configMap); name != "" {
		return manager.GetNamespace() + "/" + name
	}
	return ""
}
