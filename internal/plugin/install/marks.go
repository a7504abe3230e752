package install

import (
	"context"
	"fmt"

	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/kube"
)

// checkMarks finds what can be deleted although it contains a protected object, and with repair, marks it.
func checkMarks(ctx context.Context, reconciler *hold.Reconciler, kinds []kube.Kind, repair bool) []Result {
	var results []Result
	missing, err := reconciler.MissingMarks(ctx, kinds)
	if err != nil {
		results = append(results, unknown(hold.FirstOf(err)))
	}
	for _, mark := range missing {
		result := Result{
			Status: Failed,
			Detail: fmt.Sprintf("%s can be deleted, although it contains the protected %s", mark.Container, mark.Protected),
			Remedy: "kubectl fluxguard check --lift-stale-holds",
		}
		if repair {
			switch outcome, err := reconciler.Sync(ctx, hold.ForProtection(mark.Protected)); {
			case err != nil:
				result.Remedy = "its mark could not be set: " + err.Error()
			case len(outcome.Forbidden) > 0:
				result.Remedy = fmt.Sprintf("run this as someone who may patch %s", outcome.Forbidden[0])
			default:
				result = ok("marked %s for the protected %s", mark.Container, mark.Protected)
			}
		}
		results = append(results, result)
	}
	if len(results) == 0 {
		return []Result{ok("all that contains a protected object is marked")}
	}
	return results
}

// RestoreMarks sets the marks that an uninstall has lifted, also for the kinds that the webhook may not read. It returns what is left to do.
func (c *Cluster) RestoreMarks(ctx context.Context) (problems []string, err error) {
	served, _, err := c.Kinds() // check reports the APIs that do not answer
	if err != nil {
		return nil, err
	}
	for _, result := range checkMarks(ctx, c.Holds("marking"), served, true) {
		if result.Status != OK {
			problems = append(problems, result.Detail+": "+result.Remedy)
		}
	}
	return problems, nil
}
