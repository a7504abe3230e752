package controller

import (
	"context"
	"errors"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/wake"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// followNotes acts on the notes that admission has left on managers, and removes those that have served.
func (l *leader) followNotes(ctx context.Context, managers []*flux.Manager) error {
	var errs []error
	for _, m := range managers {
		if m.Notes.Pruning != "" && m.HasPruned {
			errs = append(errs, l.Client.AnnotateManager(ctx, m.Ref(), map[string]string{v1alpha1.PruningAnnotation: ""}))
		}
		if m.Notes.ReapplyAfter != "" {
			errs = append(errs, l.reapplyIfDue(ctx, m))
		}
	}
	return errors.Join(errs...)
}

func (l *leader) reapplyIfDue(ctx context.Context, m *flux.Manager) error {
	ref, _ := objmeta.ParseRef(m.Notes.ReapplyAfter) // An unreadable name is that of a manager which is gone.
	deleter, err := l.liveManager(ctx, ref)
	if err != nil {
		return err
	}
	return wake.Reapply(ctx, l.Client, m, deleter)
}
