package hold

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// fluxSwitch is a field that stops Flux. A nil value is an absent field.
type fluxSwitch struct {
	path []string
	on   string
}

func skipSwitch() fluxSwitch {
	return fluxSwitch{[]string{"metadata", "labels", owners.SkipKey}, "disabled"}
}

func pauseSwitch(obj *unstructured.Unstructured) fluxSwitch {
	if kind, _ := owners.FindManagerKind(obj.GetKind()); kind.PauseAnnotation != "" {
		return fluxSwitch{[]string{"metadata", "annotations", kind.PauseAnnotation}, "disabled"}
	}
	return fluxSwitch{[]string{"spec", "suspend"}, "true"}
}

func (s fluxSwitch) get(obj *unstructured.Unstructured) *string {
	switch value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, s.path...); value := value.(type) {
	case string:
		return &value
	case bool:
		return new(strconv.FormatBool(value))
	}
	return nil
}

func (s fluxSwitch) set(obj *unstructured.Unstructured, value *string) error {
	switch {
	case value == nil:
		unstructured.RemoveNestedField(obj.Object, s.path...)
		return nil
	case s.path[0] == "spec":
		return unstructured.SetNestedField(obj.Object, *value == "true", s.path...)
	}
	return unstructured.SetNestedField(obj.Object, *value, s.path...)
}

// turn adds a lock to a switch's record or removes it. The first lock saves
// the switch's value, and the last one to go restores it.
func (s fluxSwitch) turn(obj *unstructured.Unstructured, held *v1alpha1.HeldSwitch, lock string, on bool) (*v1alpha1.HeldSwitch, error) {
	if held == nil {
		if !on {
			return nil, nil
		}
		held = &v1alpha1.HeldSwitch{Was: s.get(obj)}
	}
	if !on {
		held.Locks = slices.DeleteFunc(held.Locks, func(other string) bool { return other == lock })
	} else if !slices.Contains(held.Locks, lock) {
		held.Locks = append(held.Locks, lock)
	}
	if len(held.Locks) == 0 {
		return nil, s.set(obj, held.Was)
	}
	return held, s.set(obj, &s.on)
}

// setHold edits an object so that it is held for a lock in just the given ways.
func setHold(obj *unstructured.Unstructured, lock owners.ID, skip, pause bool) error {
	record, err := v1alpha1.HoldOf(obj)
	if err != nil {
		return err
	}
	wasPaused := record.Pause != nil
	if record.Skip, err = skipSwitch().turn(obj, record.Skip, lock.InventoryID(), skip); err != nil {
		return err
	}
	if record.Pause, err = pauseSwitch(obj).turn(obj, record.Pause, lock.InventoryID(), pause); err != nil {
		return err
	}
	if wasPaused && record.Pause == nil {
		kube.SetAnnotation(obj, kube.ReconcileAnnotation, time.Now().Format(time.RFC3339Nano))
	}

	var label string
	var encoded []byte
	if record.Skip != nil || record.Pause != nil {
		label = "true"
		if encoded, err = json.Marshal(record); err != nil {
			return err
		}
	}
	kube.SetLabel(obj, v1alpha1.HeldLabel, label)
	kube.SetAnnotation(obj, v1alpha1.HeldForAnnotation, string(encoded))
	return nil
}

// HeldFor says in which ways an object is held for a lock.
func HeldFor(obj owners.Object, lock owners.ID) (skip, pause bool) {
	record, _ := v1alpha1.HoldOf(obj)
	has := func(held *v1alpha1.HeldSwitch) bool {
		return held != nil && slices.Contains(held.Locks, lock.InventoryID())
	}
	return has(record.Skip), has(record.Pause)
}
