package hold

import (
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// readHolds reads an object's records, and makes one up for a switch of ours that has none:
//   - In format 1 a transfer set an opt-out on the object, and left no record.
//   - An unreadable record counts as that of a lock on the object itself, so unlock and check can lift it. isDamaged is then true.
func readHolds(obj *unstructured.Unstructured) (holds flux.Holds, isDamaged bool) {
	holds, err := flux.HoldsOf(obj)
	cause, lacksRecord := ForLock(objmeta.IDOf(obj)), Skip|Pause
	if err == nil {
		if _, transferred := owners.TransferOf(obj); !transferred {
			return holds, false
		}
		cause, lacksRecord = ForTransfer(objmeta.IDOf(obj)), Keep
	}
	for _, f := range fieldsOf(objmeta.IDOf(obj).GroupKind(), &holds) {
		if f.which.Has(lacksRecord) && *f.record == nil && f.isOurs(obj) {
			*f.record = &v1alpha1.HeldSwitch{Locks: []string{}}
			cause.SetIn(*f.record, true)
		}
	}
	return holds, err != nil
}

// editHolds is the one write of holds. It holds an object for a reason by just
// the switches that choose returns, which may also change the rest of the record.
func editHolds(cause flux.HoldCause, choose func(*unstructured.Unstructured, *flux.Holds) Switches) kube.Edit {
	return func(obj *unstructured.Unstructured) error {
		holds, isDamaged := readHolds(obj)
		if isDamaged {
			objmeta.SetLabel(obj, v1alpha1.HeldLabel, "")
			objmeta.SetAnnotation(obj, v1alpha1.HeldForAnnotation, "")
		}
		before := holds
		wanted := choose(obj, &holds)
		for _, f := range fieldsOf(objmeta.IDOf(obj).GroupKind(), &holds) {
			if err := f.setCause(obj, cause, wanted.Has(f.which)); err != nil {
				return err
			}
		}
		if before.Pause != nil && holds.Pause == nil {
			requestReconcile(obj, holds.Upgrade)
			holds.Resume, holds.Relocked, holds.Upgrade = nil, false, false
		}
		if err := store(obj, v1alpha1.HeldLabel, v1alpha1.HeldForAnnotation, before.Hold, holds.Hold); err != nil {
			return err
		}
		return store(obj, v1alpha1.KeptLabel, v1alpha1.KeptForAnnotation, before.Keep, holds.Keep)
	}
}

// requestReconcile asks in the write that resumes. helm-controller forces an
// upgrade where both annotations have one value.
func requestReconcile(obj *unstructured.Unstructured, forceUpgrade bool) {
	token := time.Now().Format(time.RFC3339Nano)
	objmeta.SetAnnotation(obj, kube.ReconcileAnnotation, token)
	if forceUpgrade {
		objmeta.SetAnnotation(obj, kube.ForceAnnotation, token)
	}
}

// store writes a record with its label, or removes both. Keys that were no
// record before, such as copied ones, are left alone.
func store[Record v1alpha1.Hold | v1alpha1.Keep](obj *unstructured.Unstructured, label, annotation string, before, after Record) error {
	var none Record
	switch {
	case after != none:
		encoded, err := json.Marshal(after)
		objmeta.SetLabel(obj, label, "true")
		objmeta.SetAnnotation(obj, annotation, string(encoded))
		return err
	case before != none:
		objmeta.SetLabel(obj, label, "")
		objmeta.SetAnnotation(obj, annotation, "")
	}
	return nil
}

// HeldFor returns the switches by which an object is held for a reason.
func HeldFor(obj objmeta.Object, cause flux.HoldCause) Switches {
	var holds flux.Holds
	var isDamaged bool
	if whole, isWhole := obj.(*unstructured.Unstructured); isWhole {
		holds, isDamaged = readHolds(whole)
	} else {
		var err error
		holds, err = flux.HoldsOf(obj)
		isDamaged = err != nil
	}
	var switches Switches
	if isDamaged && cause == ForLock(objmeta.IDOf(obj)) {
		switches = Damaged
	}
	for _, f := range fieldsOf(objmeta.IDOf(obj).GroupKind(), &holds) {
		if cause.IsIn(*f.record) {
			switches |= f.which
		}
	}
	return switches
}

// Without returns a copy of an object as it will be once a reason has gone.
func Without(obj *unstructured.Unstructured, cause flux.HoldCause) *unstructured.Unstructured {
	freed := obj.DeepCopy()
	if setSwitches(freed, cause, 0) != nil {
		return obj
	}
	return freed
}
