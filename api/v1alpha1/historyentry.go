package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// HistoryEntry is one thing that happened to a lock, a freeze, an exemption, a protection, a transfer or a ban. The webhook writes it into its own namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name="Time",type=date,JSONPath=`.spec.time`
// +kubebuilder:printcolumn:name="Action",type=string,JSONPath=`.spec.action`
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=`.spec.object.kind`
// +kubebuilder:printcolumn:name="Object",type=string,JSONPath=`.spec.object.name`
// +kubebuilder:printcolumn:name="User",type=string,JSONPath=`.spec.user`
type HistoryEntry struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="history cannot be rewritten"
	Spec Fact `json:"spec"`
}

// Action is what a fact tells of. A reader must allow for further values.
type Action string

// The actions.
const (
	Locked   Action = "locked"
	Extended Action = "extended"
	// Overrode is a change to another user's lock, or its end.
	Overrode Action = "overrode"
	Unlocked Action = "unlocked"
	// Ending is a lock that expires soon.
	Ending Action = "ending"
	// Expired is for a lock, a ban or an exemption.
	Expired        Action = "expired"
	Protected      Action = "protected"
	Unprotected    Action = "unprotected"
	Transferred    Action = "transferred"
	TransferUndone Action = "transfer-undone"
	Banned         Action = "banned"
	Unbanned       Action = "unbanned"
	// Scheduled and Unscheduled are writes of a Freeze. Started and Ended are the edges of one of its windows.
	Scheduled   Action = "scheduled"
	Unscheduled Action = "unscheduled"
	Started     Action = "started"
	Ended       Action = "ended"
	Exempted    Action = "exempted"
	Unexempted  Action = "unexempted"
	// Dropped says that entries up to its time were pruned. Its object is their Namespace, their kind alone, or empty for all entries.
	Dropped Action = "dropped"
)

// Fact says who did what to which object, when and why.
type Fact struct {
	Time   metav1.MicroTime `json:"time"`
	Action Action           `json:"action"`
	Object FactObject       `json:"object"`

	// User is the one that the API server authenticated. It is empty where only time has passed.
	// +optional
	User string `json:"user,omitempty"`
	// Unverified is true where two callers have claimed the change, so that User and Manager may be wrong.
	// +optional
	Unverified bool `json:"unverified,omitempty"`
	// Manager is set for a change that came from Git, as Kind/namespace/name.
	// +optional
	Manager string `json:"manager,omitempty"`
	// Revision is what Manager was applying.
	// +optional
	Revision string `json:"revision,omitempty"`
	// Reason is the message of the lock, the protection or the ban.
	// +optional
	Reason string `json:"reason,omitempty"`
	// Detail has the rest, such as an expiry, a new owner or an image.
	// +optional
	Detail string `json:"detail,omitempty"`
}

// FactObject names an object, which may be long gone.
type FactObject struct {
	// +optional
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	// +optional
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// HistoryEntryList is a list of HistoryEntries.
//
// +kubebuilder:object:root=true
type HistoryEntryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []HistoryEntry `json:"items"`
}
