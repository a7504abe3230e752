package history

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
)

// The bounds of what is kept.
const (
	MaxAge = 90 * 24 * time.Hour
	// MaxEntries is for each share of the history. No share can push out the entries of another.
	MaxEntries = 5_000
)

// share is a part of the history with a bound of its own: a namespace, the bans with one reason, or another cluster-scoped kind.
// The zero value stands for the whole history.
type share struct {
	// of has no name unless it is a Namespace.
	of     v1alpha1.FactObject
	reason string
}

func shareOf(fact v1alpha1.Fact) share {
	if home := ObjectOf(fact).Home(); home != "" {
		return share{of: v1alpha1.FactObject{Kind: "Namespace", Name: home}}
	}
	s := share{of: v1alpha1.FactObject{Group: fact.Object.Group, Kind: fact.Object.Kind}}
	if s.of.Group == v1alpha1.Group && s.of.Kind == "PoisonImage" {
		s.reason = fact.Reason // The bans of an advisory have the same one.
	}
	return s
}

// dropped returns the entry that says that a share has lost its entries up to a time.
func (s share) dropped(until time.Time, keep int) Fact {
	upTo, beyond := " up to "+stamp(until)+" were dropped", fmt.Sprintf(", because there were more than %d", keep)
	var detail string
	switch {
	case s == share{}:
		detail = "All entries" + upTo + " for their age"
	case s.of.Name != "":
		detail = "The entries of the namespace " + s.of.Name + upTo + beyond
	case s.reason != "":
		detail = fmt.Sprintf("The entries of the bans with the reason %q%s%s", s.reason, upTo, beyond)
	default:
		detail = "The entries of the kind " + s.of.Kind + upTo + beyond
	}
	sum := sha256.Sum256(fmt.Append(nil, s, until.UnixMicro()))
	return Fact{
		Name: fmt.Sprintf("%s-%x", v1alpha1.Dropped, sum[:10]),
		Fact: v1alpha1.Fact{Time: metav1.NewMicroTime(until), Action: v1alpha1.Dropped, Object: s.of, Reason: s.reason, Detail: detail},
	}
}

type stored struct {
	name string
	time time.Time
}

// Prune deletes the entries from before a time, and in each share the oldest of those beyond a count.
// It first stores an entry that says so, in place of the one from the last time.
func (s Store) Prune(ctx context.Context, before time.Time, keep int) error {
	entries, notices := map[share][]stored{}, map[share][]stored{}
	err := s.each(ctx, "", func(entry *v1alpha1.HistoryEntry) {
		in, into := shareOf(entry.Spec), entries
		switch {
		case entry.Spec.Action == v1alpha1.Dropped && in == share{}:
			into = notices
		case entry.Spec.Time.Time.Before(before):
			in = share{}
		case entry.Spec.Action == v1alpha1.Dropped:
			into = notices
		}
		into[in] = append(into[in], stored{entry.Name, entry.Spec.Time.Time})
	})
	if err != nil {
		return err
	}
	for in, all := range entries {
		excess := len(all) - keep
		if in == (share{}) {
			excess = len(all)
		}
		if excess <= 0 {
			continue
		}
		slices.SortFunc(all, oldestFirst)
		if err := s.drop(ctx, all[:excess], notices[in], func(until time.Time) Fact { return in.dropped(until, keep) }); err != nil {
			return err
		}
	}
	return nil
}

func oldestFirst(a, b stored) int {
	return cmp.Or(a.time.Compare(b.time), strings.Compare(a.name, b.name))
}

func (s Store) drop(ctx context.Context, entries, earlierNotices []stored, noticeOf func(until time.Time) Fact) error {
	entries = slices.Concat(entries, earlierNotices)
	notice := noticeOf(slices.MaxFunc(entries, oldestFirst).time)
	if _, err := s.create(ctx, notice); err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.name == notice.Name {
			continue
		}
		if err := s.entries().Delete(ctx, entry.name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}
