package install

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// checkHolds finds the holds whose cause no longer asks for them, and with lift, lifts them.
func checkHolds(ctx context.Context, reconciler *hold.Reconciler, kinds []kube.Kind, lift bool) []Result {
	var results []Result
	holds, err := reconciler.All(ctx, kinds)
	if err != nil {
		results = append(results, unknown(hold.FirstOf(err)))
	}
	for _, cause := range holds.Causes() {
		switch needed, err := reconciler.Needed(ctx, cause); {
		case err != nil:
			results = append(results, unknown(err))
		case needed:
		case lift:
			results = append(results, liftStale(ctx, reconciler, cause, holds[cause])...)
		default:
			results = append(results, stale(cause, holds[cause]))
		}
	}
	if len(results) == 0 {
		return []Result{ok("none is stale; Flux is paused for %s", holds)}
	}
	return results
}

// stale returns the result for holds whose cause is over. It is a failure only if a hold stops Flux: one that keeps an object from a prune breaks nothing.
func stale(cause flux.HoldCause, held []*unstructured.Unstructured) Result {
	result := Result{
		Status: Warning,
		Detail: fmt.Sprintf("%s is held for %s, which is over", objmeta.IDOf(held[0]), cause),
		Remedy: "kubectl fluxguard check --lift-stale-holds",
	}
	for _, obj := range held {
		id := objmeta.IDOf(obj)
		if holds, _ := flux.HoldsOf(obj); holds.Resume != nil {
			return Result{Status: Warning, Detail: fmt.Sprintf("%s stays paused until its parent has applied it", id), Remedy: "kubectl describe " + id.Target()}
		}
		if hold.HeldFor(obj, cause).Has(hold.Damaged) {
			result.Status, result.Detail = Failed, fmt.Sprintf("%s has an unreadable %s", id, v1alpha1.HeldForAnnotation)
			return result
		}
		if cause.Kind == flux.ForFreeze || hold.HeldFor(obj, cause).Has(flux.Skip|flux.Pause) {
			result.Status = Failed
		}
		if cause.Kind == flux.ForLock && hold.HeldFor(obj, cause).Has(flux.Skip|flux.Pause) {
			result.Status, result.Detail = Failed, fmt.Sprintf("%s is held for a lock on %s that is gone or expired", id, cause.Object)
		}
	}
	return result
}

// liftStale syncs rather than lifts, so that a lock that was taken again meanwhile keeps its holds.
func liftStale(ctx context.Context, reconciler *hold.Reconciler, cause flux.HoldCause, held []*unstructured.Unstructured) []Result {
	outcome, err := reconciler.Follow(ctx, cause, held, hold.WaitOptions{})
	if err != nil {
		return []Result{{Status: Failed, Detail: err.Error(), Remedy: "see that the webhook is up, and that you may patch the object"}}
	}
	results := []Result{ok("lifted %s for %s", text.Count(len(held)-len(outcome.Held(cause)), "stale hold"), cause)}
	for _, wait := range outcome.Waiting {
		results = append(results, Result{Status: Warning, Detail: wait.String()})
	}
	for _, orphan := range outcome.Orphans {
		results = append(results, Result{Status: Warning, Detail: orphan.String()})
	}
	return results
}
