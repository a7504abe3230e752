package unlock

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/desired/live"
	"github.com/fluxguard/fluxguard/internal/diff/preview"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/plugin/rollback"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// previewTimeout is the longest that a preview may delay an unlock.
const previewTimeout = 10 * time.Second

// Preview is what Flux will do once an object is unlocked.
type Preview struct {
	Object objmeta.ID
	// Sources are those behind the object, at the revisions that were previewed.
	Sources []hold.Source
	// Moved are the sources that have moved since the preview that this one replaces.
	Moved    []hold.Source
	Warnings []string
	// Err says why there is no preview at all.
	Err     error
	Applies []Apply
	// Unforeseen are the Flux objects that resume, and whose next step no preview can tell.
	Unforeseen []objmeta.ID
	// MayUndoRollback is true if the version that a rollback abandoned is, or may be, still in Git.
	MayUndoRollback bool
}

// Apply is what one manager will do.
type Apply struct {
	changeset.Section
	// PrunesNamespace is true if it will prune the Namespace that the object is in.
	PrunesNamespace bool
}

// HasChanges reports whether Flux was seen to change anything.
func (p *Preview) HasChanges() bool {
	return slices.ContainsFunc(p.Applies, func(apply Apply) bool { return len(apply.Changed()) > 0 })
}

// IsComplete reports whether all that Flux will do was seen.
func (p *Preview) IsComplete() bool {
	hasGap := func(apply Apply) bool { return apply.IsPartial || len(apply.Errors) > 0 }
	return p.Err == nil && len(p.Unforeseen) == 0 && !slices.ContainsFunc(p.Applies, hasGap)
}

// MainSources leaves out the charts, unless there is no other source.
func (p *Preview) MainSources() []hold.Source {
	if main := slices.DeleteFunc(slices.Clone(p.Sources), func(source hold.Source) bool { return source.IsChart }); len(main) > 0 {
		return main
	}
	return p.Sources
}

func (p *Preview) warnf(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

// previewTarget returns what Flux starts to apply again when an object is unlocked.
func previewTarget(id objmeta.ID, claims []owners.Claim) (target objmeta.ID, isManaged bool) {
	if id.IsNamespace() || id.Kind == flux.Kustomization || id.Kind == flux.HelmRelease {
		return id, true
	}
	for _, claim := range claims {
		switch owner := claim.Owner; {
		case claim.IsCopied:
		case owner.Kind == flux.Kustomization:
			return id, true
		case owner.Kind == flux.HelmRelease: // A release is held as a whole.
			return flux.ManagerID(owner)
		}
	}
	return id, false
}

// unforeseen returns what acts after the unlock of an object, and cannot be previewed: a source that fetches
// again, a tool that only its own controller can render, or a release that gives a paused manager its new spec.
func unforeseen(tools owners.Tools, obj *unstructured.Unstructured, held []*unstructured.Unstructured) (ids []objmeta.ID) {
	add := func(id objmeta.ID) {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	for _, freed := range append([]*unstructured.Unstructured{obj}, held...) {
		id := objmeta.IDOf(freed)
		isPreviewed := id.Kind == flux.Kustomization || id.Kind == flux.HelmRelease
		isPaused := hold.HeldFor(freed, hold.ForLock(objmeta.IDOf(obj))).Has(flux.Pause)
		if isPaused && !isPreviewed {
			add(id)
		}
		if id.IsNamespace() || freed != obj && !isPaused {
			continue
		}
		for _, claim := range tools.Claims(freed) {
			owner, isManager := flux.ManagerID(claim.Owner)
			isRendered := owner.Kind == flux.Kustomization || owner.Kind == flux.HelmRelease && !isPreviewed
			if isManager && !claim.IsCopied && !isRendered {
				add(owner)
			}
		}
	}
	return ids
}

// preview shows what Flux would make of the sources as they are now.
func (u *Unlocker) preview(ctx context.Context, p *Preview, obj *unstructured.Unstructured, lock *guard.Lock, held []*unstructured.Unstructured) {
	p.Unforeseen = unforeseen(u.Tools, obj, held)
	target, isManaged := previewTarget(lock.Object, u.Tools.Claims(obj))
	if !isManaged {
		p.fill(lock, nil, nil)
		return
	}
	var sections []changeset.Section
	revision, err := u.standInForPin(ctx, obj)
	if err == nil {
		sections, err = u.previewBriefly(ctx, target, preview.Options{Unlocking: lock.Object, Forced: lock.Rollback != "", Revision: revision})
	}
	p.fill(lock, sections, err)
}

func (u *Unlocker) previewBriefly(ctx context.Context, target objmeta.ID, options preview.Options) ([]changeset.Section, error) {
	cluster, err := live.Connect(u.REST, u.Mapper, nil)
	if err != nil {
		return nil, err
	}
	defer u.Slow.Begin("the preview of what Flux will apply")()
	ctx, cancel := context.WithTimeoutCause(ctx, previewTimeout, fmt.Errorf("it took more than %s", previewTimeout))
	defer cancel()
	return verb.Interruptibly(ctx, func() ([]changeset.Section, error) {
		return preview.Run(ctx, cluster, desired.Selection{Targets: []objmeta.ID{target}}, options)
	})
}

// fill takes the result of the preview of a lock's end.
func (p *Preview) fill(lock *guard.Lock, sections []changeset.Section, err error) {
	if p.Err = err; err != nil {
		sections = nil
	}
	for _, section := range sections {
		apply := Apply{Section: section}
		namespace, changes := section.Find(objmeta.NamespaceID(lock.Object.Home()))
		apply.PrunesNamespace = changes && namespace.Action() == changeset.Pruned
		p.Applies = append(p.Applies, apply)
	}
	if lock.Rollback == "" {
		return
	}
	for _, risk := range p.risksTo(lock) {
		p.Warnings, p.MayUndoRollback = append(p.Warnings, risk), true
	}
}

// risksTo says in which ways the unlock may bring back what a rollback abandoned.
func (p *Preview) risksTo(lock *guard.Lock) (risks []string) {
	abandoned := rollback.Images(lock.Rollback)
	unknown := fmt.Sprintf("%s was rolled back, and it cannot be told whether Git has moved on: Flux will deploy what Git has", lock.Object)
	if len(p.Unforeseen) > 0 {
		return []string{unknown} // What was previewed is a spec as old as the lock.
	}
	for _, revision := range lock.PinnedFrom {
		if slices.ContainsFunc(p.Sources, func(source hold.Source) bool { return flux.IsSameRevision(revision, source.Revision) }) {
			return []string{fmt.Sprintf("Git is still at %s, which %s was rolled back from: Flux will deploy it again", revision, lock.Object)}
		}
	}
	for _, apply := range p.Applies {
		files := apply.Changed()
		if lock.RollbackRevision == 0 && lock.Pin == "" {
			files = slices.DeleteFunc(files, func(file changeset.File) bool { return file.Path != changeset.PathOf(lock.Object) })
		}
		if len(files) > 0 && len(abandoned) == 0 {
			risks = append(risks, fmt.Sprintf("%s was rolled back, and Git differs from that: see below that it no longer has the fault", lock.Object))
		}
		for _, image := range abandoned {
			if slices.ContainsFunc(files, func(file changeset.File) bool { return runs(file.After, image) }) {
				risks = append(risks, fmt.Sprintf("Git still has %s, which %s was rolled back from: %s", image, lock.Object, apply.outcomeFor(image)))
			}
		}
	}
	if !p.IsComplete() {
		risks = append(risks, unknown)
	}
	return slices.Compact(risks)
}

// runs reports whether a workload's manifest runs an image. A search of its text would also find the lock's own record of that image.
func runs(manifest, image string) bool {
	workloads, _ := render.Decode("the preview", []byte(manifest)) // It was encoded from an object.
	for _, workload := range workloads {
		if slices.ContainsFunc(guard.Images(workload), func(i guard.Image) bool { return i.Reference == image }) {
			return true
		}
	}
	return false
}

// outcomeFor says what becomes of an image that the manager will apply.
func (a Apply) outcomeFor(image string) string {
	isBanned := slices.ContainsFunc(a.Findings, func(finding changeset.Finding) bool {
		return finding.Code == guard.CodeImageBanned && strings.Contains(finding.Message, image)
	})
	if isBanned {
		return fmt.Sprintf("the image is banned, so %s will stall, and deploy none of its objects", a.Title)
	}
	return "Flux will deploy it again"
}
