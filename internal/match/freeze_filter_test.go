package match_test

import (
	"slices"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
	"github.com/fluxguard/fluxguard/test/selection"
)

func TestOnlyANamespaceThatAFreezeSelectsMakesACall(t *testing.T) {
	expression := func(operator string) string { return "{matchExpressions: [{key: tier, operator: " + operator + "}]}" }
	for _, selectors := range [][]string{
		nil, {"{}"}, {"{matchLabels: {tier: prod, team: a}}"}, {"{matchLabels: {tier: dev}}", "{matchLabels: {team: a}}"},
		{expression("In, values: [prod, dev]")}, {expression("NotIn, values: [prod]")}, {expression("Exists")}, {expression("DoesNotExist")},
	} {
		var freezes guard.Freezes
		for _, selector := range selectors {
			manifest := "{apiVersion: fluxguard.io/v1alpha1, kind: Freeze, metadata: {name: a}, spec: {timeZone: UTC, weekly: [Sat], namespaceSelector: " + selector + "}}"
			freezes = append(freezes, must.Value(guard.ReadFreeze(object.Parse(manifest).Unstructured)))
		}
		webhooks := slices.DeleteFunc(match.Configuration().Webhooks, func(w admissionv1.ValidatingWebhook) bool { return w.Name != match.NewNamespaceWebhook })
		webhooks[0].MatchConditions = append(webhooks[0].MatchConditions, admissionv1.MatchCondition{Name: match.FilterCondition, Expression: match.NamespaceFilter(freezes)})
		server := selection.NewServer(webhooks)
		for _, labels := range []string{"", "labels: {tier: prod}", "labels: {tier: prod, team: a}", "labels: {tier: dev}"} {
			namespace := object.Parse("{apiVersion: v1, kind: Namespace, metadata: {name: shop, " + labels + "}}").Unstructured
			calls := must.Value(server.Calls(t.Context(), selection.Write{Request: &guard.Request{ID: objmeta.IDOf(namespace), New: namespace, User: guard.User{Username: "bob"}}}))
			if want := slices.ContainsFunc(freezes, func(f *guard.Freeze) bool { return f.Selects(namespace) }); (len(calls) > 0) != want {
				t.Errorf("the selectors %v, and a Namespace with {%s}: %d calls", selectors, labels, len(calls))
			}
		}
	}
}
