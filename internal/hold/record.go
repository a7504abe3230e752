package hold

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/wake"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Damaged is no switch. In the result of [HeldFor] it stands for a record that cannot be read, and that the next write replaces.
const Damaged flux.Switches = 1 << 15

// readHolds is [flux.HoldsOf], but takes an unreadable record for that of a lock on the object itself. So unlock and check can lift it.
func readHolds(obj objmeta.Object) (holds flux.HoldRecord, isDamaged bool) {
	holds, err := flux.HoldsOf(obj)
	if err == nil {
		return holds, false
	}
	id := objmeta.IDOf(obj)
	for _, s := range flux.SwitchesOf(id.GroupKind(), &holds) {
		if s.Which.Has(flux.Skip|flux.Pause) && s.IsOurs(obj) {
			*s.Held = flux.NewHeldSwitch(ForLock(id))
		}
	}
	return holds, true
}

// editHolds is the one write of holds. It holds an object for a cause by just
// the switches that choose returns. choose may also change the rest of the record.
func editHolds(cause flux.HoldCause, choose func(*unstructured.Unstructured, *flux.HoldRecord) flux.Switches) kube.Edit {
	return func(obj *unstructured.Unstructured) error {
		holds, isDamaged := readHolds(obj)
		if isDamaged {
			objmeta.SetLabel(obj, v1alpha1.HeldLabel, "")
			objmeta.SetAnnotation(obj, v1alpha1.HeldForAnnotation, "")
		}
		before := holds
		wanted := choose(obj, &holds)
		for _, s := range flux.SwitchesOf(objmeta.IDOf(obj).GroupKind(), &holds) {
			if err := setCause(obj, s, cause, wanted.Has(s.Which)); err != nil {
				return err
			}
		}
		if before.Pause != nil && holds.Pause == nil {
			wake.InWrite(obj, holds.Upgrade)
			holds.Resume, holds.Relocked, holds.Upgrade = nil, false, false
		}
		return flux.StoreHolds(obj, before, holds)
	}
}

// setCause adds a cause to a switch, or removes it. The first cause saves the switch's value, and the last one to go restores that value.
func setCause(obj *unstructured.Unstructured, s flux.Switch, cause flux.HoldCause, on bool) error {
	held := *s.Held
	switch {
	case held == nil && !on:
		return nil
	case held == nil:
		held = flux.NewHeldSwitch(cause)
		// An opt-out can outlive its record, which kubectl rollout undo replaces.
		if s.Which.Has(flux.Skip|flux.Pause) || !s.IsOurs(obj) {
			held.Was = s.Value(obj)
		}
	case !s.IsOn(obj):
		held.Was = s.Value(obj) // Someone has changed the switch since, so that is the value to go back to.
	}
	cause.SetIn(held, on)
	if len(held.Locks)+len(held.Causes) > 0 {
		*s.Held = held
		return s.Set(obj, &s.On)
	}
	*s.Held = nil
	if s.IsDeclared(obj) {
		return nil
	}
	return s.Set(obj, held.Was)
}

// HeldFor returns the switches by which an object is held for a cause.
func HeldFor(obj objmeta.Object, cause flux.HoldCause) (switches flux.Switches) {
	holds, isDamaged := readHolds(obj)
	if isDamaged && cause == ForLock(objmeta.IDOf(obj)) {
		switches = Damaged
	}
	for _, s := range flux.SwitchesOf(objmeta.IDOf(obj).GroupKind(), &holds) {
		if cause.IsIn(*s.Held) {
			switches |= s.Which
		}
	}
	return switches
}

// Without returns a copy of an object as it will be once a cause has gone.
func Without(obj *unstructured.Unstructured, cause flux.HoldCause) *unstructured.Unstructured {
	freed := obj.DeepCopy()
	if setSwitches(freed, cause, 0) != nil {
		return obj
	}
	return freed
}
