package changeset

import (
	"cmp"
	"slices"

	"github.com/fluxguard/fluxguard/pkg/guard"
)

// FindingKind is a kind of trouble that a change brings in.
type FindingKind string

// The kinds of finding.
const (
	// Refused is a write that fluxguard or the API server will not accept.
	Refused FindingKind = "refused"
	// DataLoss is a Namespace, volume claim, volume or CRD that will or may be deleted.
	DataLoss FindingKind = "data-loss"
	// Conflict is an object or a Helm release that two managers will claim.
	Conflict FindingKind = "conflict"
	// Broken is a reference that will dangle, or a cycle of dependsOn.
	Broken FindingKind = "broken"
	// Unrendered is a changed manifest or chart that nothing was seen to render.
	Unrendered FindingKind = "unrendered"
	// Configuration is an edit of the file that configures the check, which may hide other findings.
	Configuration FindingKind = "configuration"
)

// FindingKinds returns every kind, the worst first.
func FindingKinds() []FindingKind {
	return []FindingKind{DataLoss, Refused, Conflict, Broken, Unrendered, Configuration}
}

// Finding is one piece of trouble.
type Finding struct {
	Kind FindingKind `json:"kind"`
	// Path is that of the object's File. For Unrendered and Configuration it is a path in the repository.
	Path string `json:"path"`
	// Message names the object, the cause and the remedy.
	Message string `json:"message"`
	// Code is set if it is fluxguard that refuses.
	Code guard.Code `json:"reason,omitempty"`
	// IsAccepted is true if the author has said that it is intended. It then fails no check.
	IsAccepted bool `json:"accepted,omitempty"`
}

// Subject returns what the finding is about: Kind/namespace/name, or a path in the repository.
func (f Finding) Subject() string {
	if f.Kind == Unrendered || f.Kind == Configuration {
		return f.Path
	}
	return idAt(f.Path).String()
}

// Compare puts the worst first, and the accepted last.
func (f Finding) Compare(other Finding) int {
	rank := func(f Finding) int {
		if f.IsAccepted {
			return len(FindingKinds())
		}
		return slices.Index(FindingKinds(), f.Kind)
	}
	return cmp.Or(cmp.Compare(rank(f), rank(other)), cmp.Compare(f.Path, other.Path), cmp.Compare(f.Message, other.Message))
}

// Refusal returns why the cluster would not accept the write of a file. Its message is empty if it would.
func (s Section) Refusal(file File) Finding {
	if i := slices.IndexFunc(s.Findings, func(f Finding) bool { return f.Kind == Refused && f.Path == file.Path }); i >= 0 {
		return s.Findings[i]
	}
	return Finding{}
}

// Sort orders all of a section, and drops what it says twice.
func (s *Section) Sort() {
	slices.SortStableFunc(s.Files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	s.Findings = slices.Compact(slices.SortedFunc(slices.Values(s.Findings), Finding.Compare))
	s.Notes = slices.Compact(slices.Sorted(slices.Values(s.Notes)))
	s.Errors = slices.Compact(slices.Sorted(slices.Values(s.Errors)))
}
