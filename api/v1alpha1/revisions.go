package v1alpha1

// The keys of a pin. The lock of the pinned Kustomization has the first three, and the copy of its source has the others.
const (
	// LockPinAnnotation is the revision at which a locked Kustomization is pinned.
	LockPinAnnotation = "fluxguard.io/lock-pin"
	// LockPinFromAnnotation has the revisions that the pin has rolled back from, separated by commas.
	LockPinFromAnnotation = "fluxguard.io/lock-pin-from"
	// PinPendingAnnotation is the time until which a plugin is making or moving the pin.
	PinPendingAnnotation = "fluxguard.io/pin-pending"
	// CopyLabel is "true" on a copy of a source that the plugin has made for a pin or a preview.
	CopyLabel = "fluxguard.io/copy"
	// CopyForAnnotation names what the copy was made for, in the format of a Flux inventory id.
	CopyForAnnotation = "fluxguard.io/copy-for"
)

// The keys of a gate, which is a GitRepository or an OCIRepository. Its spec.ref.commit or spec.ref.digest is the approved revision.
const (
	// GatedLabel is "true" on a gate.
	GatedLabel = "fluxguard.io/gated"
	// FollowsAnnotation is the name of the source, of the same kind and namespace, that shows what is waiting.
	FollowsAnnotation = "fluxguard.io/follows"
	// ApprovedByAnnotation is the user who has moved the gate last. The webhook verifies it.
	ApprovedByAnnotation = "fluxguard.io/approved-by"
	// ApprovedAtAnnotation is the time of that approval, in RFC 3339.
	ApprovedAtAnnotation = "fluxguard.io/approved-at"
	// ApprovalReasonAnnotation is the approver's message.
	ApprovalReasonAnnotation = "fluxguard.io/approval-reason"
)

// GateAnnotations returns the annotations of a gate that only an approver may change.
func GateAnnotations() []string {
	return []string{FollowsAnnotation, ApprovedByAnnotation, ApprovedAtAnnotation, ApprovalReasonAnnotation}
}

// The keys of a ban that keeps image automation from selecting its image.
const (
	// ExcludesLabel is "true" on an ImageRepository whose spec.exclusionList has an item of a ban.
	ExcludesLabel = "fluxguard.io/excludes"
	// ExclusionPendingAnnotation, on a PoisonImage, is the time until which a plugin is trying the exclusion out.
	ExclusionPendingAnnotation = "fluxguard.io/exclusion-pending"
)

// The actions of gates and pins.
const (
	// Approved is a gate or a pin that has moved to a revision.
	Approved Action = "approved"
	// Waiting is a revision that has come to a gate.
	Waiting Action = "waiting"
	// Ungated is a gate that was deleted, or is a plain source again.
	Ungated Action = "ungated"
)
