package match

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// CEL fragments. In a condition, object is null for a delete and oldObject for a create.
const (
	fieldManager     = "request.options.?fieldManager.orValue('')"
	isDelete         = "request.operation == 'DELETE'"
	isKubernetes     = "request.userInfo.username.matches('" + guard.KubernetesUsers + "')"
	isServiceAccount = "request.userInfo.username.startsWith('system:serviceaccount:')"
	isHelm           = fieldManager + " in ['helm', 'helm-controller']"
	isNamespace      = "request.kind.group == '' && request.kind.kind == 'Namespace'"
	isArtifact       = "request.kind.kind == 'ExternalArtifact'"

	// A writer that changes a field takes it from its manager, whose entry
	// shrinks and keeps its time.
	takesFields = "oldObject.metadata.?managedFields.orValue([]).exists(was, " +
		"was.manager != " + fieldManager + " && !was.manager.matches('" + guard.YieldingWriters + "') && " +
		"!object.metadata.?managedFields.orValue([]).exists(now, " +
		"now.manager == was.manager && now.operation == was.operation && now.?subresource == was.?subresource && " +
		"(now.?fieldsV1 == was.?fieldsV1 || now.?time != was.?time)))"
)

func condition(name, expression string) admissionv1.MatchCondition {
	return admissionv1.MatchCondition{Name: name, Expression: expression}
}

func notKubernetes() admissionv1.MatchCondition {
	return condition("not-by-kubernetes", "!"+isKubernetes)
}

func notFluxguard() admissionv1.MatchCondition {
	return condition("not-by-fluxguard", fmt.Sprintf("%s != '%s'", fieldManager, v1alpha1.FieldManager))
}

// changes keeps Flux's dry-runs of unchanged objects inside the API server.
func changes() admissionv1.MatchCondition {
	return condition("changes-something", "object != oldObject")
}

func notTerminating() admissionv1.MatchCondition {
	return condition("not-being-deleted", "oldObject == null || !has(oldObject.metadata.deletionTimestamp)")
}

func controlled(object string) string {
	return object + ".metadata.?ownerReferences.orValue([]).exists(ref, ref.?controller.orValue(false))"
}

// label returns the path to a label, which may be absent.
func label(key string) string { return "metadata.?labels[?" + quote(key) + "]" }

func differs(field string) string { return fmt.Sprintf("object.%s != oldObject.%[1]s", field) }

// isKind compares the kind first: that is false for most requests, and ends the evaluation.
func isKind(kind kinds.Kind) string {
	return fmt.Sprintf("request.kind.kind == %s && request.kind.group == %s", quote(kind.Kind), quote(kind.Group))
}

func isOneOf(rows []kinds.Kind) string {
	expressions := make([]string, len(rows))
	for i, kind := range rows {
		expressions[i] = isKind(kind)
	}
	return anyOf(expressions...)
}

// changesPodSpecParent is true of a change to any top-level field that leads to a pod spec, such as spec.
func changesPodSpecParent(workloads []kinds.Kind) string {
	var expressions []string
	for _, kind := range workloads {
		field, _, _ := strings.Cut(kind.PodSpec, ".")
		if expression := differs("?" + field); !slices.Contains(expressions, expression) {
			expressions = append(expressions, expression)
		}
	}
	return strings.Join(expressions, " || ")
}

func anyOf(expressions ...string) string {
	if len(expressions) == 0 {
		return "false"
	}
	return "(" + strings.Join(expressions, " || ") + ")"
}

// quote is the only way for text to get into an expression.
func quote(text string) string {
	// A Replacer would be built anew for each of a thousand poison entries.
	for _, escape := range [][2]string{{`\`, `\\`}, {`'`, `\'`}, {"\n", `\n`}, {"\r", `\r`}} {
		text = strings.ReplaceAll(text, escape[0], escape[1])
	}
	return "'" + text + "'"
}

// anyKey returns one expression for the labels among keys, and one for the annotations.
// Each is true if test is true of any of its keys. test gets the path to a key.
func anyKey(keys []objmeta.Key, test func(field string) string) []string {
	var labels, annotations, expressions []string
	for _, key := range keys {
		if key.Label != "" {
			labels = append(labels, quote(key.Label))
		} else {
			annotations = append(annotations, quote(key.Annotation))
		}
	}
	for i, names := range [][]string{labels, annotations} {
		if len(names) > 0 {
			field := "metadata.?" + []string{"labels", "annotations"}[i] + "[?key]"
			expressions = append(expressions, fmt.Sprintf("[%s].exists(key, %s)", strings.Join(names, ", "), test(field)))
		}
	}
	return expressions
}

func hadKey(field string) string { return "oldObject." + field + ".hasValue()" }

func marksOf(tools owners.Tools) []objmeta.Key {
	var keys []objmeta.Key
	for _, tool := range tools {
		keys = append(keys, tool.Marks()...)
	}
	return keys
}

// ownedBy is true of an object that one of the tools may have a claim on.
func ownedBy(tools owners.Tools) []string {
	var names []objmeta.Key
	var managers []string
	for _, tool := range tools {
		if tool.Name != (objmeta.Key{}) {
			names = append(names, tool.Name)
		}
		// Argo CD's label is too common to go by.
		if tool.Name == (objmeta.Key{}) || tool.Kind == flux.Application {
			for _, name := range tool.FieldManagers {
				managers = append(managers, strings.ReplaceAll(regexp.QuoteMeta(name), `\*`, ".*"))
			}
		}
	}
	expressions := anyKey(names, hadKey)
	if len(managers) > 0 {
		pattern := quote("^(" + strings.Join(managers, "|") + ")$")
		expressions = append(expressions, "oldObject.metadata.?managedFields.orValue([]).exists(entry, entry.manager.matches("+pattern+"))")
	}
	return expressions
}

// contends is true of what fails closed under the owner rule: a possible claim
// on an owned object, and the deletion of an owned Namespace.
func contends() string {
	tools := owners.BuiltinTools()
	transfer := []objmeta.Key{{Annotation: v1alpha1.OwnerAnnotation}}
	owned := anyOf(slices.Concat(ownedBy(tools), anyKey(transfer, hadKey), []string{
		isOneOf(oneOwnerKinds()) + " && " + controlled("oldObject"),
		isArtifact + " && oldObject.?spec.?sourceRef.hasValue()",
	})...)
	claims := anyOf(append(anyKey(append(marksOf(tools), transfer...), differs),
		differs("metadata.?ownerReferences"), isArtifact+" && "+differs("?spec.?sourceRef"), takesFields)...)
	shared := fmt.Sprintf("oldObject.metadata.?labels[?'%s'].orValue('') == 'true' && !%s", v1alpha1.SharedLabel, anyKey(transfer, hadKey)[0])
	return fmt.Sprintf("%s && (%s ? %s : !(%s) && %s)", owned, isDelete, isNamespace, shared, claims)
}

// ToolFilter returns the filter for what the owner rule sees, and admits in an
// outage: deletes, new transfers, and writes that concern the operator's own tools.
func ToolFilter(extra owners.Tools) string {
	always := append([]string{isDelete}, anyKey([]objmeta.Key{{Annotation: v1alpha1.OwnerAnnotation}}, differs)...)
	if len(extra) == 0 {
		return anyOf(always...)
	}
	return anyOf(slices.Concat(always, anyKey(marksOf(extra), differs), []string{"object != oldObject && " + anyOf(ownedBy(extra)...)})...)
}

func changesMarks() admissionv1.MatchCondition {
	return condition("changes-marks", anyOf(append(anyKey(marksOf(owners.BuiltinTools()), differs), differs("metadata.?ownerReferences"))...))
}

func fluxPrune() admissionv1.MatchCondition {
	return condition("pruned-by-flux", isServiceAccount+" && "+hasFluxMarks())
}

func hasFluxMarks() string {
	var marks []objmeta.Key
	for _, tool := range owners.BuiltinTools() {
		if (owners.Claim{Owner: objmeta.Ref{Kind: tool.Kind}}).Verifiable() {
			marks = append(marks, tool.Name)
		}
	}
	return anyOf(anyKey(marks, hadKey)...)
}

func undoesHold() admissionv1.MatchCondition {
	keys := []objmeta.Key{{Label: v1alpha1.HeldLabel}, {Label: flux.SkipKey}, {Annotation: v1alpha1.HeldForAnnotation}}
	for kind := range kinds.All {
		if key := (objmeta.Key{Annotation: kind.Pause.Annotation}); key.Annotation != "" && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return condition("touches-the-hold", anyOf(append([]string{isDelete, differs("?spec.?suspend")}, anyKey(keys, differs)...)...))
}
