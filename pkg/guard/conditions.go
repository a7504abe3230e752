package guard

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Flux is refused at its dry-run, which must leave no trace. The only record of the
// denial is then the manager's Ready condition, which quotes it. This file writes
// the phrases that are read back from there, and reads them.
//
// Every release reads what earlier ones wrote, so the phrases must not change.
const (
	ownedByPhrase         = " is owned by "
	keptForPhrase         = " is kept for "
	cannotBeDeletedPhrase = " cannot be deleted"

	// The API server puts the webhook's quoted name before a denial, and before the cause of a failed call.
	webhookSuffix = "." + v1alpha1.Group + `"`
)

// ownedBy starts the denial of a claim. [ContestsOf] reads it back.
func ownedBy(object, owner objmeta.Ref) string {
	return object.String() + ownedByPhrase + owner.String() + ","
}

// keptFor starts the denial of a contested object's prune. triedToPrune reads it back.
func keptFor(object objmeta.ID, claimant objmeta.Ref) string {
	return object.String() + keptForPhrase + claimant.String() + ", which may now claim it"
}

// cannotBeDeleted starts a denial that is about what a Namespace contains, or who uses an object.
// [WasRefusedDeletionOf] reads it back.
func cannotBeDeleted(object objmeta.ID) string { return object.String() + cannotBeDeletedPhrase }

// WasRefused reports whether fluxguard refused a manager's last attempt, or could not be reached for it.
func WasRefused(m *flux.Manager) bool {
	_, _, found := cutAtWebhook(m.Failure)
	return found
}

// cutAtWebhook cuts a message at the name of a webhook of ours that has refused a write or was not reached.
// Other names end alike, such as that of the CRD "poisonimages.fluxguard.io".
func cutAtWebhook(message string) (before, after string, found bool) {
	for from := 0; ; {
		i := strings.Index(message[from:], webhookSuffix)
		if i < 0 {
			return message, "", false
		}
		before, after = message[:from+i], message[from+i+len(webhookSuffix):]
		beforeName := before[:max(0, strings.LastIndex(before, `"`))]
		if strings.HasPrefix(after, " denied the request") || strings.HasSuffix(beforeName, "failed calling webhook ") {
			return before, after, true
		}
		from += i + len(webhookSuffix)
	}
}

// RefusalOf returns the denial that a manager quotes, without the words that Flux and the API server put before it.
func RefusalOf(m *flux.Manager) string {
	if _, denial, found := strings.Cut(m.Failure, webhookSuffix+" denied the request: "); found {
		return denial
	}
	return m.Failure
}

// IsOutage reports whether an error's text, or a manager's failure, says that the webhook could not be reached.
func IsOutage(message string) bool {
	for found := true; found; {
		if _, message, found = cutAtWebhook(message); found && !strings.HasPrefix(message, " denied the request") {
			return true
		}
	}
	return false
}

// IsStalled reports whether a manager cannot apply because fluxguard refused
// it, or could not be reached. A refused prune is no stall: everything was
// applied before it, and two managers would otherwise wait for each other.
func IsStalled(m *flux.Manager) bool { return WasRefused(m) && !failedToPrune(m) }

// WasRefusedOver reports whether a manager's last attempt was refused with a denial that names an object.
func WasRefusedOver(m *flux.Manager, id objmeta.ID) bool {
	return WasRefused(m) && strings.Contains(m.Failure, id.String())
}

// WasRefusedDeletion reports whether a manager waits to delete something.
func WasRefusedDeletion(m *flux.Manager) bool { return WasRefused(m) && failedToPrune(m) }

// RefusedDeleteNote returns what stands in for the Ready condition of a manager that is being deleted, which quotes no denial.
func RefusedDeleteNote(m *flux.Manager, check Check, denial string) Note {
	failure := `delete failed: admission webhook "` + string(check) + webhookSuffix + " denied the request: " + denial
	return Note{Manager: m.ID, Key: v1alpha1.RefusedDeleteAnnotation, Value: failure}
}

// WasRefusedDeletionOf reports whether a manager waits to delete a Namespace because of what is in it.
func WasRefusedDeletionOf(m *flux.Manager, namespace objmeta.ID) bool {
	return WasRefusedDeletion(m) && strings.Contains(m.Failure, cannotBeDeleted(namespace))
}

// ContestsOf returns the claims that a manager was last refused.
func ContestsOf(m *flux.Manager) []Contest {
	if !IsStalled(m) {
		return nil
	}
	var contests []Contest
	for _, found := range findStatements(m, ownedByPhrase) {
		contests = append(contests, Contest{Object: found.object, Owner: found.manager, Claimant: m.Ref()})
	}
	return contests
}

// ManagersNamedIn returns the other managers that a manager's failure names.
func ManagersNamedIn(m *flux.Manager) []objmeta.Ref {
	var named []objmeta.Ref
	for word := range strings.FieldsSeq(m.Failure) {
		ref, _ := objmeta.ParseRef(strings.TrimRight(word, `.,:;]"`))
		_, isManager := flux.FindManagerKind(ref.Kind)
		if isManager && ref.Name != "" && ref != m.Ref() {
			named = append(named, ref)
		}
	}
	return named
}

// triedToPrune reports whether a manager was last refused the prune of a
// contested object. It serves the kinds on which no contest can be recorded.
func triedToPrune(m *flux.Manager, id objmeta.ID) bool {
	return slices.ContainsFunc(findStatements(m, keptForPhrase), func(found statement) bool { return found.object == id.Ref() })
}

// failedToPrune goes by the words of Flux's library, and of Helm.
func failedToPrune(m *flux.Manager) bool {
	words := fluxsWords(m)
	return m.PruneFailed || strings.Contains(words, "delete failed") || strings.Contains(words, "failed to delete resource")
}

// stalledOnNamespace goes by Flux's words, which name the object even when the webhook could not be reached.
func stalledOnNamespace(m *flux.Manager) bool {
	return IsStalled(m) && strings.Contains(fluxsWords(m), "Namespace/")
}

// fluxsWords returns the part of a manager's failure that comes before the denial.
func fluxsWords(m *flux.Manager) string {
	before, _, _ := cutAtWebhook(m.Failure)
	return before
}

// ourWords returns the denial in a manager's failure. It leaves out the users' text, which is in quotes and could imitate a phrase.
func ourWords(m *flux.Manager) string {
	_, denial, _ := cutAtWebhook(m.Failure)
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).ReplaceAllString(denial, `""`)
}

// statement is "OBJECT phrase MANAGER," in a denial.
type statement struct{ object, manager objmeta.Ref }

func findStatements(m *flux.Manager, phrase string) []statement {
	if !strings.Contains(m.Failure, phrase) {
		return nil
	}
	var found []statement
	parts := strings.Split(ourWords(m), phrase)
	for i := 1; i < len(parts); i++ {
		left := parts[i-1]
		right, _, _ := strings.Cut(parts[i], ",")
		object, objectErr := objmeta.ParseRef(left[strings.LastIndex(left, " ")+1:])
		manager, managerErr := objmeta.ParseRef(right)
		if objectErr == nil && managerErr == nil {
			found = append(found, statement{object, manager})
		}
	}
	return found
}
