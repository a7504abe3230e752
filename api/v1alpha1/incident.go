package v1alpha1

const (
	// UnlockRevisionAnnotation tells the history which revisions of the sources an unlock has shown, with commas.
	// The write that lifts the lock sets it, and the next write removes it.
	UnlockRevisionAnnotation = "fluxguard.io/unlock-revision"
	// AbandonedAnnotation lists, with commas, the hashes of the pod templates that rollbacks of a workload
	// have left. It outlasts the lock, so that a later rollback passes over them.
	AbandonedAnnotation = "fluxguard.io/abandoned-revisions"
)

// TookOver is a lock that has become another user's, and is otherwise as it was.
const TookOver Action = "took-over"
