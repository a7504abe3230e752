package guard

import (
	"fmt"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Verdict is a rule's answer.
type Verdict struct {
	// Denial names the object, the cause and the remedy. Empty means admitted.
	Denial string
	// Code is the code of the denial, or else of the first warning.
	Code Code
	// Warnings go to the client of an admitted request.
	Warnings []string
	// Contest is to be recorded, unless the request is a dry-run: the owner has
	// tried to prune an object that another manager wants.
	Contest *Contest
	// Drops are to be recorded likewise, so that a manager leaves their objects behind.
	Drops []flux.Drop
	// Note is to be recorded likewise.
	Note *Note
	// Awaits is the peer whose attempt may end the denial at any moment. To wait for that spares a failed prune.
	Awaits objmeta.Ref
	// AsNotFound is true for the denial of one of Helm's deletes: see [Verdict.Status].
	AsNotFound bool
}

// Note is an annotation to put on a manager. An empty value removes it.
type Note struct {
	Manager    objmeta.ID
	Key, Value string
}

// Message returns the denial as clients see it, with its code in front. See refusal.go for why.
func (v Verdict) Message() string { return "[" + string(v.Code) + "] " + v.Denial }

// Denied reports whether the request is refused.
func (v Verdict) Denied() bool { return v.Denial != "" }

func deny(code Code, format string, args ...any) Verdict {
	return Verdict{Code: code, Denial: fmt.Sprintf(format, args...)}
}

// asWarning admits what a verdict refuses, and warns with the same words.
func (v Verdict) asWarning() Verdict { return Verdict{Code: v.Code, Warnings: []string{v.Denial}} }
