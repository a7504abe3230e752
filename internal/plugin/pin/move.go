package pin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// WriteLock gets the Kustomization, and must write its lock together with an edit.
type WriteLock func(*unstructured.Unstructured, kube.Edit) (*verb.Result, error)

// Move takes the managers to the revision of a preview, and adds to the result that lock returns.
func (p *Pinner) Move(ctx context.Context, shown *Preview, lock WriteLock) (result *verb.Result, err error) {
	wasSuspended := flux.ReadManager(p.root).PausedByPerson
	pointAtCopy := func(root *unstructured.Unstructured) error {
		return errors.Join(flux.SetSource(root, p.Copy), hold.ForgetSuspension(root))
	}
	move := hold.PinMove{Pin: p.Pin, Revision: shown.Revision, Dropped: sets.New[objmeta.ID](), Timeout: p.timeout}
	var moved hold.PinOutcome
	for _, m := range p.below {
		if shown.actionOn(m.ID) == changeset.Pruned {
			move.Dropped.Insert(m.ID)
		} else if p.Covers(m) {
			moved.Pinned = append(moved.Pinned, m.Ref())
		}
	}
	move.Waiting = func(manager objmeta.Ref, why string) {
		p.cluster.Notify("waiting for %s to apply %s: %s", manager, shown.Revision, why)
	}
	move.Start = func(ctx context.Context) error {
		root, err := p.cluster.Client.Get(ctx, p.Root)
		if root == nil {
			return cmp.Or(err, errors.New("it has been deleted"))
		}
		// The lock may be refused, so it comes before the copy of a pin that is in force moves.
		result, err = lock(root, pointAtCopy)
		if result != nil {
			p.root, p.hasNewCopy = result.Object.(*unstructured.Unstructured), false
		}
		if err == nil {
			_, err = p.fetch(ctx, shown.Revision)
		}
		return err
	}
	if !p.cluster.Writes() {
		result, err = lock(p.root, pointAtCopy)
	} else if moved, err = p.cluster.Holds("pinning").MovePin(ctx, p.root, move); err != nil && result != nil {
		err = fmt.Errorf("it is locked, and its pin is not finished: %w. What is not pinned yet stays paused. To finish: kubectl fluxguard lock %s --pin", err, p.Root.Target())
	}
	if result == nil {
		return nil, err
	}
	if wasSuspended {
		result.Warnf("a person had suspended it. The pin ends that suspension, so Flux can apply the revision")
	}
	p.explain(result, shown, moved)
	if err == nil && len(moved.Paused) > 0 && (shown.HasChanges() || !flux.IsSameRevision(shown.From, shown.Revision)) {
		err = fmt.Errorf("these managers are paused, and keep running what they have: %s. Each applies the revision when it resumes. To see why: kubectl fluxguard status -A",
			text.Join(moved.Paused, ", "))
	}
	return result, err
}

func (p *Pinner) explain(result *verb.Result, shown *Preview, moved hold.PinOutcome) {
	result.Detailf("it reads %s, a copy of %s, and Flux keeps correcting its drift. Its own spec stays as it is", p.Copy, p.Original)
	if len(moved.Pinned) > 0 {
		result.Detailf("pinned with it: %s", text.FirstFew(moved.Pinned))
	}
	if behind := slices.DeleteFunc(moved.Skipped, func(id objmeta.ID) bool { return shown.IsComplete() && shown.actionOn(id) == "" }); len(behind) > 0 {
		result.Warnf("these managers declare suspend: false, and so keep the specs that they have: %s", text.Join(behind, ", "))
	}
	var ahead []objmeta.Ref
	isPinned := func(ref objmeta.Ref) bool { return ref == p.Root.Ref() || slices.Contains(moved.Pinned, ref) }
	for _, m := range p.managers {
		if m.Source == p.Original && !isPinned(m.Ref()) && !slices.Contains(p.below, m) && slices.ContainsFunc(m.DependsOn, isPinned) {
			ahead = append(ahead, m.Ref())
		}
	}
	if len(ahead) > 0 {
		result.Warnf("these depend on what is pinned, and will run ahead with each new revision: %s", text.Join(ahead, ", "))
	}
}
