package install

import (
	"context"
	"fmt"

	"github.com/fluxguard/fluxguard/internal/plugin/pin"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
)

// checkCopies finds the copies of sources that a killed plugin has left, and with lift, removes them.
func (c *Cluster) checkCopies(ctx context.Context, lift bool) (results []Result) {
	copies, err := pin.Copies(ctx, c.Cluster)
	if err != nil {
		results = append(results, unknown(err))
	}
	for _, copied := range copies {
		switch isStale, err := copied.IsStale(ctx, c.Cluster); {
		case err != nil:
			results = append(results, unknown(err))
		case !isStale:
		case !lift:
			detail := fmt.Sprintf("%s was made for %s, which is not pinned", copied.Object, copied.For)
			results = append(results, Result{Status: Failed, Detail: detail, Remedy: "kubectl fluxguard check --lift-stale-holds"})
		default:
			result := ok("removed %s, which was made for %s", copied.Object, copied.For)
			if _, err := copied.Remove(ctx, c.Cluster); err != nil {
				result = Result{Status: Failed, Detail: verb.Describe(err)}
			}
			results = append(results, result)
		}
	}
	return results
}

// removeCopies ends every pin. Only the plugin could, and nothing would hold the managers against their parents any more.
func (r *Removal) removeCopies(ctx context.Context, progress func(Change)) error {
	copies, err := pin.Copies(ctx, r.cluster.Cluster)
	for _, copied := range copies {
		if _, err := copied.Remove(ctx, r.cluster.Cluster); err != nil {
			return err
		}
		progress(Change{copied.Object.String(), "deleted"})
	}
	return err
}
