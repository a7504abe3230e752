package controller

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/history"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/panics"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/internal/webhook/state"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

const parallelMarks = 16

// reconcileFreezes keeps the marks on Namespaces, and the status of each Freeze, in step with the clock. The holds follow from the marks.
func (l *leader) reconcileFreezes(ctx context.Context, _ all) (time.Time, error) {
	now, entries, freezes, namespaces := time.Now(), l.State.FreezeEntries(), l.State.Freezes(), l.State.Namespaces()
	var marking errgroup.Group
	marking.SetLimit(parallelMarks)
	errs := make([]error, len(namespaces))
	for i, namespace := range namespaces {
		label, windows := freezes.Marks(namespace, now)
		if namespace.Labels[v1alpha1.FreezeLabel] != label || namespace.Annotations[v1alpha1.FreezeWindowsAnnotation] != windows {
			marking.Go(func() error {
				errs[i] = l.mark(ctx, namespace.Name, freezes, now)
				return nil
			})
		}
	}
	_ = marking.Wait() // The errors are in errs.
	// The status comes last: `freeze add` takes it to mean that the Namespaces have their marks.
	for _, entry := range entries {
		errs = append(errs, l.reportFreeze(ctx, &entry.Resource, statusOfFreeze(entry, namespaces, errs, now)))
	}
	managers, err := l.State.Managers(ctx, guard.Cached)
	l.followFrozen(frozenTerms(freezes, namespaces, managers, now))
	return nextEdge(freezes, now), errors.Join(append(errs, err)...)
}

// frozenTerms returns, for each Namespace that a Freeze or a lock freezes, a text that changes when the holds may have to.
func frozenTerms(freezes guard.Freezes, namespaces []*metav1.PartialObjectMetadata, managers []*flux.Manager, now time.Time) map[string]string {
	deliverers := text.Join(slices.SortedFunc(slices.Values(freezes.NeedRunning(managers)), func(a, b objmeta.Ref) int { return cmp.Compare(a.String(), b.String()) }), ",")
	terms := map[string]string{}
	for _, namespace := range namespaces {
		if holding := freezes.Holding(namespace, now); len(holding) > 0 {
			terms[namespace.Name] = fmt.Sprint(hold.ScopeOf(holding), deliverers)
		}
		if lock := guard.ReadLock(namespace, nil); lock.Active(now) {
			terms[namespace.Name] += fmt.Sprint(lock.Scope, lock.NoHold)
		}
	}
	return terms
}

// followFrozen acts on a change of what is frozen. A manager may deploy to several Namespaces, so the holds of one
// depend on the others. And a manager that a freeze has stalled may be able to go on.
func (l *leader) followFrozen(frozen map[string]string) {
	before := *l.frozen.Swap(&frozen)
	if maps.Equal(before, frozen) {
		return
	}
	for name := range before {
		for _, cause := range []flux.HoldCause{hold.ForFreeze(name), hold.ForLock(objmeta.NamespaceID(name))} {
			if frozen[name] != "" && len(l.State.Holds()[cause]) > 0 {
				l.CauseChanged(cause)
			}
		}
	}
	l.ContestChanged()
}

// nextEdge is at most a minute away. A timer does not follow a clock that is set.
func nextEdge(freezes guard.Freezes, now time.Time) time.Time {
	if len(freezes) == 0 {
		return time.Time{}
	}
	edges := []time.Time{now.Add(time.Minute)}
	for _, freeze := range freezes {
		change := freeze.NextChange(now)
		edges = append(edges, change, change.Add(-guard.FreezeLead))
	}
	return slices.MinFunc(slices.DeleteFunc(edges, func(edge time.Time) bool { return !edge.After(now) }), time.Time.Compare)
}

func (l *leader) mark(ctx context.Context, name string, freezes guard.Freezes, now time.Time) (err error) {
	defer panics.Catch(&err)
	namespace, err := l.Client.Get(ctx, objmeta.NamespaceID(name))
	if namespace == nil {
		return err
	}
	_, err = l.Client.Mutate(ctx, namespace, func(namespace *unstructured.Unstructured) error {
		label, windows := freezes.Marks(namespace, now)
		objmeta.SetLabel(namespace, v1alpha1.FreezeLabel, label)
		objmeta.SetAnnotation(namespace, v1alpha1.FreezeWindowsAnnotation, windows)
		return nil
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("marking Namespace/%s: %w", name, err)
	}
	return nil
}

// statusOfFreeze takes, for each Namespace, why it could not be marked.
func statusOfFreeze(entry *state.FreezeEntry, namespaces []*metav1.PartialObjectMetadata, failures []error, now time.Time) v1alpha1.FreezeStatus {
	status := v1alpha1.FreezeStatus{Conditions: slices.Clone(entry.Resource.Status.Conditions)}
	active := metav1.Condition{Type: v1alpha1.ConditionActive, Status: metav1.ConditionFalse, ObservedGeneration: entry.Resource.Generation}
	freeze := entry.Freeze
	if freeze == nil {
		active.Reason, active.Message = "Invalid", entry.Invalid.Error()
		meta.SetStatusCondition(&status.Conditions, active)
		return status
	}
	var unmarked error
	for i, namespace := range namespaces {
		if freeze.Covers(namespace, now) {
			status.Namespaces++
			unmarked = cmp.Or(unmarked, failures[i])
		}
	}
	if change := freeze.NextChange(now); !change.IsZero() {
		status.NextChange = new(metav1.NewTime(change).Rfc3339Copy())
	}
	switch {
	case freeze.Contains(now):
		active.Status, active.Reason, active.Message = metav1.ConditionTrue, "InWindow", "the workloads of its Namespaces are frozen"
	case freeze.HoldsFlux(now):
		active.Reason, active.Message = "Starting", "Flux is held, and the window is about to start"
	case status.NextChange == nil:
		active.Reason, active.Message = "Over", "no window is left, and it can be deleted"
	default:
		active.Reason, active.Message = "Scheduled", "it waits for its next window"
	}
	if unmarked != nil {
		active.Reason, active.Message = v1alpha1.ReasonNotMarked, unmarked.Error()
	}
	meta.SetStatusCondition(&status.Conditions, active)
	return status
}

func (l *leader) reportFreeze(ctx context.Context, freeze *v1alpha1.Freeze, status v1alpha1.FreezeStatus) error {
	if equality.Semantic.DeepEqual(freeze.Status, status) {
		return nil
	}
	isActive := meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionActive)
	if isActive != meta.IsStatusConditionTrue(freeze.Status.Conditions, v1alpha1.ConditionActive) {
		l.Recorder.Happened(history.OfWindow(freeze, isActive, status, l.Config.Tools))
	}
	encoded, err := json.Marshal(status)
	if err != nil {
		return err
	}
	// The test keeps a status from landing on a spec that it was not made for. A newer version brings another pass.
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/resourceVersion","value":%q},{"op":"add","path":"/status","value":%s}]`, freeze.ResourceVersion, encoded)
	_, err = l.Client.Dynamic.Resource(v1alpha1.GroupVersion().WithResource("freezes")).
		Patch(ctx, freeze.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: v1alpha1.FieldManager}, "status")
	if apierrors.IsNotFound(err) || apierrors.IsInvalid(err) {
		return nil
	}
	return err
}
