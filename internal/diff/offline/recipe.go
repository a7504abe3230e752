package offline

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// These end a chart that renders ever new HelmReleases of itself.
const (
	maxDepth    = 12
	maxManagers = 5000
)

// recipe is all that a manager's objects follow from.
type recipe struct {
	// identity is the same on both sides unless the change touches the manager.
	identity string
	// variant is what else the objects depend on, such as the cluster's APIs.
	variant string
	// inputs are the files that it reads, and tree is where they are. Both are nil if it reads none.
	inputs *fileset.Inputs
	tree   *fileset.Tree
	// missing are the objects that it refers to, and that have not turned up.
	missing []objmeta.ID
	// lacks are the ConfigMaps and Secrets without whose variables or values it is rendered.
	lacks []string
	// notes are printed if the change touches the manager.
	notes []string
	// isElsewhere is true if its source is another repository.
	isElsewhere bool
	// isPartial is true if one of the notes tells of something that may change unseen.
	isPartial bool
	// waitsForVersion is true for a chart that Flux packages anew only when its version changes.
	waitsForVersion bool
	// namespace is for the objects that name none.
	namespace string
	// stopped is why it cannot be rendered, if that is plain already.
	stopped error
	render  func(context.Context) (output, error)
}

// output is what a render gives.
type output struct {
	render.Output
	// chartName and chartVersion are set for a chart, and artifacts for an ArtifactGenerator.
	chartName, chartVersion string
	artifacts               map[string]artifact
	// unknowns are what a chart was rendered without: values, variables and lookups.
	unknowns []string
	// withoutBases has the failure of each remote base that was left out.
	withoutBases []string
	// notes are printed if the change touches the manager.
	notes []string
}

// skipped says why a manager's source is out of reach. That is no fault of the tree.
type skipped string

func (s skipped) Error() string { return string(s) }

// fetchError is a chart or a remote base that could not be had.
type fetchError struct{ error }

func (e fetchError) Unwrap() error { return e.error }

// clusterError is a chart's failure that may come from what only the cluster has.
type clusterError struct{ error }

// unlessForLackOf marks the failure of a template that demands a value, or reads one that is not there. err may be nil.
func unlessForLackOf(unknowns []string, err error) error {
	if err != nil && len(unknowns) > 0 && regexp.MustCompile(`execution error|nil pointer|got interface \{\}|invalid value; expected|index of (untyped )?nil|\$\{`).MatchString(err.Error()) {
		return clusterError{err}
	}
	return err
}

func (r *recipe) fingerprint() string { return r.identity + r.variant }

// dependOn makes some values, which were decoded from JSON, a part of the identity.
func (r *recipe) dependOn(values ...any) { r.identity = digestOf(append(values, r.identity)) }

func digestOf(value any) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(value)
	return hex.EncodeToString(sum.Sum(nil))
}

func (r *recipe) read(tree *fileset.Tree, inputs *fileset.Inputs) {
	r.tree, r.inputs = tree, inputs
	r.dependOn(inputs.Digest)
}

// plan gives every node its recipe.
func (v *view) plan(ctx context.Context) {
	v.learnIdentities()
	v.state.apis = map[string][]string{}
	var managers int
	for _, k := range v.state.order {
		n := v.state.nodes[k]
		managers += n.count()
		n.namespace = v.Namespace
		n.dependOn(k)
		if n.stopped = v.planNode(ctx, n, managers); n.stopped != nil {
			n.dependOn(n.stopped.Error())
		}
	}
}

func (v *view) planNode(ctx context.Context, n *node, position int) error {
	if n.isPart() {
		return v.planPart(n)
	}
	if n.depth > maxDepth || position > maxManagers {
		return limitError{}
	}
	definition := v.state.definitions[n.key]
	n.dependOn(v.specs.digest(definition))
	switch n.Kind {
	case flux.Kustomization:
		return v.planKustomization(ctx, n, definition)
	case flux.HelmRelease:
		return v.planRelease(ctx, n, definition)
	case flux.ResourceSet:
		return v.planResourceSet(n, definition)
	}
	return v.planGenerator(ctx, n, definition)
}

// limitError is a manager past the limits. It is an error even if the change does not touch it, since what is below it is unknown.
type limitError struct{}

func (limitError) Error() string {
	return fmt.Sprintf("not rendered: the limits are %d managers, nested %d deep", maxManagers, maxDepth)
}
