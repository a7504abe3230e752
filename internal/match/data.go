package match

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

func dataWebhooks() []admissionv1.ValidatingWebhook {
	path := Path(guard.CheckProtectData)
	// The label on a Namespace does not always count: see guard.IsUnprotected.
	notOptedOut := condition("not-opted-out", fmt.Sprintf("%s || oldObject.%s.orValue('') != 'false'", isNamespace, label(v1alpha1.ProtectedLabel)))
	conditions := []admissionv1.MatchCondition{notKubernetes(), notTerminating(), notOptedOut, mayBePrune()}
	return []admissionv1.ValidatingWebhook{
		webhook(ProtectDataWebhook, path, failClosed, rulesFor(kinds.Where(func(kind kinds.Kind) bool { return kind.StoresData }), onDelete), conditions...),
		// The controller writes the rules: see ClaimOwnerRules.
		webhook(ClaimOwnerWebhook, path, failClosed, nil, conditions...),
		// If a manager's deletion goes unseen, its data is kept although a manager above it has opted out.
		webhook("protect-data-manager.fluxguard.io", path, failOpen, rulesFor(kinds.Where(func(kind kinds.Kind) bool { return kind.Manager && kind.Tracked }), onDelete),
			notTerminating(), condition("has-a-parent", hasFluxMarks())),
	}
}

// mayBePrune is true of a delete that a manager may have sent. A hub's Flux acts as any user that its kubeconfig has.
func mayBePrune() admissionv1.MatchCondition {
	controllers := slices.DeleteFunc(owners.BuiltinTools(), func(tool owners.Tool) bool { return len(tool.Users) == 0 })
	return condition("may-be-a-prune", anyOf(hasFluxMarks(), isServiceAccount+" && "+anyOf(ownedBy(controllers)...)))
}

// ClaimOwnerRules returns the rules of ClaimOwnerWebhook, for the resources that own volume claims.
func ClaimOwnerRules(resources []schema.GroupResource) []admissionv1.RuleWithOperations {
	rules := []admissionv1.RuleWithOperations{}
	for _, resource := range resources {
		rules = append(rules, rule(resource.Group, []string{resource.Resource}, onDelete)...)
		rules[len(rules)-1].Scope = new(admissionv1.AllScopes) // The API server would add it, and the rules would never seem up to date.
	}
	return rules
}
