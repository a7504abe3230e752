package hold

import (
	"context"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/wake"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Source is a source of Flux's, and the revision that it had when it was read.
type Source struct {
	objmeta.Ref
	Revision string
	// IsChart is true for the chart of a HelmRelease, and false for the source of a Kustomization.
	IsChart bool
}

// SourceIDs returns all that [Reconciler.ReadSources] reads of the sources behind some objects, whether these exist or not.
func (r *Reconciler) SourceIDs(ctx context.Context, objects []*unstructured.Unstructured) []objmeta.ID {
	return idsOf(r.sourcesBehind(ctx, objects))
}

func idsOf(sources []Source) (ids []objmeta.ID) {
	for _, source := range sources {
		ids = append(ids, flux.SourceID(source.Ref))
	}
	return ids
}

// sourcesBehind returns the sources of some objects that are managers, and of the managers of all of them.
// A manager that cannot be read is left out.
func (r *Reconciler) sourcesBehind(ctx context.Context, objects []*unstructured.Unstructured) (sources []Source) {
	r.Client.ReadAhead(ctx, r.ManagersOf(objects...)...)
	lookups := r.newPlanner(newPlan())
	for _, obj := range objects {
		for _, owner := range append(r.fluxOwners(obj), objmeta.IDOf(obj).Ref()) {
			if owner.Kind != flux.Kustomization && owner.Kind != flux.HelmRelease {
				continue
			}
			m, _, _ := lookups.manager(ctx, owners.Claim{Owner: owner})
			if m == nil {
				continue
			}
			source := Source{Ref: flux.PinOf(m.ID, m.Source).Original, IsChart: owner.Kind == flux.HelmRelease}
			if chart := flux.ReleaseStatusOf(lookups.plan.seen[m.ID]).HelmChart; chart != "" {
				source.Kind = "HelmChart"
				source.Namespace, source.Name, _ = strings.Cut(chart, "/")
			}
			if !slices.Contains(sources, source) {
				sources = append(sources, source)
			}
		}
	}
	return sources
}

// ReadSources returns the sources behind some objects, with the revisions that Flux would apply now.
// It leaves out those whose revision cannot be told.
func (r *Reconciler) ReadSources(ctx context.Context, objects []*unstructured.Unstructured) (sources []Source) {
	behind := r.sourcesBehind(ctx, objects)
	r.Client.ReadAhead(ctx, idsOf(behind)...)
	for _, source := range behind {
		obj, _ := r.Client.Get(ctx, flux.SourceID(source.Ref))
		source.Revision = flux.StatusOf(obj).Artifact.Revision
		if source.Revision != "" {
			sources = append(sources, source)
		}
	}
	return sources
}

// RefreshSources asks the sources of the Kustomizations behind some held objects to fetch, and waits for
// that. Whoever has just pushed a fix means that commit, not the last one polled.
// It returns the sources that did not answer in time, or could not fetch.
func (r *Reconciler) RefreshSources(ctx context.Context, held []*unstructured.Unstructured, timeout time.Duration) (stale []objmeta.Ref) {
	if timeout <= 0 {
		return nil
	}
	// What cannot be read or asked is used as it stands, as Flux would.
	sources := r.sourcesBehind(ctx, held)
	r.Client.ReadAhead(ctx, idsOf(sources)...)
	fetching, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	parallel.InOrder(r.Client.InFlight(), sources, func(source Source, awaitTurn func()) {
		if !source.IsChart && !r.Refresh(fetching, flux.SourceID(source.Ref)) {
			awaitTurn()
			stale = append(stale, source.Ref)
		}
	})
	r.Client.ReadAhead(ctx, idsOf(sources)...)
	return stale
}

// Refresh asks a source to fetch, and waits for that. It is false if the source was asked and has not fetched.
func (r *Reconciler) Refresh(ctx context.Context, id objmeta.ID) bool {
	source, _ := r.Client.Get(ctx, id)
	if source == nil || flux.IsPaused(source) || id.GroupKind() == flux.ExternalArtifactKind() {
		return true
	}
	// Flux puts its finalizer on each source that a controller serves.
	if len(source.GetFinalizers()) == 0 {
		return true
	}
	defer r.Slow.Begin("%s to fetch", id)()
	if err := wake.AskSource(ctx, r.Client, source); err != nil {
		return apierrors.IsForbidden(err)
	}
	err := r.Client.Await(ctx, id, func(latest *unstructured.Unstructured) (bool, error) {
		source = latest
		return source == nil || flux.HasAnswered(source), nil
	})
	return err == nil && source != nil && flux.StatusOf(source).Condition("Ready").Status == metav1.ConditionTrue
}
