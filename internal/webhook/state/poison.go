package state

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
	"unique"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// PoisonEntry is a PoisonImage as the webhook keeps it.
type PoisonEntry struct {
	Name       string
	UID        types.UID
	Generation int64
	// Poison is nil when Invalid says what is wrong with the entry.
	Poison  *guard.Poison
	Invalid error
	// Reported is the reason of the Enforced condition, if that is current.
	Reported string
	// Batch is its author and reason, which the entries of one list share. It is empty once the entry is reported on.
	Batch string
}

type poisonCache struct {
	entries *view[PoisonEntry]

	mu sync.Mutex
	// list and filter are built on first use after a change.
	list   *guard.PoisonList
	filter *match.PoisonFilter

	liveMu sync.Mutex
	live   *guard.PoisonList
	liveAt time.Time
}

func poisonQuery() kube.Query {
	return kube.Query{Kind: v1alpha1.GroupVersion().WithKind("PoisonImage").GroupKind()}
}

func (s *State) watchPoison() {
	s.poison.entries = newView(s, poisonQuery(), summarizePoison, func(id objmeta.ID, before, after *PoisonEntry) {
		if before.excludes() || after.excludes() {
			s.causeChanged(flux.HoldCause{Kind: flux.ForBan, Object: id})
		}
		isUpdate := before != nil && after != nil && before.UID == after.UID
		if isUpdate && before.Generation == after.Generation {
			return
		}
		s.poison.mu.Lock()
		s.poison.list = nil
		s.poison.mu.Unlock()
		s.notify(Observer.FilterChanged)
	})
}

// excludes is false for a nil entry.
func (e *PoisonEntry) excludes() bool { return e != nil && e.Poison != nil && e.Poison.Excludes }

// exclusions returns the cause of each ban that keeps image automation from selecting its image.
func (s *State) exclusions() (causes []flux.HoldCause) {
	for _, entry := range s.PoisonEntries() {
		if entry.excludes() {
			causes = append(causes, flux.HoldCause{Kind: flux.ForBan, Object: objmeta.ID{Group: v1alpha1.Group, Kind: "PoisonImage", Name: entry.Name}})
		}
	}
	return causes
}

// watchSelections has the bans look at each image that an ImagePolicy comes to select.
func (s *State) watchSelections() {
	newView(s, kube.Query{Kind: flux.ImageKind(flux.ImagePolicy)}, flux.SelectionOf, func(_ objmeta.ID, before, after *flux.Selection) {
		if after != nil && (before == nil || *before != *after) {
			for _, cause := range s.exclusions() {
				s.causeChanged(cause)
			}
		}
	})
}

func summarizePoison(obj *unstructured.Unstructured) *PoisonEntry {
	entry := &PoisonEntry{Name: obj.GetName(), UID: obj.GetUID(), Generation: obj.GetGeneration()}
	var typed v1alpha1.PoisonImage
	entry.Invalid = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &typed)
	if entry.Invalid == nil {
		entry.Poison, entry.Invalid = guard.ParsePoison(&typed)
	}
	if c := meta.FindStatusCondition(typed.Status.Conditions, v1alpha1.ConditionEnforced); c != nil && c.ObservedGeneration == entry.Generation {
		entry.Reported = unique.Make(c.Reason).Value()
	} else {
		entry.Batch = typed.Annotations[v1alpha1.BannedByAnnotation] + " " + typed.Spec.Reason
	}
	return entry
}

// PoisonEntries returns every PoisonImage.
func (s *State) PoisonEntries() []*PoisonEntry { return s.poison.entries.list() }

func valid(entries []*PoisonEntry) []*guard.Poison {
	poisons := make([]*guard.Poison, 0, len(entries))
	for _, entry := range entries {
		if entry.Poison != nil {
			poisons = append(poisons, entry.Poison)
		}
	}
	return poisons
}

// Poison implements guard.Cluster. It reads the list live in two cases: while the watch is broken, and
// when this replica's filter matches none of the images. The API server sends only images that its own
// filter matches, so it may then know of an entry that this replica has not seen yet. With no images, the caller needs the whole list.
func (s *State) Poison(ctx context.Context, images []string) (*guard.PoisonList, error) {
	c := &s.poison
	c.mu.Lock()
	if c.list == nil {
		poisons := valid(s.PoisonEntries())
		c.list, c.filter = guard.NewPoisonList(poisons), match.NewPoisonFilter(poisons)
	}
	list, filter := c.list, c.filter
	c.mu.Unlock()
	if c.entries.informer.watching.Load() && (len(images) == 0 || slices.ContainsFunc(images, filter.Matches)) {
		return list, nil
	}
	live, err := s.livePoison(ctx)
	if err != nil && len(images) == 0 {
		// This is for a Helm release, which an error would admit unjudged by any rule.
		s.log.Warn("judging by the cached poison list, which may be out of date", "error", err)
		return list, nil
	}
	return live, err
}

func (s *State) livePoison(ctx context.Context) (*guard.PoisonList, error) {
	c := &s.poison
	c.liveMu.Lock()
	defer c.liveMu.Unlock()
	// Without a filter installed, every write comes this way.
	if time.Since(c.liveAt) > time.Second {
		var entries []*PoisonEntry
		err := s.client.Each(ctx, poisonQuery(), func(obj *unstructured.Unstructured) { entries = append(entries, summarizePoison(obj)) })
		if err != nil {
			return nil, fmt.Errorf("listing PoisonImages: %w", err)
		}
		c.live, c.liveAt = guard.NewPoisonList(valid(entries)), time.Now()
	}
	return c.live, nil
}
