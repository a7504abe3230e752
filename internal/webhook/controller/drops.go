package controller

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/history"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// recheckDrops queues the drops that a change of a manager may have advanced: those that are pending, and those that it lists.
func (l *leader) recheckDrops(ref objmeta.Ref) {
	drops := l.State.Drops()
	if len(drops) == 0 {
		return
	}
	m, _ := l.State.Manager(context.Background(), owners.Claim{Owner: ref}, guard.Cached) // the cache does not fail
	for _, drop := range drops {
		if !drop.IsLeftBehind || m != nil && m.Inventory.Lists(drop.Dropped()) {
			l.CauseChanged(hold.ForDrop(drop.Object))
		}
	}
}

func (l *leader) tellOfLeftBehind(obj *unstructured.Unstructured) {
	if drop := flux.DropOf(obj); drop != nil && drop.IsLeftBehind && time.Since(drop.At) < history.IsNewsFor {
		l.Recorder.Happened(history.OfLeftBehind(obj, drop, l.Config.Tools))
	}
}
