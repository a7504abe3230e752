package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ConditionEnforced is true once the API server refuses the entry's images.
const ConditionEnforced = "Enforced"

// PoisonImage bans a container image: writes that introduce it are refused.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=poison
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Image",type=string,JSONPath=`.spec.image`
// +kubebuilder:printcolumn:name="Enforced",type=string,JSONPath=`.status.conditions[?(@.type=="Enforced")].status`
// +kubebuilder:printcolumn:name="Expires",type=string,JSONPath=`.spec.expires`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.spec.reason`
type PoisonImage struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec PoisonImageSpec `json:"spec"`
	// +optional
	Status PoisonImageStatus `json:"status,omitzero"`
}

// PoisonImageSpec says which images are banned, where, and for how long.
type PoisonImageSpec struct {
	// Image is a repository alone (every tag), or one with :tag, :glob or @digest.
	// A repository that ends in /* stands for every one under that prefix.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Image string `json:"image"`

	// AnyRegistry matches the repository's path at the end of any reference, so also in mirrors and pull-through caches.
	// +optional
	AnyRegistry bool `json:"anyRegistry,omitempty"`

	// Reason is quoted in every denial.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Reason string `json:"reason,omitempty"`

	// Semver narrows the entry to tags in a range, such as ">=1.4.0 <1.4.3".
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Semver string `json:"semver,omitempty"`

	// Digests are banned as well, in any registry.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=135
	// +listType=set
	// +optional
	Digests []string `json:"digests,omitempty"`

	// Expires is the time at which the entry stops counting.
	// +optional
	Expires *metav1.Time `json:"expires,omitempty"`

	// NamespaceSelector limits the entry to some Namespaces. The default is all.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// Strict also refuses the Pods that replace those of a workload that
	// already runs the image. That workload then runs down.
	// +optional
	Strict bool `json:"strict,omitempty"`

	// ExcludeFromAutomation adds the banned tags to the exclusions of each ImageRepository of the image,
	// for as long as the entry counts. Image automation then commits the best remaining tag, which may be an older one.
	// +optional
	ExcludeFromAutomation bool `json:"excludeFromAutomation,omitempty"`
}

// PoisonImageStatus says whether the entry is in force.
type PoisonImageStatus struct {
	// Conditions holds Enforced.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// PoisonImageList is a list of PoisonImages.
//
// +kubebuilder:object:root=true
type PoisonImageList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []PoisonImage `json:"items"`
}
