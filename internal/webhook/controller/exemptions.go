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
)

// reconcileExemption has the freezes plan their holds anew, and removes an exemption that has expired.
func (l *leader) reconcileExemption(ctx context.Context, id objmeta.ID) (time.Time, error) {
	now := time.Now()
	l.replanFreezes(id.Namespace)
	obj, err := l.Client.Get(ctx, id)
	if obj == nil {
		return time.Time{}, err
	}
	exemption := guard.ReadExemption(obj, l.Config.Tools)
	switch {
	case exemption == nil:
		return time.Time{}, nil
	case exemption.Active(now):
		return exemption.Expires, nil
	}
	if exemption.Active(now.Add(-history.IsNewsFor)) {
		l.Recorder.Happened(history.OfExpiredExemption(obj, exemption, l.Config.Tools))
	}
	if exemption.Declared {
		return time.Time{}, nil // It is left for Git.
	}
	// The keys are what lets a manager finish.
	if end := exemption.Expires.Add(guard.ExemptionGrace); exemption.IsOfPlainHelm() && now.Before(end) {
		return end, nil
	}
	managers, err := l.State.Managers(ctx, guard.Cached)
	for _, m := range managers {
		if m.Applying && exemption.Frees(m.Ref()) && exemption.Active(now.Add(-guard.ExemptionGrace)) {
			return now.Add(5 * time.Second), nil
		}
	}
	if err != nil {
		return time.Time{}, err
	}
	_, err = l.Client.Mutate(ctx, obj, func(obj *unstructured.Unstructured) error {
		if !guard.ReadExemption(obj, l.Config.Tools).Active(now) {
			hold.SetExemption(obj, nil)
		}
		return nil
	})
	return time.Time{}, err
}

// replanFreezes queues every frozen Namespace, and one of them first.
func (l *leader) replanFreezes(first string) {
	var causes []flux.HoldCause
	for _, name := range l.State.FrozenNamespaces() {
		causes = append(causes, hold.ForFreeze(name))
	}
	for _, lock := range l.State.Locks() {
		if lock.Object.IsNamespace() {
			causes = append(causes, hold.ForLock(lock.Object))
		}
	}
	for _, isFirst := range []bool{true, false} {
		for _, cause := range causes {
			if (cause.Object.Name == first) == isFirst {
				l.CauseChanged(cause)
			}
		}
	}
}
