package hold

import (
	"encoding/json"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/kinds"
)

// Switches is a set of the switches that a hold can turn on.
type Switches uint8

// The switches.
const (
	// Skip makes a Kustomization neither apply nor prune the object.
	Skip Switches = 1 << iota
	// Pause stops the object's own reconciliation.
	Pause
	keepKustomize
	keepOperator
	keepHelm
	// ContainsProtected brings the object's deletion to the protect rule.
	ContainsProtected
	// RunsForExemption marks a manager that is to be paused again, whoever may do that then.
	RunsForExemption
	// Damaged is no switch. It stands for a record that cannot be read, and that the next write replaces.
	Damaged

	// Keep is any of the opt-outs that make a manager leave the object behind.
	Keep = keepKustomize | keepOperator | keepHelm
)

// Has reports whether any of the given switches is in the set.
func (s Switches) Has(some Switches) bool { return s&some != 0 }

// optOutOf returns the opt-out that a kind of manager reads, if it has one.
func optOutOf(managerKind string) Switches {
	switch managerKind {
	case flux.Kustomization:
		return keepKustomize
	case flux.ResourceSet, flux.FluxInstance:
		return keepOperator
	case flux.HelmRelease, flux.Helm:
		return keepHelm
	}
	return 0
}

// field is where a switch is on an object, and where its record is.
type field struct {
	which  Switches
	path   []string
	on     string
	record **v1alpha1.HeldSwitch
}

// fieldsOf is the table of switches, for an object of a kind and its records.
func fieldsOf(kind schema.GroupKind, holds *flux.Holds) []field {
	label := func(key string) []string { return []string{"metadata", "labels", key} }
	annotation := func(key string) []string { return []string{"metadata", "annotations", key} }
	pause := field{Pause, []string{"spec", "suspend"}, "true", &holds.Pause}
	if key := kinds.Of(kind).Pause.Annotation; key != "" {
		pause.path, pause.on = annotation(key), "disabled"
	}
	return []field{
		{Skip, label(flux.SkipKey), "disabled", &holds.Skip},
		pause,
		{keepKustomize, label(flux.PruneKey), "disabled", &holds.Kustomize},
		{keepOperator, label(flux.OperatorPruneKey), "disabled", &holds.Operator},
		{keepHelm, annotation(flux.HelmPolicyKey), "keep", &holds.Helm},
		{ContainsProtected, label(v1alpha1.ContainsProtectedLabel), "true", &holds.ContainsProtected},
		{RunsForExemption, label(v1alpha1.RunsForExemptionLabel), "true", &holds.RunsForExemption},
	}
}

// get returns nil for an absent field.
func (f field) get(obj *unstructured.Unstructured) *string {
	switch value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, f.path...); value := value.(type) {
	case string:
		return &value
	case bool:
		return new(strconv.FormatBool(value))
	}
	return nil
}

func (f field) set(obj *unstructured.Unstructured, value *string) error {
	switch {
	case value == nil:
		unstructured.RemoveNestedField(obj.Object, f.path...)
		return nil
	case f.path[0] == "spec":
		return unstructured.SetNestedField(obj.Object, *value == "true", f.path...)
	}
	return unstructured.SetNestedField(obj.Object, *value, f.path...)
}

func (f field) isOn(obj *unstructured.Unstructured) bool {
	value := f.get(obj)
	return value != nil && *value == f.on
}

// writers returns the entries of managedFields that have the field.
func (f field) writers(obj *unstructured.Unstructured) []metav1.ManagedFieldsEntry {
	path := make([]string, len(f.path))
	for i, step := range f.path {
		path[i] = "f:" + step
	}
	return slices.DeleteFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		var fields map[string]any
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			return true
		}
		_, found, _ := unstructured.NestedFieldNoCopy(fields, path...)
		return !found
	})
}

// isOurs reports whether the switch is on, and fluxguard alone has written it.
func (f field) isOurs(obj *unstructured.Unstructured) bool {
	if !f.isOn(obj) {
		return false
	}
	writers := f.writers(obj)
	return len(writers) == 1 && writers[0].Manager == v1alpha1.FieldManager
}

// isDeclared reports whether a manifest has come to declare the held value.
func (f field) isDeclared(obj *unstructured.Unstructured) bool {
	return slices.ContainsFunc(f.writers(obj), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Operation == metav1.ManagedFieldsOperationApply && entry.Manager != v1alpha1.FieldManager
	})
}

// setCause adds a reason to the switch or removes it. The first reason saves the
// switch's value, and the last one to go restores it.
func (f field) setCause(obj *unstructured.Unstructured, cause flux.HoldCause, on bool) error {
	held := *f.record
	switch {
	case held == nil && !on:
		return nil
	case held == nil:
		held = &v1alpha1.HeldSwitch{Locks: []string{}}
		// An opt-out can outlive its record, which kubectl rollout undo replaces.
		if f.which.Has(Skip|Pause) || !f.isOurs(obj) {
			held.Was = f.get(obj)
		}
	case !f.isOn(obj):
		held.Was = f.get(obj) // someone has changed it since, so that is the value to go back to
	}

	cause.SetIn(held, on)
	if len(held.Locks)+len(held.Causes) > 0 {
		*f.record = held
		return f.set(obj, &f.on)
	}
	*f.record = nil
	if f.isDeclared(obj) {
		return nil
	}
	return f.set(obj, held.Was)
}
