package match

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/kinds"
)

// Addition is what the running webhook adds to one entry of the shipped configuration.
// The manifests declare none of it, so Flux and Helm leave it alone.
type Addition struct {
	// Filter is the expression of [FilterCondition].
	Filter string
	// Rules are only for an entry that ships without any.
	Rules []admissionv1.RuleWithOperations
	// ObjectSelector is likewise only for an entry that ships without one. If it is nil, the entry keeps its own.
	ObjectSelector *metav1.LabelSelector
}

// IsIn reports whether an entry has the addition.
func (a Addition) IsIn(entry admissionv1.ValidatingWebhook) bool {
	hasRules := entry.Name != PoisonWebhook || slices.EqualFunc(a.Rules, entry.Rules, func(a, b admissionv1.RuleWithOperations) bool {
		return slices.Equal(a.APIGroups, b.APIGroups) && slices.Equal(a.Resources, b.Resources) && slices.Equal(a.Operations, b.Operations)
	})
	hasSelector := a.ObjectSelector == nil || equality.Semantic.DeepEqual(a.ObjectSelector, entry.ObjectSelector)
	return hasRules && hasSelector && slices.Contains(entry.MatchConditions, admissionv1.MatchCondition{Name: FilterCondition, Expression: a.Filter})
}

// PoisonAdditions returns the additions to both poison entries, by name. They must be written together:
// they move the writes that may fail from the entry that fails open to the entry that fails closed.
func PoisonAdditions(filter *PoisonFilter, extra kinds.Extra) map[string]Addition {
	expression := filter.Expression(extra)
	if expression == "false" { // Nothing is banned.
		return map[string]Addition{PoisonWebhook: {Filter: expression}, PoisonOpenWebhook: {Filter: expression, ObjectSelector: noObject()}}
	}
	return map[string]Addition{
		// The filter repeats the entry's own condition, because the API server evaluates every condition even after one was false.
		PoisonWebhook: {Filter: mayFail() + " && " + expression, Rules: append(builtinPoisonRules(), PoisonRules(extra)...)},
		// The empty selector is written out. To leave it out would not remove one that another field manager has restored from a backup.
		PoisonOpenWebhook: {Filter: mustNotFail() + " && " + expression, ObjectSelector: &metav1.LabelSelector{}},
	}
}

// noObject returns a selector that contradicts itself. The API server tries a selector first, and at next to no cost.
// For a match condition it converts the whole object, even if the condition is a constant.
func noObject() *metav1.LabelSelector {
	const key = v1alpha1.Group + "/nothing-is-banned"
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: key, Operator: metav1.LabelSelectorOpExists},
		{Key: key, Operator: metav1.LabelSelectorOpDoesNotExist},
	}}
}
