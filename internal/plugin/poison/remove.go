package poison

import (
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Remove deletes the entries with some names, and every entry for some images. One that has no entry is an error, and
// does not stop the rest. With an error, it returns the results so far.
func Remove(ctx context.Context, c *verb.Cluster, namesOrImages []string) ([]*verb.Result, error) {
	store, err := NewStore(c)
	if err != nil {
		return nil, err
	}
	list, err := store.List(ctx)
	if err != nil {
		return nil, err
	}
	find, taken := Finder(list), sets.New[string]()
	var entries []v1alpha1.PoisonImage
	var missing []string
	for _, nameOrImage := range namesOrImages {
		found := find(nameOrImage)
		if len(found) == 0 {
			missing = append(missing, nameOrImage)
		}
		for _, entry := range found {
			if !taken.Has(entry.Name) {
				taken.Insert(entry.Name)
				entries = append(entries, entry)
			}
		}
	}

	locks := sync.OnceValue(func() []*guard.Lock { return workloadLocks(ctx, c) })
	if len(entries) > 0 {
		go locks() // The deletes do not wait for these.
	}
	isRemoved := make([]bool, len(entries))
	err = inParallel(ctx, len(entries), c.Progress("removing"), func(ctx context.Context, i int) (err error) {
		if c.DryRun != verb.DryRunClient {
			err = client.IgnoreNotFound(store.Delete(ctx, entries[i].DeepCopy()))
		}
		isRemoved[i] = err == nil
		return err
	})
	var results []*verb.Result
	for i := range entries {
		if isRemoved[i] {
			results = append(results, resultOfRemoval(&entries[i], c.Tools, locks()))
		}
	}
	if err == nil && len(missing) > 0 {
		var others string
		if len(missing) > 1 {
			others = ", nor " + text.Count(len(missing)-1, "other")
		}
		err = fmt.Errorf("no PoisonImage has the name or image %q%s: see kubectl fluxguard poison list", missing[0], others)
	}
	return results, err
}

// workloadLocks returns the locks in force on workloads. It leaves out the kinds that may not be listed.
func workloadLocks(ctx context.Context, c *verb.Cluster) []*guard.Lock {
	var locks []*guard.Lock
	parallel.InOrder(c.Client.InFlight(), c.ImageKinds.WithImages(), func(kind kinds.Kind, awaitTurn func()) {
		_ = c.Client.EachMetadata(ctx, kube.Query{Kind: kind.GroupKind(), Labels: v1alpha1.LockedLabel}, func(obj *metav1.PartialObjectMetadata) {
			if lock := guard.ReadLock(obj, c.Tools); lock.Active(time.Now()) {
				awaitTurn()
				locks = append(locks, lock)
			}
		})
	})
	return locks
}

// resultOfRemoval warns of what outlasts an entry: a manifest that declares it, and the locks that were taken for it.
func resultOfRemoval(entry *v1alpha1.PoisonImage, tools owners.Tools, locks []*guard.Lock) *verb.Result {
	result := &verb.Result{Object: entry, Action: "removed"}
	for _, claim := range tools.Claims(entry) {
		result.Warnf("%s declares this entry, and will put it back: remove it there too", claim.Owner)
	}
	for _, lock := range locks {
		if lock.Reason == LockFor(entry).Reason {
			result.Warnf("%s is still locked for it. To lift that: kubectl fluxguard unlock %s", lock.Object, lock.Object.Target())
		}
	}
	return result
}
