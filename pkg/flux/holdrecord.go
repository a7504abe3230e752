package flux

import (
	"encoding/json"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// This file is the only one that knows how holds are stored.
//
//   - Format 1 has the annotation held-for, with the switches that stop Flux. A transfer also set an opt-out, and recorded nothing.
//   - Format 2 adds the annotation kept-for, with the other switches. It stands apart because a replica of
//     format 1 rewrites held-for during an upgrade, and drops the fields that it does not know.

// HoldRecord is every switch that fluxguard holds on an object. The field of a switch that is not held is nil.
type HoldRecord struct {
	Skip  *HeldSwitch `json:"skip,omitempty"`
	Pause *HeldSwitch `json:"pause,omitempty"`
	// Resume is set once the last cause has gone, while the pause waits for the object's parent to apply the object.
	Resume *Resume `json:"resume,omitempty"`
	// Relocked is true when a lock took up a pause that was ending. Even if that lock is
	// never finished, the pause then ends in order.
	Relocked bool `json:"relocked,omitempty"`
	// Upgrade is true on a HelmRelease whose objects were changed under a lock.
	// Helm sees no change to make, so the end of the pause forces an upgrade.
	Upgrade bool `json:"upgrade,omitempty"`

	Kustomize         *HeldSwitch `json:"kustomize,omitempty"`
	Operator          *HeldSwitch `json:"operator,omitempty"`
	Helm              *HeldSwitch `json:"helm,omitempty"`
	ContainsProtected *HeldSwitch `json:"containsProtected,omitempty"`
	RunsForExemption  *HeldSwitch `json:"runsForExemption,omitempty"`
	Excludes          *HeldSwitch `json:"excludes,omitempty"`
}

// HeldSwitch is a switch that is turned on for some causes. [CausesOf] reads them.
type HeldSwitch struct {
	// Locks names the locked objects, in the format of a Flux inventory id.
	Locks []string `json:"locks"`
	// Causes has the other causes, as KIND:INVENTORY-ID. They stand apart because
	// a replica of format 1 lifts any entry of Locks that is not locked.
	Causes []string `json:"reasons,omitempty"`
	// Was is the value to restore. It is absent when the switch was not set.
	Was *string `json:"was,omitempty"`
}

// Resume is the progress of a pause that is ending.
type Resume struct {
	// Generation is the object's when the last cause went.
	Generation int64 `json:"generation,omitempty"`
	// ParentRequest is the last reconcile request that the parent had when it was
	// first seen idle. Any attempt after that, or for a later request, sees the object.
	ParentRequest *string `json:"parentRequest,omitempty"`
}

// Switches returns the record of each switch, or nil for one that is not held.
func (r HoldRecord) Switches() []*HeldSwitch {
	return []*HeldSwitch{r.Skip, r.Pause, r.Kustomize, r.Operator, r.Helm, r.ContainsProtected, r.RunsForExemption, r.Excludes}
}

// Causes returns all that the object is held for.
func (r HoldRecord) Causes() []HoldCause { return CausesOf(r.Switches()...) }

// split returns the parts of the record that held-for and kept-for have.
func (r HoldRecord) split() (held, kept HoldRecord) {
	held = HoldRecord{Skip: r.Skip, Pause: r.Pause, Resume: r.Resume, Relocked: r.Relocked, Upgrade: r.Upgrade}
	return held, r.withHeld(HoldRecord{})
}

func (r HoldRecord) withHeld(held HoldRecord) HoldRecord {
	r.Skip, r.Pause, r.Resume, r.Relocked, r.Upgrade = held.Skip, held.Pause, held.Resume, held.Relocked, held.Upgrade
	return r
}

// HoldsOf reads an object's holds, in any format. A record that a controller has copied from another object holds nothing.
// The error says that held-for is unreadable. The result then still has the other switches.
func HoldsOf(obj objmeta.Object) (HoldRecord, error) {
	// An unreadable kept-for counts as empty: kubectl rollout undo replaces annotations, and nothing refuses that.
	kept, _ := readAnnotation(obj, v1alpha1.KeptLabel, v1alpha1.KeptForAnnotation)
	held, err := readAnnotation(obj, v1alpha1.HeldLabel, v1alpha1.HeldForAnnotation)
	record := kept.withHeld(held)
	if obj.GetLabels()[v1alpha1.KeptLabel] != "" && kept == (HoldRecord{}) {
		record.restoreErased(obj)
	}
	if obj.GetAnnotations()[v1alpha1.OwnerAnnotation] == "" {
		return record, err
	}
	id := objmeta.IDOf(obj)
	for _, s := range SwitchesOf(id.GroupKind(), &record) {
		if isOfFormat1 := s.Which.Has(Keep) && *s.Held == nil && s.IsOurs(obj); isOfFormat1 {
			*s.Held = NewHeldSwitch(HoldCause{ForTransfer, id})
		}
	}
	return record, err
}

// restoreErased gives back their record to the opt-outs that were set while a manager adopted the object.
// Flux then overwrites managedFields with a stale copy. That leaves the keys without a field manager, and its apply erases the annotation.
func (r *HoldRecord) restoreErased(obj objmeta.Object) {
	id, entries := objmeta.IDOf(obj), objmeta.EntriesOf(obj)
	for _, s := range SwitchesOf(id.GroupKind(), r) {
		if s.Which.Has(Keep) && s.IsOn(obj) && len(entries) > 0 && len(objmeta.FieldManagersOf(entries, s.managedPath()...)) == 0 {
			*s.Held = NewHeldSwitch(HoldCause{ForDrop, id})
		}
	}
}

// NewHeldSwitch returns the record of a switch that was not set before one cause turned it on.
func NewHeldSwitch(cause HoldCause) *HeldSwitch {
	held := &HeldSwitch{Locks: []string{}}
	cause.SetIn(held, true)
	return held
}

func readAnnotation(obj metav1.Object, label, annotation string) (record HoldRecord, err error) {
	if !hasOwnRecord(obj, label, annotation) {
		return record, nil
	}
	if err := json.Unmarshal([]byte(obj.GetAnnotations()[annotation]), &record); err != nil {
		return HoldRecord{}, fmt.Errorf("annotation %s is unreadable: %w", annotation, err)
	}
	return record, nil
}

// hasOwnRecord goes by the annotation where there is one: a hold that is set on
// top of a copy rewrites that, and leaves the label with the copier.
func hasOwnRecord(obj metav1.Object, label, annotation string) bool {
	if obj.GetLabels()[label] == "" {
		return false
	}
	if _, found := obj.GetAnnotations()[annotation]; found {
		return !objmeta.Key{Annotation: annotation}.Copied(obj)
	}
	return !objmeta.Key{Label: label}.Copied(obj)
}

// StoreHolds writes a record on an object. before is what [HoldsOf] has read there. Keys that were
// no record then, such as copied ones, are left alone.
func StoreHolds(obj metav1.Object, before, after HoldRecord) error {
	store := func(label, annotation string, before, after HoldRecord) error {
		if after != (HoldRecord{}) {
			encoded, err := json.Marshal(after)
			objmeta.SetLabel(obj, label, "true")
			objmeta.SetAnnotation(obj, annotation, string(encoded))
			return err
		}
		if before != (HoldRecord{}) {
			objmeta.SetLabel(obj, label, "")
			objmeta.SetAnnotation(obj, annotation, "")
		}
		return nil
	}
	heldBefore, keptBefore := before.split()
	held, kept := after.split()
	return errors.Join(store(v1alpha1.HeldLabel, v1alpha1.HeldForAnnotation, heldBefore, held), store(v1alpha1.KeptLabel, v1alpha1.KeptForAnnotation, keptBefore, kept))
}
