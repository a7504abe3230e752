package guard

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Flux is refused at its dry-run, which must leave no trace. The only record of the denial is then
// the manager's Ready condition, which quotes it. This file reads a denial back from there.
//
// It reads the code in brackets, and the names that have the form Kind/namespace/name. So the wording
// is free, as long as a denial names its object first, and next the manager that is in the way.

// The API server puts the webhook's quoted name before a denial, and before the cause of a failed call.
const (
	webhookSuffix = "." + v1alpha1.Group + `"`
	deniedPhrase  = " denied the request: "
)

// QuotedDenial is a denial as a manager's failure has it.
type QuotedDenial struct {
	// Code is empty for a denial by a release that wrote no codes.
	Code Code
	// Names are the objects and managers that the denial names, in its order.
	Names []objmeta.Ref
}

// isOf reports whether the denial is about an object, and has one of some codes.
func (d QuotedDenial) isOf(id objmeta.ID, codes ...Code) bool {
	return slices.Contains(codes, d.Code) && len(d.Names) > 0 && d.Names[0] == id.Ref()
}

// DenialsIn returns the denials of a manager's last attempt. A prune and a Helm release may have several.
func DenialsIn(m *flux.Manager) (denials []QuotedDenial) {
	_, rest, _ := cutAtWebhook(m.Failure)
	rest, isDenied := strings.CutPrefix(rest, deniedPhrase)
	if !isDenied {
		return nil
	}
	for i, word := range wordsOf(rest) {
		if code, _ := cutCode(word + " "); code != "" || i == 0 {
			denials = append(denials, QuotedDenial{Code: code})
		}
		if name, isName := parseName(word); isName {
			last := &denials[len(denials)-1]
			last.Names = append(last.Names, name)
		}
	}
	return denials
}

// cutCode is the inverse of [Verdict.Message]. It returns no code, and the whole message, if that starts with none.
func cutCode(message string) (Code, string) {
	head, denial, found := strings.Cut(message, "] ")
	if code, isBracketed := strings.CutPrefix(head, "["); found && isBracketed && slices.Contains(Codes(), Code(code)) {
		return Code(code), denial
	}
	return "", message
}

// wordsOf leaves out users' text, which is in quotes and could imitate a code or a name.
func wordsOf(text string) (words []string) {
	for text != "" {
		plain, _, _ := strings.Cut(text, `"`)
		words = append(words, strings.FieldsFunc(plain, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;()", r) })...)
		quoted, err := strconv.QuotedPrefix(text[len(plain):])
		if err != nil {
			break // The text has ended, or was cut off inside a quote.
		}
		text = text[len(plain)+len(quoted):]
	}
	return words
}

func parseName(word string) (objmeta.Ref, bool) {
	if !strings.Contains(word, "/") || !unicode.IsUpper(rune(word[0])) {
		return objmeta.Ref{}, false
	}
	ref, err := objmeta.ParseRef(strings.TrimRight(word, ".:]"))
	return ref, err == nil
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

// WasRefused reports whether fluxguard refused a manager's last attempt, or could not be reached for it.
func WasRefused(m *flux.Manager) bool {
	if m.Failure == "" { // Each delete of a prune asks this of every manager.
		return false
	}
	_, _, found := cutAtWebhook(m.Failure)
	return found
}

// RefusalOf returns the denial that a manager quotes, without its code and the words that Flux and the API server put before that.
func RefusalOf(m *flux.Manager) string {
	if _, message, found := strings.Cut(m.Failure, webhookSuffix+deniedPhrase); found {
		_, denial := cutCode(message)
		return strings.TrimRight(denial, "; \n") // Flux ends each refused delete with a semicolon.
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

// WasRefusedOver reports whether a manager's last attempt was refused, and Flux or the denial names an object.
func WasRefusedOver(m *flux.Manager, id objmeta.ID) bool {
	return slices.Contains(namesInRefusal(m), id.Ref())
}

// WasRefusedIn is [WasRefusedOver] for any object in a namespace.
func WasRefusedIn(m *flux.Manager, namespace string) bool {
	return namespace != "" && slices.ContainsFunc(namesInRefusal(m), func(name objmeta.Ref) bool { return name.Namespace == namespace })
}

func namesInRefusal(m *flux.Manager) (names []objmeta.Ref) {
	before, after, wasRefused := cutAtWebhook(m.Failure)
	if !wasRefused {
		return nil
	}
	for _, word := range slices.Concat(wordsOf(before), wordsOf(after)) {
		if name, isName := parseName(word); isName {
			names = append(names, name)
		}
	}
	return names
}

// WasRefusedDeletion reports whether a manager waits to delete something.
func WasRefusedDeletion(m *flux.Manager) bool { return WasRefused(m) && failedToPrune(m) }

// WasRefusedDeletionOf reports whether a manager waits to delete a Namespace because of what is in it.
func WasRefusedDeletionOf(m *flux.Manager, namespace objmeta.ID) bool {
	return failedToPrune(m) && slices.ContainsFunc(DenialsIn(m), func(d QuotedDenial) bool {
		return d.isOf(namespace, CodeContainsLocked, CodeInUse, CodeFrozen)
	})
}

// RefusedDeleteNote returns what stands in for the Ready condition of a manager that is being deleted, which quotes no denial.
func RefusedDeleteNote(m *flux.Manager, check Check, verdict Verdict) Note {
	failure := `delete failed: admission webhook "` + string(check) + webhookSuffix + deniedPhrase + verdict.Message()
	return Note{Manager: m.ID, Key: v1alpha1.RefusedDeleteAnnotation, Value: failure}
}

// ContestsOf returns the claims that a manager was last refused.
func ContestsOf(m *flux.Manager) (contests []Contest) {
	if !IsStalled(m) {
		return nil
	}
	for _, denial := range DenialsIn(m) {
		if !slices.Contains([]Code{CodeOwnedByAnother, CodeEditByNonOwner, CodeReleaseShared}, denial.Code) || len(denial.Names) == 0 {
			continue
		}
		contest := Contest{Object: denial.Names[0], Claimant: m.Ref()}
		if len(denial.Names) > 1 && denial.Names[1] != m.Ref() { // An owner such as Terraform has no name.
			contest.Owner = denial.Names[1]
		}
		contests = append(contests, contest)
	}
	return contests
}

// triedToPrune reports whether a manager was last refused the prune of an object because of a contest.
// It serves the kinds on which no contest can be recorded.
func triedToPrune(m *flux.Manager, id objmeta.ID) bool {
	return slices.ContainsFunc(DenialsIn(m), func(d QuotedDenial) bool { return d.isOf(id, CodeContested) })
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
