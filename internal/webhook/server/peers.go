package server

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

const (
	// peerPatience is how long one delete waits for the peers that are applying. A denial is just as safe, and costs a failed attempt.
	peerPatience = 5 * time.Second
	// timeToJudge is kept for the live reads that come after the wait.
	timeToJudge = 2 * time.Second
)

// slowPeers has the version at which each peer last outlasted a wait, so that it does not delay every delete of a large prune.
type slowPeers struct{ versions sync.Map }

// awaitPeer reports whether a peer has ended its attempt before a deadline.
func (a *admitter) awaitPeer(ctx context.Context, ref objmeta.Ref, deadline time.Time) bool {
	if limit, isSet := ctx.Deadline(); isSet && limit.Add(-timeToJudge).Before(deadline) {
		deadline = limit.Add(-timeToJudge)
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	var version string
	var hasEnded bool
	_ = wait.PollUntilContextCancel(ctx, 25*time.Millisecond, false, func(ctx context.Context) (bool, error) {
		peer, _ := a.state.Manager(ctx, owners.Claim{Owner: ref}, guard.Cached) // the cache does not fail
		if hasEnded = peer == nil || !guard.DelaysPrunes(peer); hasEnded {
			return true, nil
		}
		version = peer.ResourceVersion
		slowAt, _ := a.slowPeers.versions.Load(ref)
		return slowAt == version, nil
	})
	if hasEnded {
		a.slowPeers.versions.Delete(ref)
	} else {
		a.slowPeers.versions.Store(ref, version)
	}
	return hasEnded
}
