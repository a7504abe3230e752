package match

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
)

// Helm puts this label on every object of a release.
const (
	managedByLabel = "app.kubernetes.io/managed-by"
	managedByHelm  = "Helm"
)

func poisonWebhooks() []admissionv1.ValidatingWebhook {
	pods := webhook(PoisonPodsWebhook, Path(guard.CheckPoison), failOpen, nil)
	pods.ObjectSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: managedByLabel, Operator: metav1.LabelSelectorOpNotIn, Values: []string{managedByHelm}},
	}}
	return []admissionv1.ValidatingWebhook{
		// Until a replica has written its [PoisonAdditions], the second entry gets everything and its neighbours nothing.
		// So an install that never comes up refuses no workload, and an upgrade has no moment without the bans.
		webhook(PoisonWebhook, Path(guard.CheckPoison), failClosed, nil, condition("not-by-a-controller-or-helm", mayFail())),
		webhook(PoisonOpenWebhook, Path(guard.CheckPoison), failOpen, poisonRulesWithDebugging(kinds.Kind.HasImages)),
		pods,
		// No filter narrows this one, so it fails open.
		webhook("poison-source.fluxguard.io", Path(guard.CheckPoisonSource), failOpen,
			rule(flux.ExternalArtifactKind().Group, []string{"ocirepositories"}, onCreate, onUpdate),
			condition("names-another-artifact", anyOf("oldObject == null", differs("?spec.?url"), differs("?spec.?ref")))),
		webhook("poisonimage.fluxguard.io", Path(guard.CheckPoisonImage), failOpen,
			rule(v1alpha1.Group, []string{"poisonimages"}, onCreate, onUpdate, onDelete), changes()),
	}
}

// PoisonAdditions returns the additions to the three entries that judge images, by name. They must be written together,
// since they move writes from one entry to another. hasPodsEntry says whether [PoisonPodsWebhook] is registered.
//
// The API server converts an object anew for each entry whose rules and selector match, whatever its conditions say.
// So the entries that fail open take only what may need them: the objects of Helm, and the kinds that controllers create.
func PoisonAdditions(filter *PoisonFilter, extra kinds.Extra, hasPodsEntry bool) map[string]Addition {
	expression := filter.Expression(extra)
	if expression == "false" { // Nothing is banned.
		return map[string]Addition{
			PoisonWebhook: {Filter: expression}, PoisonOpenWebhook: {Filter: expression, ObjectSelector: noObject()}, PoisonPodsWebhook: {Filter: expression},
		}
	}
	// Even an empty selector is written out. To leave it out would not remove one that another field manager has restored from a backup.
	open := Addition{Filter: mustNotFail() + " && " + expression, ObjectSelector: &metav1.LabelSelector{}}
	if hasPodsEntry {
		open.ObjectSelector.MatchLabels = map[string]string{managedByLabel: managedByHelm}
	}
	return map[string]Addition{
		// The filter repeats the entry's own condition, because the API server evaluates every condition even after one was false.
		PoisonWebhook:     {Filter: mayFail() + " && " + expression, Rules: append(poisonRulesWithDebugging(kinds.Kind.HasImages), PoisonRules(extra)...)},
		PoisonOpenWebhook: open,
		PoisonPodsWebhook: {Filter: open.Filter, Rules: poisonRulesWithDebugging(isMadeByControllers)},
	}
}

// isMadeByControllers is true of the kinds to which Kubernetes' own controllers give images, and of those that a Helm hook usually is.
func isMadeByControllers(kind kinds.Kind) bool { return kind.Replacement || kind.RunsOnce }

// mustNotFail is true of the writes that pass in an outage. Pods must always be replaced, and half a Helm release is worse than a whole one.
func mustNotFail() string {
	isReplacement := isOneOf(kinds.Where(func(kind kinds.Kind) bool { return kind.Replacement }))
	return anyOf(isKubernetes, isHelm, isReplacement+" && "+controlled("object"))
}

// mayFail is true of the writes that an outage refuses if they have an image that may be banned. That is all that no other entry gets.
func mayFail() string {
	// Older Pods have no generation.
	mayAddImage := anyOf("oldObject == null", "request.kind.kind == 'Pod'", differs("metadata.?generation"))
	hasOpenEntry := anyOf(isOneOf(kinds.Where(isMadeByControllers)), "object."+label(managedByLabel)+".orValue('') == "+quote(managedByHelm))
	return mayAddImage + " && !(" + mustNotFail() + " && " + hasOpenEntry + ")"
}

// PoisonRules returns the rules by which an entry that judges images gets some kinds.
func PoisonRules(rows []kinds.Kind) []admissionv1.RuleWithOperations {
	return rulesFor(rows, onCreate, onUpdate)
}

// poisonRulesWithDebugging adds the containers of `kubectl debug` to some of the built-in kinds.
func poisonRulesWithDebugging(isWanted func(kinds.Kind) bool) []admissionv1.RuleWithOperations {
	return append(PoisonRules(kinds.Where(isWanted)), rule("", []string{"pods/ephemeralcontainers"}, onUpdate)...)
}

// noObject returns a selector that contradicts itself. The API server tries a selector first, and at next to no cost.
func noObject() *metav1.LabelSelector {
	const key = v1alpha1.Group + "/nothing-is-banned"
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: key, Operator: metav1.LabelSelectorOpExists},
		{Key: key, Operator: metav1.LabelSelectorOpDoesNotExist},
	}}
}
