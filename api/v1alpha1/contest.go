package v1alpha1

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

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
