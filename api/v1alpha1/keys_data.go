package v1alpha1

// LeftBehindLabel is "true" on data that a manager has dropped, and that fluxguard has kept.
// It is set only once no manager lists the object, so it is safe to delete by.
const LeftBehindLabel = "fluxguard.io/left-behind"

// LeftBehindFieldManager writes LeftBehindLabel and its annotations. A Kustomization or ResourceSet erases the
// fields of a manager whose name starts with "kubectl". So the keys go in the very write that adopts the object,
// even if the new owner runs in another cluster.
const LeftBehindFieldManager = "kubectl-fluxguard"

// Annotations on an object whose deletion was refused, and that its manager is to leave behind.
const (
	// LeftBehindByAnnotation is the manager that dropped the object, as Kind/namespace/name.
	LeftBehindByAnnotation = "fluxguard.io/left-behind-by"
	// LeftBehindAtAnnotation is an RFC 3339 time.
	LeftBehindAtAnnotation = "fluxguard.io/left-behind-at"
	// LeftBehindByVersionAnnotation is the resourceVersion that the manager had then. It is absent for a manager in another cluster.
	LeftBehindByVersionAnnotation = "fluxguard.io/left-behind-by-version"
	// LeftBehindSenderAnnotation is the user of the refused delete, for a manager in another cluster.
	LeftBehindSenderAnnotation = "fluxguard.io/left-behind-sender"
	// LeftBehindForAnnotation is on an object that is kept only because another manager has taken it. It names that manager.
	LeftBehindForAnnotation = "fluxguard.io/left-behind-for"
	// RecreateRefusedAnnotation is "true" on data that its manager still declares, and tried to create anew under force.
	RecreateRefusedAnnotation = "fluxguard.io/recreate-refused"
	// LeftBehindWithAnnotation is on a volume claim whose owner was dropped, where the webhook may not label that owner.
	// It names the owner, in the format of a Flux inventory id.
	LeftBehindWithAnnotation = "fluxguard.io/left-behind-with"
)

// Annotations in which the webhook notes on a manager what Flux's own status does not show.
const (
	// PruningAnnotation is the revision that a Kustomization has applied, while its prune waits for a peer.
	PruningAnnotation = "fluxguard.io/pruning"
	// ReapplyAfterAnnotation names a manager that is deleting something which this one declares.
	// When that manager has finished, this one is asked to apply again.
	ReapplyAfterAnnotation = "fluxguard.io/reapply-after"
	// RefusedDeleteAnnotation is the last denial of a delete by a manager that is itself being deleted.
	RefusedDeleteAnnotation = "fluxguard.io/refused-delete"
	// UnprotectedByAnnotation names the manager above this one that had ProtectedLabel "false" when this one was deleted.
	UnprotectedByAnnotation = "fluxguard.io/unprotected-by"
)

// Annotations on the webhook's Deployment, which tell the history who turned a guard off or on.
const (
	// ConfiguredByAnnotation is the user who ran install.
	ConfiguredByAnnotation = "fluxguard.io/configured-by"
	// ConfiguredAnnotation says which guards that install left off.
	ConfiguredAnnotation = "fluxguard.io/configured"
)

// The actions of the history that concern data and the installation.
const (
	// LeftBehind is data that a manager has dropped, and that fluxguard has kept.
	LeftBehind Action = "left-behind"
	// Configured is a guard that was turned off, or on again.
	Configured Action = "configured"
)
