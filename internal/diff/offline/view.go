package offline

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/fluxguard/fluxguard/internal/diff/offline/layout"
	"github.com/fluxguard/fluxguard/internal/diff/source/chartrepo"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// view is one side of one comparison.
type view struct {
	*comparison
	side  *side
	other *view
	// cluster is zero for a scope that is no cluster.
	cluster layout.Cluster
	// isAbsent is true if the side does not have the scope's directory.
	isAbsent bool

	// roots are the Kustomizations that sync the cluster. Without any, parts are what the directory holds.
	roots []key
	parts []string
	// inCluster are the objects that no manager need apply: the supplied ones, and what syncs the cluster.
	inCluster map[key]*unstructured.Unstructured

	// renderings has the latest of each manager, which may be out of date.
	renderings map[key]*rendering
	state      state
	// own are the spellings of this repository that have turned up. None ever leaves the set.
	own sets.Set[string]
}

// newView returns one side of a comparison. If this side does not say what syncs the cluster,
// the other side's answer counts, because the cluster keeps running what it ran before.
func newView(c *comparison, own, other *side) *view {
	v := &view{comparison: c, side: own, inCluster: map[key]*unstructured.Unstructured{}, renderings: map[key]*rendering{}, own: c.repository.identities.Clone()}
	v.cluster, _ = own.cluster(c.scope.dir)
	if others, found := other.cluster(c.scope.dir); found && len(v.cluster.Sync) == 0 {
		v.cluster = others
	}
	v.isAbsent = !own.Disk.Exists(own.Abs(c.scope.dir))
	if successor, hasMoved := own.successorOf(v.cluster); hasMoved && own == c.to {
		v.cluster, v.isAbsent = successor, false
	}
	return v
}

func (v *view) name() string {
	if v == v.before {
		return "from"
	}
	return "to"
}

// start finds what the first wave renders.
func (v *view) start(ctx context.Context) {
	switch {
	case v.isAbsent:
		return
	case v.reader.IsChart(v.side.Abs(v.scope.dir)):
		v.parts = []string{v.scope.dir}
	case len(v.cluster.Sync) == 0:
		v.parts = slices.DeleteFunc(v.side.Parts(v.scope.dir), func(part string) bool {
			return slices.ContainsFunc(v.scope.without, func(overlay string) bool { return layout.Contains(overlay, part) })
		})
	}
	sync := v.cluster.Sync
	// A patch without a target is for one of Flux's own objects, and would fail on these.
	if patches := slices.DeleteFunc(slices.Clone(v.cluster.Patches), func(p types.Patch) bool { return p.Target == nil }); len(patches) > 0 {
		patched, err := v.Renderer.Patch(ctx, sync, patches)
		if err == nil {
			sync = patched
		} else {
			v.section.Notes, v.section.IsPartial = append(v.section.Notes, "the patches of the FluxInstance are left out: "+err.Error()), true
		}
	}
	for _, object := range slices.Concat(sync, v.supplied) {
		v.inCluster[key{ID: objmeta.IDOf(object)}] = object
	}
	for _, object := range sync {
		if id := objmeta.IDOf(object); layout.IsManager(id, flux.Kustomization) {
			v.roots = append(v.roots, key{ID: id})
		}
	}
}

// find returns an object as it was last rendered, or else as the cluster has it. It is nil for any other.
func (v *view) find(k key) *unstructured.Unstructured {
	if claims := v.state.claims[k]; len(claims) > 0 {
		return claims[len(claims)-1].Content
	}
	return v.inCluster[k]
}

func (v *view) isStale(k key) bool {
	n, latest := v.state.nodes[k], v.renderings[k]
	return n != nil && (latest == nil || latest.fingerprint != n.fingerprint())
}

func (v *view) lacksInput(k key) bool {
	return v.state.nodes[k] != nil && len(v.state.nodes[k].missing) > 0
}

// renderingOf returns the rendering that has a manager's objects, or nil. If the manager cannot be rendered on this side,
// the other side's rendering stands in, so that its objects do not look deleted or created.
// A manager that was broken before the change, or whose chart could not be had, gets no stand-in: the change may be its repair.
func (v *view) renderingOf(k key) *rendering {
	own, others := v.renderings[k], v.other.renderings[k]
	switch {
	case own == nil || own.err == nil:
		return own
	case others == nil || others.err != nil || v == v.before && !own.isSkipped() && !own.needsCluster():
		return nil
	}
	return others
}

// base returns the directory from which a path in the repository starts.
func (v *view) base(path string) string {
	if v.cluster.Base != "" {
		return v.side.Abs(v.cluster.Base)
	}
	return cmp.Or(v.side.BaseOf(path), v.side.ArtifactRoot())
}

func (v *view) fails(k key) bool { return v.outcome(k) != nil && v.outcome(k).err != nil }

func (r *rendering) isUnfetched() bool {
	_, isUnfetched := errors.AsType[fetchError](r.err)
	return isUnfetched
}

// unreachableHost is empty unless a chart's host gave no answer.
func (r *rendering) unreachableHost() string {
	if unreachable, isUnreachable := errors.AsType[*chartrepo.UnreachableError](r.err); isUnreachable {
		return unreachable.Host
	}
	return ""
}

func (r *rendering) needsCluster() bool {
	_, needsCluster := errors.AsType[clusterError](r.err)
	return needsCluster
}

func (r *rendering) isSkipped() bool {
	_, isSkipped := errors.AsType[skipped](r.err)
	return isSkipped
}
