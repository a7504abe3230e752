package match

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

func protectWebhooks() []admissionv1.ValidatingWebhook {
	path := Path(guard.CheckProtect)
	labelled := metav1.LabelSelectorRequirement{Key: v1alpha1.ProtectedLabel, Operator: metav1.LabelSelectorOpExists}

	notOptedOut := metav1.LabelSelectorRequirement{Key: v1alpha1.ProtectedLabel, Operator: metav1.LabelSelectorOpNotIn, Values: []string{"false"}}
	protect := webhook("protect.fluxguard.io", path, failClosed, rule("*", []string{"*"}, onUpdate, onDelete),
		notKubernetes(), notTerminating(), condition("deletes-or-sheds-the-label", anyOf(deletes(), shedsProtection())))
	protect.ObjectSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{labelled, notOptedOut}}

	release, _ := flux.FindManagerKind(flux.HelmRelease)
	containers := []kinds.Kind{{Resource: "namespaces"}, {Group: objmeta.CRDKind().Group, Resource: "customresourcedefinitions"}, kinds.Of(release.GroupKind)}
	container := webhook("protect-container.fluxguard.io", path, failClosed, rulesFor(containers, onUpdate, onDelete),
		notKubernetes(), notTerminating(), condition("deletes-or-sheds-the-mark", anyOf(deletes(), shedsMark())))
	container.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{v1alpha1.ContainsProtectedLabel: "true"}}

	// This is how the webhook learns of protections on the kinds that it may not watch.
	// It fails open, so that a protection can be set and lifted during an outage.
	changed := webhook("protect-label.fluxguard.io", path, failOpen, rule("*", []string{"*"}, onCreate, onUpdate, onDelete),
		condition("comes-or-goes", isDelete+" ? "+isKubernetes+" : oldObject == null || "+differs(label(v1alpha1.ProtectedLabel))))
	changed.ObjectSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{labelled}}

	return []admissionv1.ValidatingWebhook{protect, container, changed}
}

// deletes is true of a DELETE, and of an update that may uninstall a HelmRelease's release.
func deletes() string {
	var changes []string
	for _, field := range flux.UninstallFields() {
		changes = append(changes, differs("?"+strings.ReplaceAll(field, ".", ".?")))
	}
	release, _ := flux.FindManagerKind(flux.HelmRelease)
	return isDelete + " || " + isKind(kinds.Of(release.GroupKind)) + " && " + anyOf(changes...)
}

// shedsProtection is true of an update that leaves out the label, unless its writer means to. So a protection can be lifted during an outage.
func shedsProtection() string {
	hasSetIt := fmt.Sprintf("oldObject.metadata.?managedFields.orValue([]).exists(entry, entry.manager == %s && "+
		"entry.?fieldsV1[?'f:metadata'][?'f:labels'][?%s].hasValue())", fieldManager, quote("f:"+v1alpha1.ProtectedLabel))
	return fmt.Sprintf("!object.%s.hasValue() && !(%s) && !%s", label(v1alpha1.ProtectedLabel), writesAs(guard.LabelEditors()), hasSetIt)
}

func shedsMark() string {
	keys := []objmeta.Key{{Label: v1alpha1.ContainsProtectedLabel}, {Label: v1alpha1.KeptLabel}, {Annotation: v1alpha1.KeptForAnnotation}}
	return notFluxguard().Expression + " && " + anyOf(anyKey(keys, differs)...)
}
