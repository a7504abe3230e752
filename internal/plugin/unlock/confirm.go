package unlock

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

const (
	// fetchTimeout is the longest that a source may delay a preview.
	fetchTimeout = 10 * time.Second
	// maxPreviews ends an unlock whose sources never stand still.
	maxPreviews = 10
)

// confirm has the user confirm what Flux will make of the sources, until these are where the preview saw them. It returns that preview.
// ctx may have a snapshot, which the first preview then shares.
func (u *Unlocker) confirm(ctx context.Context, obj *unstructured.Unstructured, lock *guard.Lock, held []*unstructured.Unstructured) (*Preview, error) {
	if u.Writes() && len(lock.Allow) > 0 {
		_, _ = u.holds.Sync(ctx, hold.ForLock(lock.Object)) // notes a last edit, which the webhook may not have seen yet
		kube.DropAnswers(ctx)
	}
	freed := append([]*unstructured.Unstructured{obj}, held...)
	shown := u.readSources(ctx, freed, true)
	for range maxPreviews {
		if err := checkRevisions(u.options.Revisions, shown.Sources); err != nil {
			return nil, err
		}
		shown.Object = lock.Object
		u.preview(ctx, shown, obj, lock, held)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		hasAsked, err := u.options.Confirm(shown)
		if err != nil || !u.Writes() {
			return shown, err
		}
		// A commit that was pushed while the user made up their mind would deploy at the source's next poll.
		ctx = u.Client.Snapshot(ctx, u.holds.SourceIDs(ctx, freed)...)
		next := u.readSources(ctx, freed, hasAsked)
		if slices.Equal(next.Sources, shown.Sources) {
			return shown, nil
		}
		next.Moved = slices.DeleteFunc(slices.Clone(next.Sources), func(source hold.Source) bool { return slices.Contains(shown.Sources, source) })
		shown = next
	}
	return nil, fmt.Errorf("left locked, because its sources have moved during each of %d previews. Run the command again", maxPreviews)
}

// readSources starts a preview. With fetch, it first has the sources fetch.
func (u *Unlocker) readSources(ctx context.Context, freed []*unstructured.Unstructured, fetch bool) *Preview {
	p := &Preview{}
	if fetch && u.Writes() {
		for _, source := range u.holds.RefreshSources(ctx, freed, min(fetchTimeout, u.options.Timeout)) {
			p.warnf("%s has not fetched just now, so Flux goes on from the revision that it has", source)
		}
		// A fetch has dropped the answers, and the preview starts from these.
		id := objmeta.IDOf(freed[0])
		u.Client.ReadAhead(ctx, id, objmeta.NamespaceID(cmp.Or(id.Home(), u.Namespace)))
	}
	p.Sources = u.holds.ReadSources(ctx, freed)
	return p
}

// checkRevisions wants each revision to be that of one of the sources.
func checkRevisions(revisions []string, sources []hold.Source) error {
	for _, wanted := range revisions {
		if slices.ContainsFunc(sources, func(source hold.Source) bool { return flux.MeansRevision(wanted, source.Revision) }) {
			continue
		}
		if len(sources) == 0 {
			return fmt.Errorf("left locked, because no source of it can be read to compare with --revision %q", wanted)
		}
		var found []string
		for _, source := range sources {
			found = append(found, fmt.Sprintf("%s is at %s", source.Ref, source.Revision))
		}
		return fmt.Errorf("left locked, because no source is at --revision %q: %s", wanted, strings.Join(found, ", and "))
	}
	return nil
}
