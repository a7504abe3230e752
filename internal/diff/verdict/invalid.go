package verdict

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/validate"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// kindIn is a kind in one cluster.
type kindIn struct {
	cluster string
	schema.GroupKind
}

// definitions are the CRDs of one side.
type definitions map[kindIn]*unstructured.Unstructured

func definitionsOf(state State, supplied []*unstructured.Unstructured) definitions {
	found := definitions{}
	for _, object := range supplied {
		if objmeta.IDOf(object).GroupKind() == objmeta.CRDKind() {
			found[kindIn{"", validate.DefinedKind(object)}] = object
		}
	}
	for _, object := range state.Objects {
		if object.GroupKind() == objmeta.CRDKind() {
			found[kindIn{object.Cluster, validate.DefinedKind(object.Content)}] = object.Content
		}
	}
	return found
}

func (d definitions) of(object *Object) *unstructured.Unstructured {
	return d[kindIn{object.Cluster, object.GroupKind()}]
}

// findInvalidObjects reports the objects that the API server will refuse for what they are.
// It looks at those that change, and at those whose CRD changes.
func (j *judge) findInvalidObjects(ctx context.Context, supplied []*unstructured.Unstructured) {
	before, after := definitionsOf(j.Before, supplied), definitionsOf(j.After, supplied)
	redefined := sets.New[*unstructured.Unstructured]()
	for kind, crd := range after {
		if before[kind] != nil && before[kind] != crd && !reflect.DeepEqual(before[kind], crd) {
			redefined.Insert(crd)
		}
	}
	var withoutSchema int
	kinds := sets.New[string]()
	for _, is := range j.After.Objects {
		var was *Object
		if claims := j.before.claims[is.Key]; len(claims) > 0 {
			was = cmp.Or(j.before.claimBy(is.Manager, is.Key), claims[0])
		}
		isSame := was != nil && isUnchanged(was, is)
		isSent := !j.isSkipped(is) && (was == nil || j.isPatched(is) || is.IsOutsideRelease)
		if !isSent || is.Manager.Kind == flux.ArtifactGenerator || isSame && !redefined.Has(after.of(is)) {
			continue
		}
		problems, hasSchema := j.problemsOf(ctx, is, after, j.patched(is))
		if !hasSchema {
			withoutSchema++
			kinds.Insert(is.Kind)
		}
		if isSame { // The API server lets a stored value stay as it is, whatever the new schema says of it.
			problems = slices.DeleteFunc(problems, func(p validate.Problem) bool { return p.Cause == validate.Invalid })
		}
		var earlier []validate.Problem
		if was != nil && len(problems) > 0 {
			earlier, _ = j.problemsOf(ctx, was, before, nil)
		}
		j.reportProblems(is, problems, earlier)
	}
	if withoutSchema > 0 {
		j.Notes = append(j.Notes, fmt.Sprintf("only the metadata of %s was validated, for lack of a CRD (%s). To add CRDs: diff: {supply: [FILE]}",
			text.Count(withoutSchema, "changed object"), strings.Join(sets.List(kinds), ", ")))
	}
}

// patched returns the manifest that a write will be laid over. It is nil if the write creates the object, or force may.
func (j *judge) patched(is *Object) *unstructured.Unstructured {
	if was := j.predecessor(is); was != nil && j.isPatched(is) && !j.isForced(is) && is.Manager != (Key{}) {
		return was.Content
	}
	return nil
}

func (j *judge) problemsOf(ctx context.Context, object *Object, crds definitions, old *unstructured.Unstructured) ([]validate.Problem, bool) {
	write := validate.Write{Object: object.Content, Old: old, CRD: crds.of(object), HasVariables: j.WithVariables.Has(object.Manager)}
	problems, hasSchema := j.Validator.Check(ctx, write)
	switch object.Manager.Kind {
	case flux.Kustomization, flux.ResourceSet:
		if object.Content.GetNamespace() == "" && j.Validator.IsNamespaced(object.Content, write.CRD) {
			problems = append(problems, validate.Problem{Field: "metadata.namespace", Detail: "required value, unless a kustomization.yaml or targetNamespace sets it"})
		}
	case flux.HelmRelease:
		if j.appliesClientSide(object.Manager) {
			problems = slices.DeleteFunc(problems, func(p validate.Problem) bool { return p.Cause.IsOnlyServerSide() })
		}
	}
	return problems, hasSchema
}

// appliesClientSide reports whether a HelmRelease has turned server-side apply off. An upgrade follows the install unless it says otherwise.
func (j *judge) appliesClientSide(release Key) bool {
	definition := cmp.Or(j.After.Managers[release], j.Before.Managers[release])
	isOn, isSet, _ := unstructured.NestedBool(definition.Object, "spec", "install", "serverSideApply")
	upgrade, _, _ := unstructured.NestedString(definition.Object, "spec", "upgrade", "serverSideApply")
	if j.before.managers[release] != nil && upgrade != "" && upgrade != "auto" {
		return upgrade == "disabled"
	}
	return isSet && !isOn
}

// reportProblems makes a finding of the problems that are new, and a note of the others.
func (j *judge) reportProblems(is *Object, problems, earlier []validate.Problem) {
	// A value that is left out can make a sound chart render an empty field.
	lacksValues := is.Manager.Kind == flux.HelmRelease && j.Guessed.Has(is.Manager)
	var added, doubtful, kept []validate.Problem
	for _, problem := range problems {
		switch {
		case slices.ContainsFunc(earlier, problem.IsLike):
			kept = append(kept, problem)
		case lacksValues && problem.Cause == validate.Invalid:
			doubtful = append(doubtful, problem)
		default:
			added = append(added, problem)
		}
	}
	if len(added) > 0 {
		j.report(changeset.Refused, is.Path, "%s is invalid: %s", is.Key, describe(added))
	}
	if len(doubtful) > 0 {
		j.note(is.Key, "it is invalid without the values that are out of reach: %s", describe(doubtful))
		j.IsPartial = true
	}
	if len(kept) > 0 {
		j.note(is.Key, "it is invalid as it was before the change: %s", describe(kept))
	}
}

func describe(problems []validate.Problem) string {
	const shown = 3
	if len(problems) > shown {
		return fmt.Sprintf("%s; and %d more", text.Join(problems[:shown], "; "), len(problems)-shown)
	}
	return text.Join(problems, "; ")
}
