package controller

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/history"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

const pruneInterval = 10 * time.Minute

// pruneHistory keeps the history within its bounds.
func (l *leader) pruneHistory(ctx context.Context, _ all) (time.Time, error) {
	return time.Now().Add(pruneInterval), history.Store{Client: l.Client}.Prune(ctx, time.Now().Add(-history.MaxAge), history.MaxEntries)
}

// tellOfExpiredBan reads the entry, since the cache does not keep its reason.
func (l *leader) tellOfExpiredBan(ctx context.Context, name string) error {
	obj, err := l.Client.Get(ctx, objmeta.ID{Group: v1alpha1.Group, Kind: "PoisonImage", Name: name})
	if obj == nil {
		return err
	}
	var entry v1alpha1.PoisonImage
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &entry); err != nil {
		return err
	}
	if expires := entry.Spec.Expires; expires != nil && !expires.After(time.Now()) {
		l.Recorder.Happened(history.OfExpiredBan(&entry, l.Config.Tools))
	}
	return nil
}
