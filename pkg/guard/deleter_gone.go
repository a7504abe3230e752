package guard

import (
	"context"

	"github.com/fluxguard/fluxguard/pkg/flux"
)

// refuseIfSenderIsGone refuses a delete that a controller sends for a manager which no longer exists, once another manager
// has the object (ManagedByAnother). A controller whose cache is behind finalizes a deleted manager a second time.
//
// The account that the manager named has gone with it. So every ServiceAccount of the manager's namespace counts as the controller:
// for data always, and for another object while its new owner is Ready, and so cannot be the sender.
func (g *Guard) refuseIfSenderIsGone(ctx context.Context, req *review, deleter deleter, data flux.Data) (Verdict, error) {
	heir := deleter.ownerHere()
	if deleter.pruner != nil || heir == nil {
		return Verdict{}, nil
	}
	for _, claim := range req.before.claims() {
		mayBeImpersonated := req.User.isServiceAccountOf(claim.Owner.Namespace) && (data != flux.NoData || heir.manager.Ready)
		mayBeSender := g.actsFor(req.User, claim, nil) || mayBeImpersonated
		if claim.IsCopied || !claim.Verifiable() || !mayBeSender {
			continue
		}
		m, err := g.Cluster.Manager(ctx, claim, Live)
		if err != nil {
			return Verdict{}, err
		}
		if m == nil {
			return deny(CodeManagedByAnother, "%s cannot be pruned by %s, which is gone: %s manages it now. If it is to go, remove it through that manager",
				req.ID, claim.Owner, heir.Owner), nil
		}
	}
	return Verdict{}, nil
}
