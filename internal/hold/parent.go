package hold

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// parent is how far the manager of a paused manager has got.
type parent struct {
	ref objmeta.Ref
	// forbidden is true when it, or its source, may not be read.
	forbidden bool
	// object is nil when it is gone.
	object *unstructured.Unstructured
	*flux.Manager
	status fluxStatus
	// newest is the revision that its source has, if it has a source.
	newest string
}

// fluxStatus is what the statuses of Flux's objects have in common.
type fluxStatus struct {
	Conditions             []metav1.Condition `json:"conditions"`
	LastHandledReconcileAt string             `json:"lastHandledReconcileAt"`
	Artifact               struct {
		Revision string `json:"revision"`
	} `json:"artifact"`
}

func statusOf(obj *unstructured.Unstructured) (status fluxStatus, err error) {
	fields, _, _ := unstructured.NestedMap(obj.Object, "status")
	if err = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status); err != nil {
		err = fmt.Errorf("reading the status of %s: %w", objmeta.IDOf(obj), err)
	}
	return status, err
}

func (s fluxStatus) condition(name string) metav1.Condition {
	if found := meta.FindStatusCondition(s.Conditions, name); found != nil {
		return *found
	}
	return metav1.Condition{}
}

func sourceID(source objmeta.Ref) objmeta.ID {
	return objmeta.ID{Group: flux.ExternalArtifactKind().Group, Kind: source.Kind, Namespace: source.Namespace, Name: source.Name}
}

func (r *Reconciler) readParent(ctx context.Context, ref objmeta.Ref) (*parent, error) {
	p := &parent{ref: ref}
	id, _ := flux.ManagerID(ref)
	var err error
	p.object, err = r.Client.Get(ctx, id)
	if p.object == nil {
		return p.unread(err)
	}
	p.Manager = flux.ReadManager(p.object)
	p.status, err = statusOf(p.object)
	if err != nil || ref.Kind != flux.Kustomization {
		return p, err
	}
	source, err := r.Client.Get(ctx, sourceID(p.Source))
	if source == nil {
		return p.unread(err)
	}
	status, err := statusOf(source)
	p.newest = status.Artifact.Revision
	return p, err
}

func (p *parent) unread(err error) (*parent, error) {
	p.forbidden = apierrors.IsForbidden(err)
	if p.forbidden {
		return p, nil
	}
	return p, err
}

func (p *parent) wait(state WaitState, why string) *Wait {
	return &Wait{Parent: p.ref, State: state, Why: why}
}

func (p *parent) request() string { return p.object.GetAnnotations()[kube.ReconcileAnnotation] }

func (p *parent) isRunning() bool {
	return p.status.condition("Ready").Status == metav1.ConditionUnknown
}

// cannotBeAsked says why a parent will not reconcile. over is true where it never will.
func (p *parent) cannotBeAsked() (wait *Wait, over bool) {
	switch {
	case p.forbidden:
		return p.wait(Forbidden, "you may not follow that, so the webhook will"), false
	case p.object == nil || p.Deleting || p.Remote:
		return nil, true
	case !p.Paused:
		return nil, false
	}
	if holds, _ := flux.HoldsOf(p.object); holds.Resume != nil {
		return p.wait(InProgress, "it waits for its own parent"), false
	}
	return p.wait(Stuck, "it is suspended"), false
}

// stillToApply returns nil once a parent that was asked has applied the newest revision of
// a paused manager. Its health does not count: it may be waiting for that manager.
func (p *parent) stillToApply(paused objmeta.ID) *Wait {
	isNewest := p.newest == "" || p.AttemptedRevision == p.newest
	ready := p.status.condition("Ready")
	if p.isRunning() {
		if isNewest && strings.HasPrefix(p.status.condition("Reconciling").Message, "Running health checks") {
			return nil
		}
		return p.wait(InProgress, "it is applying")
	}
	answered := p.status.LastHandledReconcileAt == p.request() && ready.ObservedGeneration == p.object.GetGeneration()
	// Flux prunes and checks health after it has applied.
	failedAfterApply := slices.Contains([]string{"HealthCheckFailed", "PruneFailed"}, ready.Reason) || ready.Reason == "HealthCheckCanceled" && len(p.steps()) < 2
	applied := ready.Status == metav1.ConditionTrue || failedAfterApply || p.operatorHasApplied(paused, ready.Message)
	switch {
	case !answered:
		return p.wait(InProgress, "it has been asked to reconcile")
	case p.Blocked:
		return p.wait(Blocked, ready.Message)
	case !applied:
		return p.wait(Stuck, strings.TrimRight(ready.Message, ".\n "))
	case !isNewest:
		return p.wait(InProgress, "it has yet to start on "+p.newest)
	}
	return nil
}

// steps returns the names of a ResourceSet's steps.
func (p *parent) steps() (names []string) {
	steps, _, _ := unstructured.NestedSlice(p.object.Object, "spec", "steps")
	for _, step := range steps {
		fields, _ := step.(map[string]any)
		names = append(names, fmt.Sprint(fields["name"]))
	}
	return names
}

// operatorHasApplied reports whether Flux Operator has failed only in a health check, after it applied a manager.
// It gives one reason for every failure, so that shows only in its message.
func (p *parent) operatorHasApplied(paused objmeta.ID, failure string) bool {
	if p.ref.Kind != flux.ResourceSet && p.ref.Kind != flux.FluxInstance {
		return false
	}
	failure = strings.TrimPrefix(failure, "reconciliation failed: ")
	if steps := p.steps(); len(steps) > 0 {
		// The steps after the one that failed were not applied. Only Flux Operator can render which step has the manager.
		i := slices.IndexFunc(steps, func(step string) bool {
			return strings.HasPrefix(failure, fmt.Sprintf("step %q health check failed", step))
		})
		return i == len(steps)-1 || i >= 0 && strings.Contains(failure, paused.String()+" status")
	}
	isWait := strings.HasPrefix(failure, "timeout waiting for: [") || strings.HasPrefix(failure, "failed early due to stalled resources: [")
	// The apply itself waits for these two kinds, before it goes on to the others.
	return isWait && !strings.Contains(failure, "CustomResourceDefinition/") && !strings.Contains(failure, "Namespace/")
}
