package match

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	shipsWithRules := entry.Name != PoisonWebhook && entry.Name != PoisonPodsWebhook
	hasRules := shipsWithRules || slices.EqualFunc(a.Rules, entry.Rules, func(a, b admissionv1.RuleWithOperations) bool {
		return slices.Equal(a.APIGroups, b.APIGroups) && slices.Equal(a.Resources, b.Resources) && slices.Equal(a.Operations, b.Operations)
	})
	hasSelector := a.ObjectSelector == nil || equality.Semantic.DeepEqual(a.ObjectSelector, entry.ObjectSelector)
	return hasRules && hasSelector && slices.Contains(entry.MatchConditions, admissionv1.MatchCondition{Name: FilterCondition, Expression: a.Filter})
}
