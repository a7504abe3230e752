// Package wake decides which of Flux's managers to ask for a reconcile, and asks them.
//
// Flux does not watch the objects that it applies, and after a refusal it waits out its whole interval.
// So a manager is woken for one of two changes that it would not notice:
//
//   - It may apply an object again, which a hold had made it pass over: see [Owners].
//   - What refused its last attempt has changed: see [Retries] for the webhook, and [RefusedOver] for a command.
package wake

import (
	"context"
	"errors"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Ask asks a manager to reconcile now. A manager that is gone, or is no object of Flux's, is left alone.
func Ask(ctx context.Context, client *kube.Client, manager objmeta.Ref) error {
	return client.AnnotateManager(ctx, manager, flux.NewRequest(false))
}

// AskSource asks a source to fetch now.
func AskSource(ctx context.Context, client *kube.Client, source *unstructured.Unstructured) error {
	_, err := client.Mutate(ctx, source, func(source *unstructured.Unstructured) error {
		InWrite(source, false)
		return nil
	})
	return err
}

// InWrite adds the request to an object that is about to be written. With forceUpgrade, a HelmRelease upgrades even if nothing has changed.
func InWrite(obj metav1.Object, forceUpgrade bool) {
	for key, token := range flux.NewRequest(forceUpgrade) {
		objmeta.SetAnnotation(obj, key, token)
	}
}

// RefusedOver returns the managers to wake when a command has changed what fluxguard says about an object.
func RefusedOver(managers []*flux.Manager, id objmeta.ID) (refs []objmeta.Ref) {
	for _, m := range managers {
		if guard.WasRefusedOver(m, id) {
			refs = append(refs, m.Ref())
		}
	}
	return refs
}

// ForExemption returns the managers to wake for a new exemption: those that deploy what is exempt, and of the
// managers that have to run for it, those that a refusal has stalled.
func ForExemption(deployers []objmeta.Ref, running []*flux.Manager) []objmeta.Ref {
	for _, m := range running {
		if guard.WasRefused(m) && !slices.Contains(deployers, m.Ref()) {
			deployers = append(deployers, m.Ref())
		}
	}
	return deployers
}

// When says under which condition a manager is woken.
type When int

// The conditions, of which the later one wins.
const (
	IfRefused When = iota
	Always
)

// Owners collects the managers of the objects whose holds have changed, so that each is woken once.
type Owners map[objmeta.Ref]When

// AddFor takes the holds of one object before and after a write, and the managers of that object.
func (o Owners) AddFor(before, after flux.HoldRecord, managers []objmeta.Ref) {
	if after.Resume != nil {
		return // The ordered resume asks the parent, once that is idle.
	}
	for _, manager := range managers {
		when := IfRefused // A hold may have ended the refusal.
		if before.Skip != nil && after.Skip == nil && manager.Kind == flux.Kustomization {
			when = Always
		}
		o[manager] = max(o[manager], when)
	}
}

// Wake asks the managers. Where the client lacks the right to ask, Flux's own interval does the same.
func (o Owners) Wake(ctx context.Context, client *kube.Client) error {
	var errs []error
	parallel.InOrder(client.InFlight(), slices.Collect(maps.Keys(o)), func(manager objmeta.Ref, awaitTurn func()) {
		err := o.wake(ctx, client, manager)
		if awaitTurn(); !apierrors.IsForbidden(err) {
			errs = append(errs, err)
		}
	})
	return errors.Join(errs...)
}

func (o Owners) wake(ctx context.Context, client *kube.Client, manager objmeta.Ref) error {
	if o[manager] == IfRefused {
		id, _ := flux.ManagerID(manager)
		if obj, err := client.GetTogether(ctx, id); obj == nil || !guard.WasRefused(client.ReadManager(obj)) {
			return err
		}
	}
	return Ask(ctx, client, manager)
}
