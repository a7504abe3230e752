package poison

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// AddOptions say how to add an entry.
type AddOptions struct {
	// Keep is what stays of an entry with the same name.
	Keep Keep
	// Lock is true if the caller will lock the workloads that use the repository.
	Lock bool
	// Exclude is true if the caller will keep image automation from selecting the images.
	Exclude bool
	// Timeout is how long to wait for the next entry to be enforced. Zero does not wait.
	Timeout time.Duration
	// Confirm is told how many workloads each wide entry concerns, before anything is written. An error ends the command.
	Confirm func(concerns []string) error
}

// parallelWrites leaves the API server room for an urgent ban beside a long list.
const parallelWrites = 8

// Added is the result for one entry.
type Added struct {
	*verb.Result
	// ToLock are the workloads to lock with Lock. It is empty without AddOptions.Lock.
	ToLock []*unstructured.Unstructured
	Lock   guard.Lock
}

// Add stores entries, and says what they mean for the cluster, which it reads once. With an error, it returns those that it has stored.
func Add(ctx context.Context, c *verb.Cluster, entries []Entry, options AddOptions) ([]Added, error) {
	store, err := NewStore(c)
	if err != nil {
		return nil, err
	}
	author, err := c.User(ctx)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		objmeta.SetAnnotation(entry.Resource, v1alpha1.BannedByAnnotation, author)
	}
	if err := store.checkSchema(ctx, entries[0].Resource); err != nil {
		return nil, err
	}
	// Unless an entry is wide, the ban comes first: reading every Pod of a large cluster takes a while.
	impacts := sync.OnceValue(func() map[*guard.Poison]*Impact { return Assess(ctx, c, entries) })
	if err := confirmWide(entries, impacts, options.Confirm); err != nil {
		return nil, err
	}
	added, err := put(ctx, store, entries, options.Keep, c.Progress("banning"))
	if apierrors.IsForbidden(err) && len(added) == 0 {
		return nil, err // To run it again would not help.
	}
	if err != nil {
		if apierrors.IsForbidden(err) && !isDenial(err) {
			return added, fmt.Errorf("banning an image needs the ClusterRole fluxguard-poisoner: %w", err)
		}
		return added, fmt.Errorf("%w. %d of %d are stored: run it again to finish", err, len(added), len(entries))
	}
	if _, err := put(ctx, store, withReportedDigests(entries, impacts(), author), options.Keep, nil); err != nil {
		return added, err
	}

	var enforced map[string]string
	if c.Writes() && options.Timeout > 0 {
		enforced, err = awaitEnforced(ctx, c, entries, options.Timeout)
	}
	for i, entry := range entries {
		added[i].describe(entry.Resource, enforced)
		if entry.Tag != "" && !strings.Contains(entry.Resource.Spec.Image, ":"+entry.Tag) {
			added[i].Detailf("the x stands for any version, so it bans the tags %s", entry.Tag)
		}
		impacts()[entry.Poison].explain(added[i].Result, c.Tools, options.Lock)
		if !options.Exclude {
			impacts()[entry.Poison].offerExclusion(added[i].Result, entry.Poison)
		}
		if err == nil && options.Lock {
			added[i].ToLock, added[i].Lock = impacts()[entry.Poison].toLock(added[i].Result, c.Tools), LockFor(entry.Resource)
		}
	}
	return added, err
}

func isDenial(err error) bool {
	_, refused := guard.DenialOf(err)
	return refused
}

func confirmWide(entries []Entry, impacts func() map[*guard.Poison]*Impact, confirm func([]string) error) error {
	var concerns []string
	for _, entry := range entries {
		if !entry.IsWide() {
			continue
		}
		impact, atLeast, running := impacts()[entry.Poison], "", 0
		if len(impact.Gaps) > 0 {
			atLeast = "at least "
		}
		for _, user := range impact.Users {
			running += min(1, len(user.Banned))
		}
		concerns = append(concerns, fmt.Sprintf("%s concerns %s%s, %d with an image that it bans", Describe(entry.Resource.Spec), atLeast, text.Count(len(impact.Users), "workload"), running))
	}
	if len(concerns) == 0 {
		return nil
	}
	return confirm(concerns)
}

// Describe says which images a spec bans.
func Describe(spec v1alpha1.PoisonImageSpec) string {
	images := strings.TrimSpace(spec.Image + " " + spec.Semver)
	if spec.AnyRegistry {
		images += " in any registry"
	}
	return images
}

// put returns the entries that it has stored, in their order. progress may be nil.
func put(ctx context.Context, store *Store, entries []Entry, keep Keep, progress func(done, total int)) ([]Added, error) {
	added := make([]Added, len(entries))
	err := inParallel(ctx, len(entries), progress, func(ctx context.Context, i int) error {
		created, err := store.Put(ctx, entries[i], keep)
		if err == nil {
			added[i].Result = &verb.Result{Object: entries[i].Resource, Action: map[bool]string{true: "created", false: "updated"}[created]}
		}
		return err
	})
	return slices.DeleteFunc(added, func(a Added) bool { return a.Result == nil }), err
}

// inParallel stops at the first error.
func inParallel(ctx context.Context, count int, progress func(done, total int), do func(context.Context, int) error) error {
	var mu sync.Mutex
	var done int
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(parallelWrites)
	for i := 0; i < count && running.Err() == nil; i++ {
		group.Go(func() error {
			err := do(ctx, i)
			mu.Lock()
			defer mu.Unlock()
			if done++; progress != nil && count > 1 {
				progress(done, count)
			}
			return err
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// withReportedDigests adds the digests that Pods report for banned tags, and returns the entries that have gained some.
func withReportedDigests(entries []Entry, impacts map[*guard.Poison]*Impact, author string) (changed []Entry) {
	for _, entry := range entries {
		spec := &entry.Resource.Spec
		// A repository alone bans every digest of it already.
		if bansSomeTags := entry.Tag != "" || spec.Semver != ""; bansSomeTags && len(impacts[entry.Poison].Digests) > 0 {
			spec.Digests, entry.Resource.ResourceVersion = WithDigests(spec.Digests, impacts[entry.Poison].Digests), ""
			// The stored entry may name a colleague, in whose name nobody else may write.
			objmeta.SetAnnotation(entry.Resource, v1alpha1.BannedByAnnotation, author)
			changed = append(changed, entry)
		}
	}
	return changed
}

// describe takes the result of [awaitEnforced].
func (a Added) describe(resource *v1alpha1.PoisonImage, enforced map[string]string) {
	if message, isEnforced := enforced[resource.Name]; isEnforced {
		a.Action += " and enforced"
		if _, coarseness, isCoarse := strings.Cut(message, match.CoarsenessSeparator); isCoarse {
			a.Warnf("%s", coarseness)
		}
	}
	if expires := resource.Spec.Expires; expires != nil {
		a.Action += " until " + expires.UTC().Format(time.RFC3339)
	}
	for _, digest := range resource.Spec.Digests {
		a.Detailf("also bans %s, in any registry", digest)
	}
}

// explain says what runs the image, what would write it into Git, and which managers it would stall.
func (impact *Impact) explain(result *verb.Result, tools owners.Tools, willLock bool) {
	var isRunning bool
	var wouldStall []objmeta.Ref
	for _, user := range impact.Users {
		if len(user.Banned) > 0 {
			isRunning = true
			result.Detailf("%s runs %s now (%s)", objmeta.IDOf(user.Object), strings.Join(user.Banned, ", "), text.Count(user.Pods, "Pod"))
		}
		if user.Object.GetLabels()[v1alpha1.HeldLabel] != "" {
			continue // Flux passes over it
		}
		for _, claim := range tools.Claims(user.Object) {
			if claim.Verifiable() && !claim.IsCopied && !slices.Contains(wouldStall, claim.Owner) {
				wouldStall = append(wouldStall, claim.Owner)
			}
		}
	}
	if !isRunning && len(impact.Gaps) == 0 {
		result.Detailf("nothing runs it now")
	}
	if len(wouldStall) > 0 && !willLock {
		result.Warnf("%s will stall if Git gives the image to a workload that does not run it yet. To keep the rest deploying, add --lock", text.Join(wouldStall, ", "))
	}
	if len(impact.Gaps) > 0 {
		result.Warnf("could not list in all namespaces: %s", strings.Join(impact.Gaps, ", "))
	}
}

// toLock returns the workloads that need a lock, and says why each of the others does not.
func (impact *Impact) toLock(result *verb.Result, tools owners.Tools) []*unstructured.Unstructured {
	var workloads []*unstructured.Unstructured
	for _, user := range impact.Users {
		switch id := objmeta.IDOf(user.Object); {
		case metav1.GetControllerOfNoCopy(user.Object) != nil:
			result.Detailf("%s is left to its controller", id)
		case guard.ReadLock(user.Object, tools).Active(time.Now()):
			result.Detailf("%s is locked already", id)
		default:
			workloads = append(workloads, user.Object)
		}
	}
	return workloads
}

// LockFor returns the lock that goes with an entry. [Remove] finds such locks by their reason.
func LockFor(entry *v1alpha1.PoisonImage) guard.Lock {
	lock := guard.Lock{Scope: guard.ScopeImages, Reason: "PoisonImage/" + entry.Name}
	if entry.Spec.Expires != nil {
		lock.Expires = entry.Spec.Expires.Time
	}
	return lock
}
