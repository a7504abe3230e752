// Package hold takes and lifts locks together with their holds.
//
// A bare denial stalls or damages what Flux manages around a locked object, so
// a lock also pauses the least of Flux that it can. Each held object records
// its locks and the value that the hold replaced. [Keeper.Sync] derives the
// holds from the lock as it stands, so that whoever runs it next, plugin or
// controller, finishes what an interrupted run began.
package hold

import (
	"context"
	"time"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Keeper keeps holds true to their locks.
type Keeper struct {
	Client *kube.Client
	Tools  owners.Tools
	Now    func() time.Time
	// MayPause reports whether a lock may newly pause a manager.
	MayPause func(ctx context.Context, lock *guard.Lock, manager owners.ID) (bool, error)
	// Progress, if set, is told how many objects of a batch are written.
	Progress func(done, total int)
}
