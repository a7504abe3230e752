package hold

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// RememberSuspend records that a person has suspended a manager which a hold had paused. The end of the hold then leaves it suspended.
func (r *Reconciler) RememberSuspend(ctx context.Context, id objmeta.ID) error {
	notPaused := errors.New("no hold pauses it any more")
	obj, err := r.Client.Get(ctx, id)
	if err != nil {
		return err
	}
	if obj == nil {
		return notPaused
	}
	_, err = r.Client.Mutate(ctx, obj, func(obj *unstructured.Unstructured) error {
		holds, err := flux.HoldsOf(obj)
		if err != nil {
			return err
		}
		if holds.Pause == nil {
			return notPaused
		}
		holds.Pause.Was = new("true")
		return flux.StoreHolds(obj, holds, holds)
	})
	return err
}
