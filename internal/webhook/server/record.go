package server

import (
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/fluxguard/fluxguard/internal/webhook/controller"
	"github.com/fluxguard/fluxguard/pkg/guard"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// parallelDrops is for the claims of one database.
const parallelDrops = 8

// record stores what a verdict asks for. If that fails, the verdict stands all the same, and the manager's next attempt records it.
func (a *admitter) record(ctx context.Context, verdict guard.Verdict) {
	var writes errgroup.Group
	writes.SetLimit(parallelDrops)
	for _, drop := range verdict.Drops {
		writes.Go(func() error { return a.reconciler.RecordDrop(ctx, drop) })
	}
	if verdict.Contest != nil {
		writes.Go(func() error { return controller.RecordContest(ctx, a.client, *verdict.Contest) })
	}
	if verdict.Note != nil {
		writes.Go(func() error { return a.writeNote(ctx, *verdict.Note) })
	}
	if err := writes.Wait(); err != nil {
		a.log.Warn("recording a verdict failed", "reason", verdict.Code, "error", err)
	}
}

func (a *admitter) writeNote(ctx context.Context, note guard.Note) error {
	return a.client.AnnotateManager(ctx, note.Manager.Ref(), map[string]string{note.Key: note.Value})
}

// tellDeletingManagers is for a refused delete by a manager that is itself being deleted. Its status does not show the denial.
func (a *admitter) tellDeletingManagers(ctx context.Context, check guard.Check, id objmeta.ID, verdict guard.Verdict) {
	managers, _ := a.state.Managers(ctx, guard.Cached) // the cache does not fail
	for _, m := range managers {
		if !m.Deleting || !m.Cascades || !m.Inventory.Lists(id) {
			continue
		}
		var notes []guard.Note
		if verdict.AsNotFound {
			// The uninstall now waits out its timeout. A revert that comes meanwhile is applied to the HelmRelease that is going.
			for _, parent := range m.Parents {
				parentID, _ := flux.ManagerID(parent)
				notes = append(notes, guard.Note{Manager: parentID, Key: v1alpha1.ReapplyAfterAnnotation, Value: m.Ref().String()})
			}
		} else if len(verdict.Drops) == 0 {
			notes = append(notes, guard.RefusedDeleteNote(m, check, verdict))
		}
		for _, note := range notes {
			a.record(ctx, guard.Verdict{Code: verdict.Code, Note: &note})
		}
		if mapping, err := a.client.Mapper.RESTMapping(m.ID.GroupKind()); err == nil && len(verdict.Drops) == 0 {
			about := &corev1.ObjectReference{
				APIVersion: mapping.GroupVersionKind.GroupVersion().String(), Kind: m.ID.Kind, Namespace: m.ID.Namespace, Name: m.ID.Name, UID: m.UID,
			}
			a.events.Event(about, corev1.EventTypeWarning, "DeleteRefused", verdict.Denial)
		}
	}
}
