package match

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// freezeWebhooks select by two values of a label, since a selector has no clock. A label that is set at a window's edge
// would wait for a controller, and a standing one that failed closed would block production in any outage.
func freezeWebhooks() []admissionv1.ValidatingWebhook {
	frozen := kinds.Where(func(kind kinds.Kind) bool { return kind.Frozen })
	byReloader := isServiceAccount + " && " + fieldManager + " == " + quote(guard.ReloaderFieldManager) + " && request.operation == 'UPDATE'"
	workloads := func(name string, onFailure admissionv1.FailurePolicyType, namespaces ...metav1.LabelSelectorRequirement) admissionv1.ValidatingWebhook {
		entry := webhook(name, Path(guard.CheckFreeze), onFailure, rulesFor(frozen, onCreate, onUpdate, onDelete),
			notKubernetes(), notTerminating(),
			condition("not-by-its-controller", anyOf("!"+controlled("(oldObject == null ? object : oldObject)"), "!("+isDelete+") && "+byHand())),
			condition("not-by-reloader", "!("+byReloader+")"),
			condition("changes-the-spec", anyOf("request.operation != 'UPDATE'", changesPodSpecParent(frozen),
				controlled("object")+" && !"+controlled("oldObject")+" && "+byHand())))
		entry.NamespaceSelector.MatchExpressions = append(entry.NamespaceSelector.MatchExpressions, namespaces...)
		return entry
	}
	// These fail open: an outage must not stall Flux over every kind, nor lose a restart by Reloader.
	otherKinds := func(name string, namespaces ...metav1.LabelSelectorRequirement) admissionv1.ValidatingWebhook {
		rules := rule("*", []string{"*"}, onCreate, onUpdate, onDelete)
		rules[0].Scope = new(admissionv1.NamespacedScope)
		byFlux := fmt.Sprintf("%s ? %s : %s && %s", isDelete, fluxPrune().Expression, isServiceAccount, writesAs(guard.AppliesAfterDryRun()))
		entry := webhook(name, Path(guard.CheckFreeze), failOpen, rules, notKubernetes(), notTerminating(), changes(),
			condition("by-flux-or-reloader", fmt.Sprintf("%s ? %s : (%s)", isOneOf(frozen), byReloader, byFlux)))
		entry.NamespaceSelector.MatchExpressions = append(entry.NamespaceSelector.MatchExpressions, namespaces...)
		return entry
	}
	labelled := func(value string) metav1.LabelSelectorRequirement {
		return metav1.LabelSelectorRequirement{Key: v1alpha1.FreezeLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{value}}
	}

	marks := []objmeta.Key{{Label: v1alpha1.FreezeLabel}, {Annotation: v1alpha1.FreezeWindowsAnnotation}}
	namespace := webhook("freeze-namespace.fluxguard.io", Path(guard.CheckSchedule), failClosed, rule("", []string{"namespaces"}, onUpdate, onDelete),
		notKubernetes(), notFluxguard(), notTerminating(), condition("deletes-it-or-its-marks", anyOf(append([]string{isDelete}, anyKey(marks, differs)...)...)))
	namespace.ObjectSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{labelled(v1alpha1.FreezeActive)}}

	keys := []objmeta.Key{{Label: v1alpha1.ExemptLabel}}
	for _, annotation := range v1alpha1.ExemptionAnnotations() {
		keys = append(keys, objmeta.Key{Annotation: annotation})
	}
	exempt := webhook("exempt.fluxguard.io", Path(guard.CheckExempt), failClosed, rule("*", []string{"*"}, onCreate, onUpdate),
		notKubernetes(), condition("changes-the-exemption", anyOf(append([]string{"oldObject == null"}, anyKey(keys, differs)...)...)))
	exempt.ObjectSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: v1alpha1.ExemptLabel, Operator: metav1.LabelSelectorOpExists}}}

	return []admissionv1.ValidatingWebhook{
		workloads("freeze.fluxguard.io", failClosed, isLocked()...),
		workloads("freeze-active.fluxguard.io", failClosed, labelled(v1alpha1.FreezeActive)),
		workloads("freeze-scheduled.fluxguard.io", failOpen, labelled(v1alpha1.FreezeScheduled)),
		otherKinds("freeze-flux.fluxguard.io", isLocked()...),
		otherKinds("freeze-flux-scheduled.fluxguard.io", metav1.LabelSelectorRequirement{Key: v1alpha1.FreezeLabel, Operator: metav1.LabelSelectorOpExists}),
		namespace, exempt, suspendWebhook(),
		webhook(NewNamespaceWebhook, Path(guard.CheckSchedule), failOpen, rule("", []string{"namespaces"}, onCreate), notKubernetes()),
		webhook("schedule.fluxguard.io", Path(guard.CheckSchedule), failOpen, rule(v1alpha1.Group, []string{"freezes"}, onCreate, onUpdate, onDelete), changes()),
	}
}

// suspendWebhook gets the empty patch that `flux suspend` sends for a manager that a hold has paused. It fails open, so that it never stops a repair.
func suspendWebhook() admissionv1.ValidatingWebhook {
	suspendable := kinds.Where(func(kind kinds.Kind) bool { return kind.Pause.Suspend })
	entry := webhook("hold-suspend.fluxguard.io", Path(guard.CheckHold), failOpen, rulesFor(suspendable, onUpdate), notKubernetes(), notTerminating(),
		condition("may-be-a-suspend", writesAs(guard.SuspendingFieldManagers())+" && !request.?dryRun.orValue(false) && object == oldObject"))
	entry.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{v1alpha1.HeldLabel: "true"}}
	return entry
}

// byHand is true of a create or update that the freeze judges although the object has a controller. The rule has the same test.
func byHand() string {
	replacesPods := "oldObject == null && " + isOneOf(kinds.Where(func(kind kinds.Kind) bool { return kind.Frozen && kind.Replacement }))
	return anyOf(fieldManager+".startsWith('kubectl')", fieldManager+" == 'kustomize-controller'",
		"!request.userInfo.username.startsWith('system:') && !("+isHelm+") && !("+replacesPods+")")
}

func writesAs(fieldManagers []string) string { return fieldManager + " in " + listOf(fieldManagers) }
