package flux

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Switches is a set of the switches that a hold can turn on.
type Switches uint16

// The switches of Flux and Helm, and three labels of fluxguard's that are held in the same way.
const (
	// Skip makes a Kustomization neither apply nor prune the object.
	Skip Switches = 1 << iota
	// Pause stops the object's own reconciliation.
	Pause
	// KeepFromKustomization, KeepFromOperator and KeepFromHelm each make one tool leave the object behind.
	KeepFromKustomization
	KeepFromOperator
	KeepFromHelm
	// ContainsProtected brings the object's deletion to the protect rule.
	ContainsProtected
	// RunsForExemption marks a manager that a freeze pauses again when an exemption ends.
	RunsForExemption
	// Excludes marks an ImageRepository whose exclusions have an item of a ban.
	Excludes

	// Keep is any of the opt-outs that make a manager leave the object behind.
	Keep = KeepFromKustomization | KeepFromOperator | KeepFromHelm
)

// Has reports whether any of the given switches is in the set.
func (s Switches) Has(some Switches) bool { return s&some != 0 }

// OptOutOf returns the opt-out that a kind of manager reads, if it has one.
func OptOutOf(managerKind string) Switches {
	switch managerKind {
	case Kustomization:
		return KeepFromKustomization
	case ResourceSet, FluxInstance:
		return KeepFromOperator
	case HelmRelease, Helm:
		return KeepFromHelm
	}
	return 0
}

// Switch says where one switch is on an object, and where it is in the record of the object's holds.
type Switch struct {
	Which Switches
	// key is zero for spec.suspend.
	key objmeta.Key
	// On is the value that turns the switch on.
	On   string
	Held **HeldSwitch
}

// SwitchesOf is the table of switches, for an object of a kind and the record of its holds.
func SwitchesOf(kind schema.GroupKind, record *HoldRecord) []Switch {
	pause := Switch{Which: Pause, On: "true", Held: &record.Pause}
	if annotation := kinds.Of(kind).Pause.Annotation; annotation != "" {
		pause.key.Annotation, pause.On = annotation, "disabled"
	}
	return []Switch{
		{Skip, objmeta.Key{Label: SkipKey}, "disabled", &record.Skip},
		pause,
		{KeepFromKustomization, objmeta.Key{Label: PruneKey}, "disabled", &record.Kustomize},
		{KeepFromOperator, objmeta.Key{Label: OperatorPruneKey}, "disabled", &record.Operator},
		{KeepFromHelm, objmeta.Key{Annotation: HelmPolicyKey}, "keep", &record.Helm},
		{ContainsProtected, objmeta.Key{Label: v1alpha1.ContainsProtectedLabel}, "true", &record.ContainsProtected},
		{RunsForExemption, objmeta.Key{Label: v1alpha1.RunsForExemptionLabel}, "true", &record.RunsForExemption},
		{Excludes, objmeta.Key{Label: v1alpha1.ExcludesLabel}, "true", &record.Excludes},
	}
}

// Value returns nil if the object does not have the switch. Only an unstructured object shows spec.suspend.
func (s Switch) Value(obj objmeta.Object) *string {
	var value string
	var found bool
	switch whole, isWhole := obj.(*unstructured.Unstructured); {
	case s.key.Label != "":
		value, found = obj.GetLabels()[s.key.Label]
	case s.key.Annotation != "":
		value, found = obj.GetAnnotations()[s.key.Annotation]
	case isWhole:
		var suspended bool
		suspended, found, _ = unstructured.NestedBool(whole.Object, "spec", "suspend")
		value = strconv.FormatBool(suspended)
	}
	if !found {
		return nil
	}
	return &value
}

// Set gives the switch a value. nil removes the switch.
func (s Switch) Set(obj *unstructured.Unstructured, value *string) error {
	path := []string{"spec", "suspend"}
	if s.key.Label != "" {
		path = []string{"metadata", "labels", s.key.Label}
	} else if s.key.Annotation != "" {
		path = []string{"metadata", "annotations", s.key.Annotation}
	}
	switch {
	case value == nil:
		unstructured.RemoveNestedField(obj.Object, path...)
		return nil
	case s.key == objmeta.Key{}:
		return unstructured.SetNestedField(obj.Object, *value == "true", path...)
	}
	return unstructured.SetNestedField(obj.Object, *value, path...)
}

// IsOn reports whether the switch has exactly the value that a hold gives it.
func (s Switch) IsOn(obj objmeta.Object) bool { return ptr.Deref(s.Value(obj), "") == s.On }

// IsOurs reports whether the switch is on, and fluxguard alone has written it.
func (s Switch) IsOurs(obj objmeta.Object) bool {
	return s.IsOn(obj) && slices.Equal(objmeta.FieldManagersOf(objmeta.EntriesOf(obj), s.managedPath()...), []string{v1alpha1.FieldManager})
}

// IsDeclared reports whether a manifest declares the switch.
func (s Switch) IsDeclared(obj objmeta.Object) bool {
	return slices.ContainsFunc(objmeta.EntriesOf(obj), func(entry objmeta.Entry) bool {
		return entry.IsApply && entry.Manager != v1alpha1.FieldManager && entry.Has(s.managedPath()...)
	})
}

func (s Switch) managedPath() []string {
	if s.key == (objmeta.Key{}) {
		return []string{"f:spec", "f:suspend"}
	}
	return s.key.Path()
}

// IsPaused reports whether one of Flux's objects is told not to reconcile.
func IsPaused(obj *unstructured.Unstructured) bool {
	if key := kinds.Of(objmeta.IDOf(obj).GroupKind()).Pause.Annotation; key != "" {
		return strings.EqualFold(obj.GetAnnotations()[key], "disabled")
	}
	suspended, _, _ := unstructured.NestedBool(obj.Object, "spec", "suspend")
	return suspended
}

// HasSwitch reads a switch as Flux does: from a label or an annotation, in any letter case. obj may be nil.
func HasSwitch(obj *unstructured.Unstructured, key, value string) bool {
	if obj == nil {
		return false
	}
	label, _, _ := unstructured.NestedString(obj.Object, "metadata", "labels", key)
	return strings.EqualFold(label, value) || strings.EqualFold(annotationOf(obj, key), value)
}

// IsSkippedWithoutHold reports whether a Kustomization would pass over an object even if no hold were on it.
func IsSkippedWithoutHold(obj objmeta.Object) bool {
	if strings.EqualFold(obj.GetAnnotations()[SkipKey], "disabled") {
		return true
	}
	label := obj.GetLabels()[SkipKey]
	if holds, err := HoldsOf(obj); err != nil {
		return false
	} else if holds.Skip != nil {
		label = ptr.Deref(holds.Skip.Was, "")
	}
	return strings.EqualFold(label, "disabled")
}
