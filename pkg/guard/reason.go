package guard

// Reason is the code for the cause of a denial or a warning. Unlike the message
// it never changes, so scripts and alerts can go by it. docs/reasons.md explains each.
type Reason string

// The reasons of the lock rule.
const (
	ReasonLocked            Reason = "Locked"
	ReasonLockInvalid       Reason = "LockInvalid"
	ReasonLockOfAnotherUser Reason = "LockOfAnotherUser"
	ReasonLockWouldBeLost   Reason = "LockWouldBeLost"
	ReasonLockExpired       Reason = "LockExpired"
	ReasonFrozen            Reason = "Frozen"
	ReasonContainsLocked    Reason = "ContainsLocked"
	ReasonNeededByLocked    Reason = "NeededByLocked"
	ReasonHeld              Reason = "Held"

	ReasonFreezeInvalid      Reason = "FreezeInvalid"
	ReasonExemptionInvalid   Reason = "ExemptionInvalid"
	ReasonExemptionForbidden Reason = "ExemptionForbidden"
)

// The reasons of the poison rule.
const (
	ReasonImageBanned        Reason = "ImageBanned"
	ReasonPoisonImageInvalid Reason = "PoisonImageInvalid"
)

// The reasons of the owner rule.
const (
	ReasonOwnedByAnother   Reason = "OwnedByAnother"
	ReasonEditByNonOwner   Reason = "EditByNonOwner"
	ReasonDeleteByNonOwner Reason = "DeleteByNonOwner"
	ReasonManagedByAnother Reason = "ManagedByAnother"
	ReasonInUse            Reason = "InUse"
	ReasonFluxNamespace    Reason = "FluxNamespace"
	ReasonTransferInvalid  Reason = "TransferInvalid"
	ReasonTransferred      Reason = "Transferred"
	ReasonJustTaken        Reason = "JustTaken"
	ReasonContested        Reason = "Contested"
	ReasonMayBeMoving      Reason = "MayBeMoving"
	ReasonReleaseShared    Reason = "ReleaseShared"
)

// The reasons of the protect rule.
const (
	ReasonProtected             Reason = "Protected"
	ReasonContainsProtected     Reason = "ContainsProtected"
	ReasonProtectionInvalid     Reason = "ProtectionInvalid"
	ReasonProtectionIncomplete  Reason = "ProtectionIncomplete"
	ReasonProtectionWouldBeLost Reason = "ProtectionWouldBeLost"
	ReasonStoresData            Reason = "StoresData"
)

// The reasons of the release rule itself. A refused release has the reason of its first denial.
const (
	ReasonReleaseUnreadable Reason = "ReleaseUnreadable"
	ReasonReleaseUnjudged   Reason = "ReleaseUnjudged"
)

// Reasons returns every reason.
func Reasons() []Reason {
	return []Reason{
		ReasonLocked, ReasonLockInvalid, ReasonLockOfAnotherUser, ReasonLockWouldBeLost, ReasonLockExpired, ReasonFrozen,
		ReasonContainsLocked, ReasonNeededByLocked, ReasonHeld, ReasonFreezeInvalid, ReasonExemptionInvalid, ReasonExemptionForbidden,
		ReasonImageBanned, ReasonPoisonImageInvalid,
		ReasonOwnedByAnother, ReasonEditByNonOwner, ReasonDeleteByNonOwner, ReasonManagedByAnother, ReasonInUse, ReasonFluxNamespace,
		ReasonTransferInvalid, ReasonTransferred, ReasonJustTaken, ReasonContested, ReasonMayBeMoving, ReasonReleaseShared,
		ReasonProtected, ReasonContainsProtected, ReasonProtectionInvalid, ReasonProtectionIncomplete, ReasonProtectionWouldBeLost, ReasonStoresData,
		ReasonReleaseUnreadable, ReasonReleaseUnjudged,
	}
}
