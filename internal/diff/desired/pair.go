package desired

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/diff/desired/live"
	"github.com/fluxguard/fluxguard/pkg/flux"
)

// Pair is an object as its manager wants it, and as it is in the cluster.
type Pair struct {
	*Object
	Manager *Manager
	// Live and Err are set by [FetchLive]. Both are nil for an object that does not exist.
	Live *unstructured.Unstructured
	Err  error
	// IsOptedOutByHand makes only the switches of the wanted object count.
	IsOptedOutByHand bool
}

// FetchLive reads the live object of each pair.
func FetchLive(ctx context.Context, cluster *live.Cluster, pairs []*Pair) {
	queries := make([]*live.Query, len(pairs))
	for i, p := range pairs {
		queries[i] = &live.Query{ID: p.ID, Kind: p.Kind, Label: p.Manager.label, Value: p.Manager.labelValue}
	}
	cluster.Fetch(ctx, queries)
	for i, p := range pairs {
		p.Live, p.Err = queries[i].Object, queries[i].Err
	}
}

// WasApplied reports whether the wanted object is the one that the manager last applied.
func (p *Pair) WasApplied() bool {
	isCurrent := p.Manager.Pending == "" && !p.Manager.FromPath
	return isCurrent && !p.IsSkipped() && p.HasManagersMarks()
}

// IsSkipped reports whether a Kustomization moves on to new revisions without the object, as it does during a lock.
func (p *Pair) IsSkipped() bool {
	return !p.Manager.IsHelm() && (p.IsOptedOutByHand || p.Live.GetLabels()[v1alpha1.HeldLabel] != "")
}

// HasManagersMarks reports whether the live object names this manager as its owner. All managers
// of a tool share one field manager, so only then are that field manager's fields this one's.
func (p *Pair) HasManagersMarks() bool {
	if p.Manager.IsHelm() {
		return flux.ReleaseOf(p.Live) == flux.ReleaseOf(p.Wanted)
	}
	labels := p.Live.GetLabels()
	return labels[flux.NameLabel(flux.Kustomization)] == p.Manager.ID.Name && labels[flux.NamespaceLabel(flux.Kustomization)] == p.Manager.ID.Namespace
}
