package v1alpha1

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Hold records why Flux is paused on an object, and what the pause replaced.
//
// +kubebuilder:object:generate=false
type Hold struct {
	// Skip is Flux's label that makes a Kustomization pass over the object.
	Skip *HeldSwitch `json:"skip,omitempty"`
	// Pause is the switch that stops the object's own reconciliation.
	Pause *HeldSwitch `json:"pause,omitempty"`
}

// HeldSwitch is one of Flux's switches, turned on for some locks.
//
// +kubebuilder:object:generate=false
type HeldSwitch struct {
	// Locks names the locked objects, in the format of a Flux inventory id.
	Locks []string `json:"locks"`
	// Was is the value to restore. It is absent when the switch was not set.
	Was *string `json:"was,omitempty"`
}

// HoldOf reads an object's hold. It is empty when the object is not held.
func HoldOf(obj metav1.Object) (Hold, error) {
	var hold Hold
	if obj.GetLabels()[HeldLabel] == "" {
		return hold, nil
	}
	if err := json.Unmarshal([]byte(obj.GetAnnotations()[HeldForAnnotation]), &hold); err != nil {
		return Hold{}, fmt.Errorf("annotation %s is unreadable: %w", HeldForAnnotation, err)
	}
	return hold, nil
}

// Locks returns every lock that the hold serves; one may appear twice.
func (h Hold) Locks() []string {
	var locks []string
	for _, held := range []*HeldSwitch{h.Skip, h.Pause} {
		if held != nil {
			locks = append(locks, held.Locks...)
		}
	}
	return locks
}

// Contest records that a manager is stalled because it may not claim an object.
//
// +kubebuilder:object:generate=false
type Contest struct {
	// Claimant is the stalled manager, as Kind/namespace/name.
	Claimant string `json:"claimant"`
	// Owner is the manager that the denial named.
	Owner string `json:"owner"`
	// LetGo is true once the owner has tried to prune the object.
	LetGo bool `json:"letGo,omitempty"`
}

// ContestOf reads an object's contest. An unreadable record is no contest.
func ContestOf(obj metav1.Object) (Contest, bool) {
	var contest Contest
	record, found := obj.GetAnnotations()[ContestedByAnnotation]
	if !found || json.Unmarshal([]byte(record), &contest) != nil {
		return Contest{}, false
	}
	return contest, contest.Claimant != ""
}
