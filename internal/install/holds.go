package install

import (
	"context"
	"fmt"

	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// CheckHolds finds where Flux is paused for a lock that no longer asks for it, and with lift, resumes it.
func CheckHolds(ctx context.Context, keeper *hold.Keeper, kinds []kube.Kind, lift bool) []Result {
	var results []Result
	holds, err := keeper.All(ctx, kinds)
	if err != nil {
		results = append(results, unknown(firstOf(err)))
	}
	for _, lock := range holds.Locks() {
		var held []owners.ID
		for _, object := range holds[lock] {
			held = append(held, owners.IDOf(object))
		}
		switch needed, err := keeper.Needed(ctx, lock); {
		case err != nil:
			results = append(results, unknown(err))
		case needed:
		case lift:
			results = append(results, liftStale(ctx, keeper, lock, held)...)
		default:
			results = append(results, Result{
				Status: Failed,
				Detail: fmt.Sprintf("%s is held for a lock on %s that is gone or expired", held[0], lock),
				Remedy: "kubectl fluxguard check --lift-stale-holds",
			})
		}
	}
	if len(results) == 0 {
		results = append(results, ok("none is stale; Flux is paused for %s", text.Count(len(holds), "lock")))
	}
	for i := range results {
		results[i].Check = "holds"
	}
	return results
}

// liftStale syncs rather than lifts, so that a lock that was taken again meanwhile keeps its holds.
func liftStale(ctx context.Context, keeper *hold.Keeper, lock owners.ID, held []owners.ID) []Result {
	outcome, err := keeper.Sync(ctx, lock, held...)
	if err != nil {
		return []Result{{Status: Failed, Detail: err.Error(), Remedy: "see that the webhook is up, and that you may patch the object"}}
	}
	results := []Result{ok("lifted %s for the lock on %s", text.Count(len(held), "stale hold"), lock)}
	for _, orphan := range outcome.Orphans {
		results = append(results, Result{Status: Warning, Detail: orphan.String()})
	}
	return results
}

// firstOf keeps a user who may list no kind at all from getting a line for each.
func firstOf(err error) error {
	if joined, several := err.(interface{ Unwrap() []error }); several && len(joined.Unwrap()) > 1 {
		return fmt.Errorf("%w, and %d more", joined.Unwrap()[0], len(joined.Unwrap())-1)
	}
	return err
}
