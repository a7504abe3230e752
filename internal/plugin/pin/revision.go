package pin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/history"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Resolve returns the revision that a user's text names, for a kind of source. Only a known revision can be abbreviated.
func Resolve(kind, wanted string, known []string) (string, error) {
	var found string
	for _, revision := range known {
		switch {
		case !flux.MeansRevision(wanted, revision):
		case found == "":
			found = revision
		case !flux.IsSameRevision(found, revision):
			return "", fmt.Errorf("%q may be %s or %s: give more of the hash", wanted, found, revision)
		}
	}
	if found != "" {
		return found, nil
	}
	if revision, isWhole := flux.ParseHash(kind, wanted); isWhole {
		return revision, nil
	}
	return "", fmt.Errorf("%q is no revision that the cluster has seen: give the whole hash of a commit, or the whole digest of an artifact", wanted)
}

// InHistory returns the revisions that fluxguard's history has for an object, and those that a rollback has abandoned.
// For a user who may not read the history, both are empty.
func InHistory(ctx context.Context, c *verb.Cluster, id objmeta.ID) (named, abandoned []string) {
	facts, _ := history.Store{Client: c.Client}.Read(ctx, history.Filter{Object: id})
	return history.RevisionsIn(facts)
}

// attempts returns the entries of the histories of some Kustomizations, newest first. Each entry has the last revision that gave one build.
func attempts(managers []*unstructured.Unstructured) (all []meta.Snapshot) {
	for _, manager := range managers {
		if manager.GetKind() == flux.Kustomization {
			all = append(all, flux.StatusOf(manager).History...)
		}
	}
	slices.SortStableFunc(all, func(a, b meta.Snapshot) int { return b.LastReconciled.Compare(a.LastReconciled.Time) })
	return all
}

func revisionOf(attempt meta.Snapshot) string { return attempt.Metadata["revision"] }

// lastGood returns the newest revision before the current one at which none of some managers failed, and that no rollback has abandoned.
// managers are all that read the source: a parent's own last change may be months old.
func lastGood(managers []*unstructured.Unstructured, current string, abandoned []string) (string, error) {
	all := attempts(managers)
	if release := chartChangedAfter(managers, all); release != nil {
		return "", fmt.Errorf("the last change was to the chart of %s, and Flux does not record at which revision", objmeta.IDOf(release))
	}
	for _, candidate := range all {
		revision := revisionOf(candidate)
		isSame := func(other string) bool { return flux.IsSameRevision(other, revision) }
		hasFailed := slices.ContainsFunc(all, func(other meta.Snapshot) bool {
			wasFailingThen := other.FirstReconciled.Before(&candidate.LastReconciled) && !other.LastReconciled.Before(&candidate.LastReconciled)
			return other.LastReconciledStatus != meta.ReconciliationSucceededReason && (wasFailingThen || isSame(revisionOf(other)))
		})
		if revision != "" && !isSame(current) && !hasFailed && !slices.ContainsFunc(abandoned, isSame) {
			return revision, nil
		}
	}
	return "", errors.New("its history has no earlier revision that was healthy")
}

// chartChangedAfter returns a HelmRelease that has got another chart, with no change to any Kustomization's build at that time.
// The good revision is then later than any that a history names.
func chartChangedAfter(managers []*unstructured.Unstructured, all []meta.Snapshot) *unstructured.Unstructured {
	const reconcileTime = 30 * time.Second
	for _, manager := range managers {
		releases := flux.ReleaseStatusOf(manager).History
		if releases.SortByVersion(); manager.GetKind() != flux.HelmRelease || len(releases) < 2 || releases[0].ChartVersion == releases[1].ChartVersion {
			continue
		}
		if !slices.ContainsFunc(all, func(a meta.Snapshot) bool {
			return a.FirstReconciled.Add(reconcileTime).After(releases[0].LastDeployed.Time)
		}) {
			return manager
		}
	}
	return nil
}
