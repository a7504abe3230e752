// Package pin keeps a Kustomization, and the managers below it, at one revision of their source.
// It makes the copy of the source that has the revision, and previews a revision for a pin or a gate.
package pin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/preview"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Pinner pins one Kustomization, or moves its pin.
type Pinner struct {
	flux.Pin
	cluster  *verb.Cluster
	root     *unstructured.Unstructured
	original *unstructured.Unstructured
	// managers are all that the user can see, and below those that the Kustomization applies at any depth.
	managers, below []*flux.Manager
	timeout         time.Duration
	// hasNewCopy is true from the preview of a new pin until the Kustomization reads the copy.
	hasNewCopy bool
}

// Open says why a Kustomization cannot be pinned, if so. timeout is for each wait on Flux.
func Open(ctx context.Context, c *verb.Cluster, root *unstructured.Unstructured, timeout time.Duration) (*Pinner, error) {
	m := flux.ReadManager(root)
	if m.ID.Kind != flux.Kustomization || !flux.IsManager(m.ID) {
		return nil, errors.New("only a Kustomization can be pinned")
	}
	holds, _ := flux.HoldsOf(root) // check reports a record that is unreadable
	for _, cause := range flux.CausesOf(holds.Pause) {
		if cause.Object != m.ID {
			return nil, fmt.Errorf("it is paused for %s, and so cannot apply another revision. For a freeze, first run: kubectl fluxguard exempt %s --for 30m -m REASON", cause, m.ID.Target())
		}
	}
	if m.PausedByPerson {
		return nil, fmt.Errorf("a person has suspended it, so it cannot apply another revision. To pin it, and not deploy the newest revision meanwhile, "+
			"suspend its source, resume it, and run this command again: flux resume kustomization %s -n %s", m.ID.Name, m.ID.Namespace)
	}
	p := &Pinner{Pin: flux.PinOf(m.ID, m.Source), cluster: c, root: root, timeout: timeout}
	var err error
	if p.original, err = c.Client.Get(ctx, flux.SourceID(p.Original)); p.original == nil {
		return nil, cmp.Or(err, fmt.Errorf("its source %s does not exist", p.Original))
	}
	if _, err := flux.CopyOf(p.original, p.Copy.Name); err != nil {
		return nil, fmt.Errorf("it cannot be pinned: %w. To suspend it as it is: kubectl fluxguard lock %s", err, m.ID.Target())
	}
	managers, err := c.Managers(ctx)
	if err != nil {
		return nil, err
	}
	p.managers = managers.All()
	p.below = flux.Below([]*flux.Manager{m}, p.managers)
	return p, nil
}

// IsPinned reports whether the Kustomization reads the copy already.
func (p *Pinner) IsPinned() bool { return flux.ReadManager(p.root).IsPinnedWith(p.Root) }

// Current returns the revision that the Kustomization has applied last, or has tried to.
func (p *Pinner) Current() string { return flux.ReadManager(p.root).AttemptedRevision }

// Newest has the original source fetch, and returns its revision.
func (p *Pinner) Newest(ctx context.Context) (string, error) {
	source, err := Refreshed(ctx, p.cluster, objmeta.IDOf(p.original), p.timeout)
	if err != nil {
		return "", err
	}
	p.original = source
	return flux.StatusOf(source).Artifact.Revision, nil
}

// Refreshed has a source fetch, unless this is a dry run, and returns it. Whoever has just pushed a commit means that one.
func Refreshed(ctx context.Context, c *verb.Cluster, id objmeta.ID, timeout time.Duration) (*unstructured.Unstructured, error) {
	if c.Writes() {
		fetching, cancel := context.WithTimeout(ctx, min(timeout, 30*time.Second))
		defer cancel()
		if !c.Holds("").Refresh(fetching, id) {
			c.Notify("Warning: %s has not fetched just now, so a newer revision may exist", id)
		}
	}
	source, err := c.Client.Get(ctx, id)
	if source == nil {
		return nil, cmp.Or(err, fmt.Errorf("%s does not exist", id))
	}
	return source, nil
}

// Choose returns the revision that a user's text names, or for an empty text the last good revision.
func (p *Pinner) Choose(ctx context.Context, wanted string) (string, error) {
	readers := []*unstructured.Unstructured{p.root}
	for _, m := range p.below {
		if !p.Covers(m) {
			continue
		}
		if obj, err := p.cluster.Client.Get(ctx, m.ID); err != nil {
			return "", err
		} else if obj != nil {
			readers = append(readers, obj)
		}
	}
	known, abandoned := InHistory(ctx, p.cluster, p.Root)
	var listed []string
	for _, attempt := range attempts(readers) {
		if revision := revisionOf(attempt); revision != "" && !slices.Contains(listed, revision) {
			listed = append(listed, revision)
		}
	}
	if wanted != "" {
		return Resolve(p.Original.Kind, wanted, slices.Concat([]string{flux.StatusOf(p.original).Artifact.Revision}, listed, known))
	}
	revision, err := lastGood(readers, p.Current(), abandoned)
	if err != nil {
		return "", fmt.Errorf("its last good revision is unclear: %w. Name one: kubectl fluxguard lock %s --rollback=REVISION. Flux has recorded %s",
			err, p.Root.Target(), cmp.Or(strings.Join(listed, ", "), "none"))
	}
	return revision, nil
}

// Preview shows what the pin would apply. For a new pin it makes the copy: call [Pinner.Close] afterwards.
func (p *Pinner) Preview(ctx context.Context, revision string) (*Preview, error) {
	shown, targets := &Preview{Target: p.Root, From: p.Current(), Revision: revision}, []objmeta.ID{p.Root}
	options := preview.Options{Unlocking: p.Root, Revision: &preview.Revision{Sources: []objmeta.Ref{p.Original, p.Copy}, Pin: &p.Pin}}
	if p.IsPinned() || !p.cluster.Writes() {
		if err := shown.ShowAt(ctx, p.cluster, p.original, targets, options, p.timeout); err != nil {
			return nil, err
		}
		return shown, shown.CheckBans()
	}
	copied, err := p.fetch(ctx, revision)
	if err != nil {
		return nil, err
	}
	shown.Show(ctx, p.cluster, copied, targets, options)
	return shown, shown.CheckBans()
}

func (p *Pinner) fetch(ctx context.Context, revision string) (*unstructured.Unstructured, error) {
	id, err := makeCopy(ctx, p.cluster, p.original, p.Copy.Name, revision, p.Root)
	if err != nil {
		return nil, err
	}
	p.hasNewCopy = !p.IsPinned()
	return AwaitRevision(ctx, p.cluster, id, revision, p.timeout)
}

// Close deletes the copy of a pin that was not made.
func (p *Pinner) Close(ctx context.Context) error {
	if !p.hasNewCopy {
		return nil
	}
	return deleteCopy(ctx, p.cluster, flux.SourceID(p.Copy))
}

// Move takes the managers to the revision of a preview, and adds to the result that lock returns.
// lock gets the Kustomization, and must write its lock together with an edit.
func (p *Pinner) Move(ctx context.Context, shown *Preview, lock func(*unstructured.Unstructured, kube.Edit) (*verb.Result, error)) (result *verb.Result, err error) {
	pointAtCopy := func(root *unstructured.Unstructured) error { return flux.SetSource(root, p.Copy) }
	move := hold.PinMove{Pin: p.Pin, Revision: shown.Revision, Dropped: sets.New[objmeta.ID](), Timeout: p.timeout}
	var pinned []objmeta.Ref
	for _, m := range p.below {
		if shown.prunes(m.ID) {
			move.Dropped.Insert(m.ID)
		} else if p.Covers(m) {
			pinned = append(pinned, m.Ref())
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
	} else if pinned, err = p.cluster.Holds("pinning").MovePin(ctx, p.root, move); err != nil && result != nil {
		err = fmt.Errorf("it is locked, and its pin is not finished: %w. What is not pinned yet stays paused. To finish: kubectl fluxguard lock %s --pin", err, p.Root.Target())
	}
	if result != nil {
		p.explain(result, pinned)
	}
	return result, err
}

func (p *Pinner) explain(result *verb.Result, pinned []objmeta.Ref) {
	result.Detailf("it reads %s, a copy of %s, and Flux keeps correcting its drift. Its own spec stays as it is", p.Copy, p.Original)
	if len(pinned) > 0 {
		result.Detailf("pinned with it: %s", text.FirstFew(pinned))
	}
	var ahead []objmeta.Ref
	for _, m := range p.managers {
		isPinned := func(ref objmeta.Ref) bool { return ref == p.Root.Ref() || slices.Contains(pinned, ref) }
		if m.Source == p.Original && !isPinned(m.Ref()) && !slices.Contains(p.below, m) && slices.ContainsFunc(m.DependsOn, isPinned) {
			ahead = append(ahead, m.Ref())
		}
	}
	if len(ahead) > 0 {
		result.Warnf("these depend on what is pinned, and will run ahead with each new revision: %s", text.Join(ahead, ", "))
	}
}

// Unfinished returns the managers below a pinned Kustomization that still read the original source.
func Unfinished(root *flux.Manager, managers []*flux.Manager) (refs []objmeta.Ref) {
	for _, m := range flux.Below([]*flux.Manager{root}, managers) {
		if root.IsPinnedWith(root.ID) && m.Source == flux.PinOf(root.ID, root.Source).Original {
			refs = append(refs, m.Ref())
		}
	}
	return refs
}
