// Package validate tells whether the API server would accept an object, without asking one.
//
// Kubernetes' own kinds are decoded into their Go types, and checked against the rules that people
// break most: the API server's own rules are not published as a library. Custom resources are
// checked by the API server's code for them. The package errs only to one side: what it refuses, the API server refuses.
package validate

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/fluxguard/fluxguard/internal/parallel"
)

// Cause is a class of problem.
type Cause int

// The causes. Only server-side apply is refused for the last three.
const (
	Invalid Cause = iota
	// UnknownAPI is a kind, or a version of one, that the cluster does not serve.
	UnknownAPI
	UnknownField
	// DuplicateKey is two items with one key, in a list that is merged by key.
	DuplicateKey
	// LeftoverDefault is a default in the live object that contradicts the manifest.
	LeftoverDefault
)

// IsOnlyServerSide reports whether a client-side apply would be accepted.
func (c Cause) IsOnlyServerSide() bool { return c >= UnknownField }

// Problem is one reason for the API server to refuse an object.
type Problem struct {
	Cause         Cause
	Field, Detail string
}

func (p Problem) String() string { return strings.TrimPrefix(p.Field+": "+p.Detail, ": ") }

// IsLike reports whether two problems are the same but for their positions in lists.
func (p Problem) IsLike(other Problem) bool {
	index := regexp.MustCompile(`\[\d+\]`)
	return index.ReplaceAllString(p.String(), "") == index.ReplaceAllString(other.String(), "")
}

// Write is an object on its way to the API server.
type Write struct {
	// Old is the manifest that was applied before. It is nil for a new object.
	Object, Old *unstructured.Unstructured
	// CRD is the definition of the object's kind. It is nil if none is at hand.
	CRD *unstructured.Unstructured
	// HasVariables is true if a ${NAME} in the object stands for a value that is not known.
	HasVariables bool
}

// Validator is safe for concurrent use.
type Validator struct {
	kubeVersion *version.Version
	schemas     parallel.Memo[schemaKey, *customSchema]
	builtInCRDs parallel.Memo[schema.GroupKind, *unstructured.Unstructured]
}

// New returns a Validator for a version of Kubernetes. Without one, it refuses only the APIs that no supported version has.
func New(kubeVersion *version.Version) *Validator {
	const oldestSupportedMinor = 30
	return &Validator{kubeVersion: cmp.Or(kubeVersion, version.MajorMinor(1, oldestSupportedMinor))}
}

// Check returns the problems of a write. hasSchema is false if only the metadata could be checked.
func (v *Validator) Check(ctx context.Context, write Write) (problems []Problem, hasSchema bool) {
	object, unknown := withoutUnknowns(write.Object, write.HasVariables)
	if unknown.touch("apiVersion") || unknown.touch("kind") {
		return nil, false
	}
	var old *unstructured.Unstructured
	if write.Old != nil && write.Old.GetAPIVersion() == object.GetAPIVersion() {
		old, _ = withoutUnknowns(write.Old, write.HasVariables)
	}
	problems = checkMetadata(object)
	var more []Problem
	if write.CRD == nil && isBuiltIn(object.GroupVersionKind().Group) {
		more, hasSchema = v.checkBuiltIn(ctx, object, old)
	} else {
		more, hasSchema = v.checkCustom(ctx, object, old, write.CRD)
	}
	problems = slices.DeleteFunc(append(problems, more...), func(p Problem) bool { return p.Cause == Invalid && unknown.touch(p.Field) })
	slices.SortFunc(problems, func(a, b Problem) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(problems), hasSchema
}

// problemsOf leaves out the values, which may be secret. The diff shows them.
func problemsOf(errs field.ErrorList) (problems []Problem) {
	for _, err := range errs {
		problem := Problem{Field: strings.TrimPrefix(err.Field, "<nil>"), Detail: strings.TrimPrefix(err.Detail, err.Field+" in body ")}
		switch {
		case problem.Detail == "":
			problem.Detail = strings.ToLower(err.Type.String())
		case err.Type == field.ErrorTypeRequired:
			problem.Detail = "required value: " + problem.Detail
		}
		// Kubernetes explains a name's form three times over.
		problem.Detail, _, _ = strings.Cut(problem.Detail, " (e.g. ")
		problems = append(problems, problem)
	}
	return problems
}

func unknownFields(paths []string) (problems []Problem) {
	for _, path := range paths {
		problems = append(problems, Problem{UnknownField, path, "unknown field"})
	}
	return problems
}
