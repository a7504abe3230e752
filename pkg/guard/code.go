package guard

// Code is the reason code, which names the cause of a denial or a warning. Unlike the message
// it never changes, so scripts and alerts can go by it. docs/reference/reason-codes.md explains each.
type Code string

// The codes of the lock rule.
const (
	CodeLocked            Code = "Locked"
	CodeLockInvalid       Code = "LockInvalid"
	CodeLockOfAnotherUser Code = "LockOfAnotherUser"
	CodeLockWouldBeLost   Code = "LockWouldBeLost"
	CodeLockExpired       Code = "LockExpired"
	CodeFrozen            Code = "Frozen"
	CodeContainsLocked    Code = "ContainsLocked"
	CodeNeededByLocked    Code = "NeededByLocked"
	CodeHeld              Code = "Held"

	CodeFreezeInvalid      Code = "FreezeInvalid"
	CodeExemptionInvalid   Code = "ExemptionInvalid"
	CodeExemptionForbidden Code = "ExemptionForbidden"

	CodeGateClosed  Code = "GateClosed"
	CodeGateInvalid Code = "GateInvalid"
)

// The codes of the poison rule.
const (
	CodeImageBanned        Code = "ImageBanned"
	CodePoisonImageInvalid Code = "PoisonImageInvalid"
)

// The codes of the owner rule.
const (
	CodeOwnedByAnother   Code = "OwnedByAnother"
	CodeEditByNonOwner   Code = "EditByNonOwner"
	CodeDeleteByNonOwner Code = "DeleteByNonOwner"
	CodeManagedByAnother Code = "ManagedByAnother"
	CodeInUse            Code = "InUse"
	CodeFluxNamespace    Code = "FluxNamespace"
	CodeTransferInvalid  Code = "TransferInvalid"
	CodeTransferred      Code = "Transferred"
	CodeJustTaken        Code = "JustTaken"
	CodeContested        Code = "Contested"
	CodeMayBeMoving      Code = "MayBeMoving"
	CodeReleaseShared    Code = "ReleaseShared"
)

// The codes of the protect rule.
const (
	CodeProtected             Code = "Protected"
	CodeContainsProtected     Code = "ContainsProtected"
	CodeProtectionInvalid     Code = "ProtectionInvalid"
	CodeProtectionIncomplete  Code = "ProtectionIncomplete"
	CodeProtectionWouldBeLost Code = "ProtectionWouldBeLost"
	CodeStoresData            Code = "StoresData"
)

// The codes of the release rule itself. A refused release has the code of its first denial.
const (
	CodeReleaseUnreadable Code = "ReleaseUnreadable"
	CodeReleaseUnjudged   Code = "ReleaseUnjudged"
)

// Codes returns every code.
func Codes() []Code {
	return []Code{
		CodeLocked, CodeLockInvalid, CodeLockOfAnotherUser, CodeLockWouldBeLost, CodeLockExpired, CodeFrozen,
		CodeContainsLocked, CodeNeededByLocked, CodeHeld, CodeFreezeInvalid, CodeExemptionInvalid, CodeExemptionForbidden,
		CodeGateClosed, CodeGateInvalid, CodeImageBanned, CodePoisonImageInvalid,
		CodeOwnedByAnother, CodeEditByNonOwner, CodeDeleteByNonOwner, CodeManagedByAnother, CodeInUse, CodeFluxNamespace,
		CodeTransferInvalid, CodeTransferred, CodeJustTaken, CodeContested, CodeMayBeMoving, CodeReleaseShared,
		CodeProtected, CodeContainsProtected, CodeProtectionInvalid, CodeProtectionIncomplete, CodeProtectionWouldBeLost, CodeStoresData,
		CodeReleaseUnreadable, CodeReleaseUnjudged,
	}
}
