package hold

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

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
	// newest is the revision that its source has, if it has a source.
	newest string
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
	if ref.Kind != flux.Kustomization {
		return p, nil
	}
	source, err := r.Client.Get(ctx, flux.SourceID(p.Source))
	if source == nil {
		return p.unread(err)
	}
	p.newest = flux.StatusOf(source).Artifact.Revision
	return p, nil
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
	switch flux.ProgressOf(p.object, paused) {
	case flux.ProgressQueued:
		return p.wait(InProgress, "it has been asked to reconcile")
	case flux.ProgressApplying:
		return p.wait(InProgress, "it is applying")
	case flux.ProgressBlocked:
		return p.wait(Blocked, p.Failure)
	case flux.ProgressFailed:
		return p.wait(Stuck, strings.TrimRight(p.Failure, ".\n "))
	}
	if p.newest != "" && p.AttemptedRevision != p.newest {
		return p.wait(InProgress, "it has yet to start on "+p.newest)
	}
	return nil
}
