package desired

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/chartutil"
	"github.com/opencontainers/go-digest"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

const helmChartKind = "HelmChart"

// chartSourceOf names the source whose artifact is a HelmRelease's chart.
func chartSourceOf(m *Manager) objmeta.Ref {
	if m.sourcePath() == "" {
		return m.Source
	}
	return objmeta.Ref{Kind: helmChartKind, Namespace: m.Source.Namespace, Name: m.ID.Namespace + "-" + m.ID.Name}
}

// change says what a HelmRelease has now that its release was not made from, and since when.
type change struct {
	what  string
	since time.Time
}

// changeSince returns the change for which helm-controller would upgrade from a release, by the controller's own tests.
// The change is empty if it would not upgrade. An error means that the values cannot be read.
func (l *Loader) changeSince(ctx context.Context, m *Manager, released helmv2.Snapshot) (change, error) {
	spec, err := render.Spec[render.HelmReleaseSpec](m.Resource)
	if err != nil {
		return change{}, err
	}
	if found := l.newChart(ctx, m, spec, released); found.what != "" {
		return found, nil
	}
	isRenamed := m.Release.Name != m.Target.Name || m.Release.Namespace != m.Target.Namespace
	if isRenamed || hasNewPostRendering(m.Resource) {
		return change{"a change to its spec", lastWritten(m.Resource, "spec")}, nil
	}
	values, err := spec.MergedValues(ctx, m.ID.Namespace, l.lookup)
	if err != nil || chartutil.VerifyValues(digest.Digest(released.ConfigDigest), values) {
		return change{}, err
	}
	return change{"a change to its values", l.inputsWritten(ctx, m)}, nil
}

// newChart returns the change if the source has another chart than the released one.
// A source that cannot be read counts as unchanged, and checkReadiness reports it.
func (l *Loader) newChart(ctx context.Context, m *Manager, spec render.HelmReleaseSpec, released helmv2.Snapshot) change {
	source, err := l.source(ctx, chartSourceOf(m))
	if err != nil {
		return change{}
	}
	if !isFetchedFor(spec, source) {
		return change{"a change to its chart", lastWritten(m.Resource, "spec")}
	}
	artifact := flux.StatusOf(source).Artifact
	isReleased := artifact.Revision == released.ChartVersion
	if released.OCIDigest != "" {
		isReleased = strings.HasSuffix(artifact.Revision, released.OCIDigest)
	}
	if isReleased || artifact.Revision == "" {
		return change{}
	}
	return change{fmt.Sprintf("chart %s", artifact.Revision), artifact.LastUpdateTime.Time}
}

// hasNewPostRendering reports whether postRenderers or commonMetadata have changed since the last release.
// It compares the digests in the status, which helm-controller takes of the JSON of its own types.
func hasNewPostRendering(helmRelease *unstructured.Unstructured) bool {
	spec, _ := render.Spec[struct { // changeSince has read the same fields.
		PostRenderers  []helmv2.PostRenderer
		CommonMetadata *helmv2.CommonMetadata
	}](helmRelease)
	observed := flux.ReleaseStatusOf(helmRelease)
	return !hasDigest(spec.PostRenderers, observed.ObservedPostRenderersDigest) || !hasDigest(spec.CommonMetadata, observed.ObservedCommonMetadataDigest)
}

// hasDigest reports whether the JSON of a value has a digest. An empty digest stands for a nil value.
func hasDigest[T any](value T, want string) bool {
	encoded, _ := json.Marshal(value) // It was decoded from JSON.
	if parsed, err := digest.Parse(want); err == nil {
		return parsed == parsed.Algorithm().FromBytes(append(encoded, '\n'))
	}
	return string(encoded) == "null"
}

// hasGivenUp reports whether a HelmRelease is out of retries, and has nothing new to try.
func (l *Loader) hasGivenUp(ctx context.Context, m *Manager) bool {
	current := flux.ReleaseStatusOf(m.Resource)
	stalled := flux.StatusOf(m.Resource).Condition(fluxmeta.StalledCondition)
	isOutOfRetries := stalled.Status == metav1.ConditionTrue && stalled.Reason == "RetriesExceeded"
	// Any change to the spec, a resume included, starts the count anew.
	if !isOutOfRetries || m.Paused || current.ObservedGeneration != m.Resource.GetGeneration() {
		return false
	}
	attempted := helmv2.Snapshot{ChartVersion: current.LastAttemptedRevision, ConfigDigest: current.LastAttemptedConfigDigest, OCIDigest: current.LastAttemptedRevisionDigest}
	found, err := l.changeSince(ctx, m, attempted)
	return err == nil && found.what == ""
}
