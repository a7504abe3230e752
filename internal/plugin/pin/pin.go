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

	"github.com/fluxguard/fluxguard/internal/diff/preview"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/survey"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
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
	// readers are the objects of those below that read the same source.
	readers []*unstructured.Unstructured
	timeout time.Duration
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
	p := &Pinner{Pin: flux.PinOf(m.ID, m.Source), cluster: c, root: root, timeout: timeout}
	listManagers := parallel.Start(func() (*survey.Survey, error) { return c.Managers(ctx) })
	var err error
	if p.original, err = c.Client.Get(ctx, flux.SourceID(p.Original)); p.original == nil {
		return nil, cmp.Or(err, fmt.Errorf("its source %s does not exist", p.Original))
	}
	if _, err := flux.CopyOf(p.original, p.Copy.Name); err != nil {
		return nil, fmt.Errorf("it cannot be pinned: %w. To suspend it as it is: kubectl fluxguard lock %s", err, m.ID.Target())
	}
	managers, err := listManagers()
	if err != nil {
		return nil, err
	}
	p.managers = managers.All()
	p.below = flux.Below([]*flux.Manager{m}, p.managers)
	if err := p.checkNoOtherPin(m); err != nil {
		return nil, err
	}
	p.readers, err = ReadUnlocked(ctx, c, slices.DeleteFunc(slices.Clone(p.below), func(m *flux.Manager) bool { return !p.Covers(m) }))
	return p, err
}

// checkNoOtherPin refuses a pin above or below another pin of the same source. The end of either would point managers of the other at the newest revision.
func (p *Pinner) checkNoOtherPin(root *flux.Manager) error {
	for _, other := range p.managers {
		pin := flux.PinOf(other.ID, other.Source)
		if other.ID == p.Root || pin.Copy != other.Source {
			continue
		}
		isAbove := slices.ContainsFunc(flux.Below([]*flux.Manager{other}, p.managers), func(m *flux.Manager) bool { return m.ID == p.Root })
		if isAbove && pin.Covers(root) || slices.Contains(p.below, other) && pin.Original == p.Original {
			return fmt.Errorf("%s is pinned, and pins of one source cannot be nested. To move that pin: kubectl fluxguard approve %s --revision REVISION",
				other.ID, other.ID.Target())
		}
	}
	return nil
}

// ReadUnlocked returns the objects of some managers whose source is about to change. It fails if a lock of their own would refuse that.
func ReadUnlocked(ctx context.Context, c *verb.Cluster, managers []*flux.Manager) (objects []*unstructured.Unstructured, err error) {
	ids := make([]objmeta.ID, len(managers))
	for i, m := range managers {
		ids[i] = m.ID
	}
	ctx = c.Client.Snapshot(ctx, ids...)
	for _, m := range managers {
		switch obj, err := c.Client.Get(ctx, m.ID); {
		case err != nil:
			return nil, err
		case obj == nil:
		case guard.ReadLock(obj, c.Tools).Active(time.Now()):
			return nil, fmt.Errorf("%s has a lock of its own, so its source cannot change. First lift that lock: kubectl fluxguard unlock %s", m.ID, m.ID.Target())
		default:
			objects = append(objects, obj)
		}
	}
	return objects, nil
}

// IsPinned reports whether the Kustomization reads the copy already.
func (p *Pinner) IsPinned() bool { return flux.ReadManager(p.root).IsPinnedWith(p.Root) }

// Current returns the revision that the Kustomization has applied last, or has tried to. If it is paused, its children may have gone on to a later one.
func (p *Pinner) Current() string {
	root := flux.ReadManager(p.root)
	for _, m := range append([]*flux.Manager{root}, p.below...) {
		if m.ID.Kind == flux.Kustomization && p.Covers(m) && !m.Paused && m.AttemptedRevision != "" {
			return m.AttemptedRevision
		}
	}
	return root.AttemptedRevision
}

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
	readers := append([]*unstructured.Unstructured{p.root}, p.readers...)
	known, abandoned := InHistory(ctx, p.cluster, p.Root)
	if lock := guard.ReadLock(p.root, p.cluster.Tools); lock != nil {
		abandoned = append(abandoned, lock.PinnedFrom...)
	}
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

// Unfinished returns the managers below a pinned Kustomization that still read the original source.
func Unfinished(root *flux.Manager, managers []*flux.Manager) (refs []objmeta.Ref) {
	for _, m := range flux.Below([]*flux.Manager{root}, managers) {
		if root.IsPinnedWith(root.ID) && m.Source == flux.PinOf(root.ID, root.Source).Original {
			refs = append(refs, m.Ref())
		}
	}
	return refs
}
