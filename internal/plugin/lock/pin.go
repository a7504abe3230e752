package lock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/plugin/pin"
	"github.com/fluxguard/fluxguard/internal/plugin/rollback"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

// checkPinSettings refuses the settings of a lock that a pin cannot have.
func checkPinSettings(options Options) error {
	switch {
	case options.HasExpiry && !options.Lock.Expires.IsZero():
		return errors.New("a pin takes no expiry, because only the plugin can remove its copy of the source: leave out --for and --until")
	case options.Lock.NoHold:
		return errors.New("a pin needs its holds, or Flux would undo it: leave out --no-hold")
	case options.Lock.Scope == guard.ScopeImages:
		return errors.New("a pin keeps all of a revision: leave out --images-only")
	}
	return nil
}

// lockPinned locks a Kustomization, and pins it at a revision.
func (l *Locker) lockPinned(ctx context.Context, root *unstructured.Unstructured, options Options) (result *verb.Result, err error) {
	if err := checkPinSettings(options); err != nil {
		return nil, err
	}
	// A refusal comes first, before the steps that take time.
	if err := l.holds.Edit(&hold.LockOptions{Lock: guard.Lock{By: l.author}, Force: options.Force})(root.DeepCopy()); err != nil {
		return nil, err
	}
	pinner, err := pin.Open(ctx, l.Cluster, root, cmp.Or(options.Timeout, IdleTimeout))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, pinner.Close(ctx)) }()
	revision, action, err := l.choosePin(ctx, pinner, root, options)
	if err != nil {
		return nil, err
	}
	shown, err := pinner.Preview(ctx, revision)
	if err != nil {
		return nil, err
	}
	if err := options.Confirm(shown); err != nil {
		return nil, err
	}
	if options.Lock.Pin = revision; options.RollBackTo != nil && !flux.IsSameRevision(shown.From, revision) && action == rolledBack {
		abandoned := sets.New(rollback.Images(root.GetAnnotations()[v1alpha1.LockRollbackAnnotation])...).Insert(shown.AbandonedImages()...)
		options.Lock.PinnedFrom, options.Lock.Rollback = []string{shown.From}, rollback.Record(sets.List(abandoned))
	}
	options.Pin, options.RollBackTo = false, nil
	return pinner.Move(ctx, shown, func(root *unstructured.Unstructured, edit kube.Edit) (*verb.Result, error) {
		options.edit = edit
		result, err := l.Lock(ctx, root, options)
		if result != nil {
			result.Action = fmt.Sprintf("%s %s and %s", action, revision, result.Action)
		}
		return result, err
	})
}

const rolledBack = "rolled back to"

// choosePin returns the revision of a pin, and the words for going there.
func (l *Locker) choosePin(ctx context.Context, pinner *pin.Pinner, root *unstructured.Unstructured, options Options) (revision, action string, err error) {
	lock := guard.ReadLock(root, l.Tools)
	hasPin := lock.Active(time.Now()) && lock.Pin != "" && pinner.IsPinned()
	isRolledBack := hasPin && len(lock.PinnedFrom) > 0 && root.GetAnnotations()[v1alpha1.ApprovedAtAnnotation] == ""
	switch applied := flux.ReadManager(root).AppliedRevision; {
	case hasPin && options.Pin || isRolledBack && options.Revision == "":
		return lock.Pin, "stays pinned at", nil // Running it again only finishes the pin: by now, the previous revision is the bad one.
	case options.Pin && applied == "":
		return "", "", errors.New("it has not applied any revision yet")
	case options.Pin:
		return applied, "pinned at", nil
	}
	revision, err = pinner.Choose(ctx, options.Revision)
	return revision, rolledBack, err
}
