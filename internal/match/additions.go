package match

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/fluxguard/fluxguard/pkg/kinds"
)

// Addition is what the running webhook adds to one entry of the shipped configuration.
// The manifests declare none of it, so Flux and Helm leave it alone.
type Addition struct {
	// Filter is the expression of [FilterCondition].
	Filter string
	// Rules are only for an entry that ships without any.
	Rules []admissionv1.RuleWithOperations
}

// IsIn reports whether an entry has the addition.
func (a Addition) IsIn(entry admissionv1.ValidatingWebhook) bool {
	hasRules := entry.Name != PoisonWebhook || slices.EqualFunc(a.Rules, entry.Rules, func(a, b admissionv1.RuleWithOperations) bool {
		return slices.Equal(a.APIGroups, b.APIGroups) && slices.Equal(a.Resources, b.Resources) && slices.Equal(a.Operations, b.Operations)
	})
	return hasRules && slices.Contains(entry.MatchConditions, admissionv1.MatchCondition{Name: FilterCondition, Expression: a.Filter})
}

// PoisonAdditions returns the additions to both poison entries, by name. They must be written together:
// they move the writes that may fail from the entry that fails open to the entry that fails closed.
func PoisonAdditions(filter *PoisonFilter, extra kinds.Extra) map[string]Addition {
	expression := filter.Expression(extra)
	if expression == "false" { // Nothing is banned.
		return map[string]Addition{PoisonWebhook: {Filter: expression}, PoisonOpenWebhook: {Filter: expression}}
	}
	return map[string]Addition{
		PoisonWebhook:     {Filter: expression, Rules: append(builtinPoisonRules(), PoisonRules(extra)...)},
		PoisonOpenWebhook: {Filter: mustNotFail() + " && " + expression},
	}
}
