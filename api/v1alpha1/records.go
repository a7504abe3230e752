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
	// Resume is set once the last lock has gone, while the pause waits for the
	// object's parent to apply it.
	Resume *Resume `json:"resume,omitempty"`
	// Relocked is true when a lock took up a pause that was ending. Even if that lock is
	// never finished, the pause then ends in order.
	Relocked bool `json:"relocked,omitempty"`
	// Upgrade is true on a HelmRelease whose objects were changed under a lock.
	// Helm sees no change to make, so the end of the pause forces an upgrade.
	Upgrade bool `json:"upgrade,omitempty"`
}

// Resume is the progress of a pause that is ending.
//
// +kubebuilder:object:generate=false
type Resume struct {
	// Generation is the object's when the last lock went.
	Generation int64 `json:"generation,omitempty"`
	// ParentRequest is the last reconcile request that the parent had when it was
	// first seen idle. Any attempt after that, or for a later request, sees the object.
	ParentRequest *string `json:"parentRequest,omitempty"`
}

// Keep records the switches that keep an object from being deleted. It is
// stored apart from Hold, because earlier releases rewrite that record and drop
// the fields that they do not know.
//
// +kubebuilder:object:generate=false
type Keep struct {
	// Kustomize is kustomize-controller's opt-out from pruning.
	Kustomize *HeldSwitch `json:"kustomize,omitempty"`
	// Operator is Flux Operator's.
	Operator *HeldSwitch `json:"operator,omitempty"`
	// Helm is Helm's resource policy.
	Helm *HeldSwitch `json:"helm,omitempty"`
	// ContainsProtected is ContainsProtectedLabel.
	ContainsProtected *HeldSwitch `json:"containsProtected,omitempty"`
	// RunsForExemption is RunsForExemptionLabel.
	RunsForExemption *HeldSwitch `json:"runsForExemption,omitempty"`
}

// HeldSwitch is a switch that is turned on for some reasons.
//
// +kubebuilder:object:generate=false
type HeldSwitch struct {
	// Locks names the locked objects, in the format of a Flux inventory id.
	Locks []string `json:"locks"`
	// Causes has the reasons that are no locks, as KIND:INVENTORY-ID. They stand
	// apart because earlier releases lift any entry of Locks that is not locked.
	Causes []string `json:"reasons,omitempty"`
	// Was is the value to restore. It is absent when the switch was not set.
	Was *string `json:"was,omitempty"`
}

// KeepOf reads what keeps an object. A record that is missing or unreadable is
// empty: kubectl rollout undo replaces annotations, and nothing refuses that.
func KeepOf(obj metav1.Object) Keep {
	var keep Keep
	if obj.GetLabels()[KeptLabel] == "" || json.Unmarshal([]byte(obj.GetAnnotations()[KeptForAnnotation]), &keep) != nil {
		return Keep{}
	}
	return keep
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
	// OwnerDropped is true once the owner has tried to prune the object.
	OwnerDropped bool `json:"letGo,omitempty"`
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
