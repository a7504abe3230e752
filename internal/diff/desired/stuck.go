package desired

import (
	"context"
	"fmt"
	"slices"
	"time"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Stuck is one thing that keeps what Git has from reaching the cluster.
type Stuck struct {
	Code    StuckCode `json:"reason"`
	Message string    `json:"message"`
	// Since is when it began, as far as the cluster has a record of that.
	Since time.Time `json:"since,omitzero"`
}

// StuckCode is a stable word for scripts and metrics.
type StuckCode string

// The reasons.
const (
	SourceNotReady StuckCode = "SourceNotReady"
	// NotReady is a manager whose last attempt failed, or that waits for a dependency.
	NotReady StuckCode = "NotReady"
	// NotApplied is a new revision, spec, variable or value. It is Suspended if the manager is paused.
	NotApplied StuckCode = "NotApplied"
	Suspended  StuckCode = "Suspended"
	// OptedOut is an object that someone has told Flux, by hand, to leave alone.
	OptedOut StuckCode = "OptedOut"
)

// Unapplied returns the Stuck of a change that a manager has yet to apply.
func (m *Manager) Unapplied(what string, since time.Time) Stuck {
	if m.Paused {
		return Stuck{Suspended, what, since}
	}
	return Stuck{NotApplied, what, since}
}

// setPending records that a manager's state is ahead of the cluster.
func (m *Manager) setPending(what string, since time.Time) {
	if m.Pending = what; what != "" {
		m.Stuck = append(m.Stuck, m.Unapplied(what, since))
	}
}

// checkReadiness records a failure of the manager, or of a source that it deploys from.
func (l *Loader) checkReadiness(ctx context.Context, m *Manager) {
	if m.Resource == nil || m.FromPath {
		return
	}
	if m.Source.Name != "" && m.ID.Kind == flux.Kustomization {
		l.checkSource(ctx, m, m.Source)
	} else if m.ID.Kind == flux.HelmRelease {
		l.checkChartSources(ctx, m)
	}
	switch since := flux.StatusOf(m.Resource).FailingSince(); {
	case m.Failure != "":
		m.Stuck = append(m.Stuck, Stuck{NotReady, "it is not ready: " + m.Failure, since})
	case m.Retrying:
		m.Stuck = append(m.Stuck, Stuck{NotReady, "it is repeating an attempt that failed", since})
	}
}

func (l *Loader) checkChartSources(ctx context.Context, m *Manager) {
	source := l.checkSource(ctx, m, m.Source)
	if source != nil && m.Source.Kind == helmChartKind {
		ref, _, _ := unstructured.NestedStringMap(source.Object, "spec", "sourceRef")
		l.checkSource(ctx, m, objmeta.Ref{Kind: ref["kind"], Namespace: m.Source.Namespace, Name: ref["name"]})
	}
	// helm-controller makes this one itself, so its absence says nothing.
	if ref := chartSourceOf(m); ref != m.Source {
		if helmChart, err := l.source(ctx, ref); err == nil {
			m.checkReady(helmChart)
		}
	}
}

// checkSource returns the source, or nil if it cannot be read.
func (l *Loader) checkSource(ctx context.Context, m *Manager, ref objmeta.Ref) *unstructured.Unstructured {
	source, err := l.source(ctx, ref)
	switch {
	case apierrors.IsNotFound(err) || meta.IsNoMatchError(err):
		m.Stuck = append(m.Stuck, Stuck{SourceNotReady, ref.String() + " does not exist", flux.StatusOf(m.Resource).FailingSince()})
	case err != nil:
		m.Unseen = append(m.Unseen, Unseen{flux.SourceID(ref), fmt.Sprintf("it cannot be told whether it is ready: %v", err)})
	default:
		m.checkReady(source)
		return source
	}
	return nil
}

func (m *Manager) checkReady(source *unstructured.Unstructured) {
	if ready := flux.StatusOf(source).Condition(fluxmeta.ReadyCondition); ready.Status == metav1.ConditionFalse {
		message := fmt.Sprintf("%s is not ready: %s", objmeta.IDOf(source), ready.Message)
		m.Stuck = append(m.Stuck, Stuck{SourceNotReady, message, ready.LastTransitionTime.Time})
	}
}

func (l *Loader) source(ctx context.Context, ref objmeta.Ref) (*unstructured.Unstructured, error) {
	return l.cluster.Get(ctx, flux.SourceID(ref))
}

// inputsWritten returns when a manager's spec, or a ConfigMap or Secret that it refers to, was last written.
func (l *Loader) inputsWritten(ctx context.Context, m *Manager) time.Time {
	written := []time.Time{lastWritten(m.Resource, "spec")}
	for _, id := range render.References(m.Resource) {
		if input, err := l.cluster.Get(ctx, id); err == nil {
			written = append(written, lastWritten(input, "data"))
		}
	}
	return slices.MaxFunc(written, time.Time.Compare)
}

// lastWritten returns when someone last wrote to a top-level field of an object, or else when the object was created.
func lastWritten(object *unstructured.Unstructured, field string) time.Time {
	written := object.GetCreationTimestamp().Time
	for _, entry := range objmeta.EntriesOf(object) {
		if entry.Has("f:"+field) && entry.Time.After(written) {
			written = entry.Time.Local() // As the API's own times are decoded.
		}
	}
	return written
}
